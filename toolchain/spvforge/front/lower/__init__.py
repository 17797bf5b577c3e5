"""The lowering that all dialects share. It knows none of them: they plug in through a `Rule` and a `Dialect`."""
