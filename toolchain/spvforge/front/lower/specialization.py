"""Finds the specialisation constants that `--spec` and variants name."""

from collections.abc import Callable, Sequence

from spvforge.diagnostics import suggest
from spvforge.options import Options


def with_ids(options: Options, constants: Sequence[tuple[str, int]], warn: Callable[[str, int], None]) -> Options:
    """`options` with ids in place of names. `constants` has the name and id of each that the source declares.

    Of two values for one constant, the later holds.
    """
    values: dict[int, str] = {}
    for key, text in options.spec:
        ids = [key] if isinstance(key, int) else [id for name, id in constants if name == key]
        values |= dict.fromkeys(ids, text)
        if not ids:
            hint = suggest(str(key), [name for name, _ in constants])
            warn(f"nothing uses '{key}': this file has no specialisation constant of that name{hint}", -1)
        elif constants and all(id not in ids for _, id in constants):
            warn(f"--spec {key}: this file has no specialisation constant with that id", -1)
    return options._replace(spec=tuple(sorted(values.items())))
