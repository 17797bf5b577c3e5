"""A source's past builds. They spare a hit the lexer, and explain a miss."""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from spvforge.build.keys import compiler_digest, make_key
from spvforge.options import Options

_PAST_BUILDS_KEPT = 16
_SHOWN_NAMES = {
    "debug_path": "debug",
    "symbol_stem": "symbol names",
    "cpu_features": "cpu",
    "programs": "program",
    "omits_cpu_code": "emit",
}


class PastBuild(NamedTuple):
    """One way in which a source's exact bytes were built."""

    compiler: str
    tokens: str
    kinds: str
    options: str  # `name=digest` for each that is not at its default, with commas between


def describe_build(tokens: str | None, kinds: tuple[str, ...], options: Options) -> PastBuild:
    return PastBuild(compiler_digest(), tokens or "", ",".join(kinds), _stated_options(options))


@lru_cache(maxsize=64)
def _stated_options(options: Options) -> str:
    options = options._replace(weights=())  # They follow from the source and the other options.
    stated = {name: value for name, value in zip(options._fields, options) if value != Options._field_defaults[name]}
    return ",".join(f"{name}={make_key(ascii(value)).hex()[:12]}" for name, value in stated.items())


def encode_history(history: list[PastBuild]) -> bytes:
    return "\n".join(map(" ".join, history[-_PAST_BUILDS_KEPT:])).encode()


def decode_history(record: bytes | None) -> list[PastBuild]:
    try:
        return [PastBuild(*line.split(" ")) for line in (record or b"").decode("ascii").splitlines()]
    except (ValueError, TypeError):
        return []


def known_tokens(history: list[PastBuild]) -> str | None:
    return next((past.tokens for past in history if past.compiler == compiler_digest() and past.tokens), None)


def explain_miss(history: list[PastBuild], now: PastBuild, missing: Collection[str]) -> str:
    """What differs from the nearest past build. `missing` are the kinds that the cache lacks."""
    if not history:
        return "new source"
    nearest = min((_differences(past, now, missing) for past in reversed(history)), key=len)
    return ", ".join(nearest) or "no longer in the cache"


def _differences(past: PastBuild, now: PastBuild, missing: Collection[str]) -> list[str]:
    unshared = set(past.options.split(",")).symmetric_difference(now.options.split(","))
    changed = {option.partition("=")[0] for option in unshared}
    reasons = ["new compiler"] if past.compiler != now.compiler else []
    for name in Options._fields:
        if name in changed:
            shown = _SHOWN_NAMES.get(name, name).replace("_", "-")
            reasons.append("new target" if name == "target" else f"new option ({shown})")
    if not set(missing) <= set(past.kinds.split(",")):
        reasons.append("new option (emit)")
    return list(dict.fromkeys(reasons))
