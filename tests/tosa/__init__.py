"""The tests of TOSA. `graphs` writes their programs."""
