"""The math dialect."""

from spvforge.lower.elementwise import FLOATS, elementwise

_UNARY = "floor ceil roundeven sqrt rsqrt exp exp2 log log2 sin cos tan sinh cosh tanh"
RULES = {
    **{name: elementwise(name, 1, FLOATS) for name in _UNARY.split()},
    "absf": elementwise("fabs", 1, FLOATS),
    "trunc": elementwise("ftrunc", 1, FLOATS),
    "powf": elementwise("pow", 2, FLOATS),
}
