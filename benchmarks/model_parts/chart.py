"""Draws the models' times as an SVG bar chart."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

_COLOURS = {"spvforge": "#0072b2", "PyTorch": "#e69f00", "ONNX Runtime": "#009e73", "IREE": "#999999"}
_WIDTH, _LEFT, _RIGHT, _TOP, _BAR, _GAP = 720, 100, 70, 62, 14, 12


def _add(parent: Element, tag: str, text: str | None = None, **attributes: object) -> None:
    spelled = {name.replace("_", "-"): f"{x:.1f}" if isinstance(x, float) else str(x) for name, x in attributes.items()}
    SubElement(parent, tag, spelled).text = text


def draw(times: Mapping[str, Mapping[str, float]], title: str) -> str:
    """`times` has seconds by model and engine. A bar's length is its speed, relative to PyTorch's."""
    step = len(_COLOURS) * _BAR + _GAP
    height = _TOP + step * len(times)
    scale = (_WIDTH - _LEFT - _RIGHT) / max(row["PyTorch"] / min(row.values()) for row in times.values())
    size = {"width": str(_WIDTH), "height": str(height), "viewBox": f"0 0 {_WIDTH} {height}"}
    svg = Element("svg", size | {"font-family": "sans-serif", "font-size": "12"}, xmlns="http://www.w3.org/2000/svg")
    _add(svg, "rect", width=_WIDTH, height=height, fill="white")
    _add(svg, "text", title, x=_LEFT, y=20, font_size=14, font_weight="bold")
    for place, (engine, colour) in enumerate(_COLOURS.items()):
        _add(svg, "rect", x=_LEFT + 130 * place, y=32, width=12, height=12, fill=colour)
        _add(svg, "text", engine, x=_LEFT + 130 * place + 17, y=42)
    _add(svg, "line", x1=_LEFT + scale, x2=_LEFT + scale, y1=_TOP - 6, y2=height - 6, stroke="#dddddd")
    for number, (model, row) in enumerate(times.items()):
        top = _TOP + step * number
        _add(svg, "text", model, x=_LEFT - 8, y=top + (step - _GAP) // 2 + 4, text_anchor="end")
        for place, (engine, colour) in enumerate(_COLOURS.items()):
            y, length = top + _BAR * place, scale * row["PyTorch"] / row[engine] if engine in row else 0
            label = f"{row[engine] * 1000:.1f} ms" if engine in row else f"{engine} failed"
            _add(svg, "rect", x=_LEFT, y=y, width=length, height=_BAR - 2, fill=colour)
            _add(svg, "text", label, x=_LEFT + length + 5, y=y + _BAR - 4, font_size=11)
    indent(svg)
    return tostring(svg, "unicode") + "\n"
