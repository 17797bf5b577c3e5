"""A store of checksummed bytes by key, on disk and on a server. It knows nothing of compilers."""
