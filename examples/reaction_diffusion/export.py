"""Gray and Scott's reaction of two chemicals, which grows a coral. Writes it as coral.mlir, and needs JAX."""

from pathlib import Path

import jax
import jax.numpy as jnp

HEIGHT, WIDTH, STEPS = 144, 216, 100
FEED, KILL = 0.0545, 0.062
WATER, CORAL = jnp.array([10.0, 30, 70]), jnp.array([255.0, 140, 100])


def laplacian(x):
    return jnp.roll(x, 1, 0) + jnp.roll(x, -1, 0) + jnp.roll(x, 1, 1) + jnp.roll(x, -1, 1) - 4 * x


def step(_, state):
    u, v = state
    reaction = u * v * v
    return u + 0.2 * laplacian(u) - reaction + FEED * (1 - u), v + 0.1 * laplacian(v) + reaction - (FEED + KILL) * v


def advance(u, v):
    """The chemicals after STEPS steps, and a picture of the second in RGB bytes."""
    u, v = jax.lax.fori_loop(0, STEPS, step, (u, v))
    share = jnp.clip(3 * v, 0, 1)[..., None]
    return u, v, (WATER + share * (CORAL - WATER)).astype(jnp.uint8)


field = jax.ShapeDtypeStruct((HEIGHT, WIDTH), jnp.float32)
Path("coral.mlir").write_text(jax.jit(advance).lower(field, field).as_text())
