"""Passes that take vectors apart in front of the emulations, and put them together again behind those."""
