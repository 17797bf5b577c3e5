"""Passes over calls and branches."""
