"""Random tensor programs, whose results NumPy works out as they are written. `./dev fuzz --programs` runs them.

Floats are small whole numbers, so that every order of a sum gives the same bits. A step whose floats might round is
dropped, except a softmax that ends its chain. A new kind of step is one function marked `@step`, which gives its text
and its meaning in NumPy.
"""
