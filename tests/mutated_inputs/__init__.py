"""Feeds mutated files to each reader. Every input must give valid output or a located error."""
