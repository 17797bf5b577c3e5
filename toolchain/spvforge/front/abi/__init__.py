"""What a source shows to the outside: its target, its kernels' interfaces and its library's functions.

Attributes of the spirv and gpu dialects state much of that, but they may stand on the modules and functions of any.
"""
