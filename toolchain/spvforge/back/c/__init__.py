"""Writes C for hosts: headers, kernel tables and launch functions."""
