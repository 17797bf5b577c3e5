"""Programs as their frameworks export them. `./dev models` runs them, and compares with the framework's results.

Only `export`, and the `families` that it loads, import a framework. They run in a Python of their own.
"""
