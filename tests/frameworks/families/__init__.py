"""Each module has `CASES`: by name, a function that makes a case for `frameworks.export`."""
