"""Passes over variables, pointers and the way in which memory holds values."""
