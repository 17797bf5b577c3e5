"""Passes that bring cooperative matrices down to the instructions of a target, or else to loops."""
