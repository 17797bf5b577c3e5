"""What the user asks for: the manifest, the recipe of each source, and the settings of the caches."""
