"""Finds facts about the kernel IR, and changes nothing."""
