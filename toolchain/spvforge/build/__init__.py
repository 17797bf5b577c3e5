"""The build path that the command and SCons share: files, processes and the cache around the pure compiler."""
