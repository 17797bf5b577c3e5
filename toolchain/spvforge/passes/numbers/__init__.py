"""Passes that supply the integer and float types that a target lacks."""
