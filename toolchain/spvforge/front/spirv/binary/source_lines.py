"""The lines of the shader that a binary was translated from, for debug information that names that shader."""

from bisect import bisect_right

from spvforge.front.spirv.binary.words import Instruction

SUFFIXES = (".comp", ".cl")


class SourceLines:
    def __init__(self, instructions: list[Instruction]) -> None:
        files = (
            value for each in instructions if each.name == "Source" for kind, value in each.operands if kind == "IdRef"
        )
        main = next(files, None)
        marks = [each for each in instructions if each.name in ("Line", "NoLine", "FunctionEnd")]
        self._starts = [each.at for each in marks]
        self._lines = [0, *(each.values[1] if each.name == "Line" and each.values[0] == main else 0 for each in marks)]

    def line(self, at: int) -> int:
        """0, which debuggers take for no line, if the binary states none or one of an include."""
        return int(self._lines[bisect_right(self._starts, at)])
