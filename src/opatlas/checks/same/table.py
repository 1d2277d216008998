"""A model's layers in a report: a table, and a plot of each error against its allowance."""

import math

from opatlas.checks.same.layers import Layer
from opatlas.markup import STATUS_COLOURS, Html, tag

MOST_ROWS, ROWS_BEFORE = 16, 8
WIDTH, HEIGHT, LEFT, BOTTOM, TOP = 320, 170, 56, 24, 30  # of the plot, and its margins
LEAST, MOST = 1e-2, 1e16  # multiples of the allowance, at which errors of 0 and infinity are drawn


def as_table(layers: list[Layer]) -> str:
    """The rows around the first that differs."""
    paired = [layer for layer in layers if layer.counterpart is not None]
    first = next((k for k, layer in enumerate(paired) if layer.differs), len(paired))
    start = max(min(first - ROWS_BEFORE, len(paired) - MOST_ROWS), 0)
    shown = paired[start : start + MOST_ROWS]
    rows = [[" ", "layer", "error", "allowed", "counterpart"]]
    for layer in shown:
        numbers = [f"{n:.1e}" if n else "0" for n in (layer.error, layer.allowance)]
        sign = "✗" if layer.differs else "✓"
        rows.append([sign, layer.name, *numbers, str(layer.counterpart)])
    if all(layer.counterpart == layer.name for layer in shown):
        rows = [row[:-1] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if len(shown) < len(layers):
        lines.append(f"report.layers has all {len(layers)} layers.")
    if len(paired) < len(layers):
        lines[-1] += f" Without a counterpart: {len(layers) - len(paired)}."
    return "\n".join(lines)


def as_plot(layers: list[Layer], first: str | None) -> Html:
    paired = [layer for layer in layers if layer.counterpart is not None]
    if len(paired) < 2:
        return Html()
    powers = [math.log10(min(max(layer.excess, LEAST), MOST)) for layer in paired]
    high = math.ceil(max(*powers, 1))
    low = min(*powers, -high / 5)
    radius = 3.5 if len(paired) < 30 else 1.8

    def x(k: int) -> float:
        return round(LEFT + 8 + k * (WIDTH - LEFT - 16) / (len(paired) - 1), 1)

    def y(power: float) -> float:
        return round(TOP + (high - power) / (high - low) * (HEIGHT - TOP - BOTTOM), 1)

    def text(words: str, x: float, y: float, anchor: str) -> Html:
        return tag("text", words, x=x, y=y, text_anchor=anchor, fill="currentColor", font_size=12)

    points = " ".join(f"{x(k)},{y(power)}" for k, power in enumerate(powers))
    parts = [
        text("Each layer's error, as a multiple of its allowance", 0, 12, "start"),
        text(f"{10**high:,} ×" if high < 5 else f"1e{high} ×", LEFT - 4, y(high) + 4, "end"),
        text("allowed", LEFT - 4, y(0) + 4, "end"),
        tag("path", d=f"M{LEFT} {TOP}V{HEIGHT - BOTTOM}", stroke="currentColor", opacity=0.35),
        tag("path", d=f"M{LEFT} {y(0)}H{WIDTH}", stroke="currentColor", stroke_dasharray="4 3"),
        tag("polyline", points=points, fill="none", stroke="currentColor", opacity=0.35),
    ]
    for k, (layer, power) in enumerate(zip(paired, powers)):
        colour = STATUS_COLOURS["fail" if layer.differs else "pass"]
        title = tag("title", layer.name)
        parts.append(tag("circle", title, cx=x(k), cy=y(power), r=radius, fill=colour))
    differing = [k for k, layer in enumerate(paired) if layer.differs]
    named = [k for k, row in enumerate(paired) if row.name == first and {k, k + 1} & {*differing}]
    for k in (named or differing)[:1]:
        anchor = ("start", "middle", "end")[3 * k // len(paired)]
        pointer = f"M{x(k)} {y(powers[k])}V{HEIGHT - 16}"
        parts.append(tag("path", d=pointer, stroke=STATUS_COLOURS["fail"]))
        parts.append(text(paired[k].name, x(k), HEIGHT - 4, anchor))
    label = f"Each layer's error against its allowance. The first to differ is {first or 'none'}."
    style = "width:100%;max-width:26em;display:block;margin:.8em 0"
    box = f"0 0 {WIDTH} {HEIGHT}"
    return tag("svg", parts, viewBox=box, role="img", aria_label=label, style=style)
