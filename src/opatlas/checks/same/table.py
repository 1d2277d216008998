"""A model's layers in a report: a table, and a plot of each error against its allowance."""

import math

from opatlas.checks.same.layers import Layer
from opatlas.markup import STATUS_COLOURS, Html, tag

MOST_ROWS, ROWS_BEFORE = 16, 8
WIDTH, HEIGHT, LEFT, BOTTOM, TOP = 360, 170, 52, 22, 24  # of the plot, and its margins


def as_table(layers: list[Layer]) -> str:
    """The rows around the first that differs."""
    paired = [layer for layer in layers if layer.counterpart is not None]
    first = next((k for k, layer in enumerate(paired) if layer.differs), len(paired))
    start = max(min(first - ROWS_BEFORE, len(paired) - MOST_ROWS), 0)
    shown = paired[start : start + MOST_ROWS]
    rows = [("layer", "counterpart", "error", "allowed", "")]
    for layer in shown:
        numbers = f"{layer.error:.1e}", f"{layer.allowance:.1e}"
        rows.append(
            (layer.name, str(layer.counterpart), *numbers, "differs" if layer.differs else "")
        )
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if len(shown) < len(layers):
        lines.append(
            f"report.layers has all {len(layers)}; {len(layers) - len(paired)} have no counterpart."
        )
    return "\n".join(lines)


def as_plot(layers: list[Layer], first: str | None) -> Html:
    paired = [layer for layer in layers if layer.error is not None and layer.allowance]
    if len(paired) < 2:
        return Html()
    powers = [_power(layer) for layer in paired]
    low, high = math.floor(min(*powers, -1)), math.ceil(max(*powers, 1))

    def x(k: int) -> float:
        return round(LEFT + 8 + k * (WIDTH - LEFT - 16) / (len(paired) - 1), 1)

    def y(power: float) -> float:
        return round(TOP + (high - power) / (high - low) * (HEIGHT - TOP - BOTTOM), 1)

    def text(words: str, x: float, y: float, anchor: str) -> Html:
        return tag("text", words, x=x, y=y, text_anchor=anchor, fill="currentColor", font_size=11)

    points = " ".join(f"{x(k)},{y(power)}" for k, power in enumerate(powers))
    parts = [
        text("error, as a multiple of the allowance", 0, 11, "start"),
        *(text(f"{10.0**power:g}", LEFT - 4, y(power) + 4, "end") for power in (low, 0, high)),
        tag("path", d=f"M{LEFT} {y(0)}H{WIDTH}", stroke="currentColor", stroke_dasharray="4 3"),
        tag("polyline", points=points, fill="none", stroke="currentColor", opacity=0.35),
    ]
    for k, (layer, power) in enumerate(zip(paired, powers)):
        colour = STATUS_COLOURS["fail" if layer.differs else "pass"]
        parts.append(
            tag("circle", tag("title", layer.name), cx=x(k), cy=y(power), r=3, fill=colour)
        )
    jump = next((k for k, layer in enumerate(paired) if layer.differs), None)
    if jump is not None:
        anchor = ("start", "middle", "end")[3 * jump // len(paired)]
        parts.append(
            tag(
                "path",
                d=f"M{x(jump)} {y(powers[jump]) + 5}V{HEIGHT - 15}",
                stroke=STATUS_COLOURS["fail"],
            )
        )
        parts.append(text(paired[jump].name, x(jump), HEIGHT - 3, anchor))
    label = (
        f"Each layer's error against its allowance. The first that differs is {first or 'none'}."
    )
    style = "width:100%;max-width:30em;display:block"
    return tag(
        "svg", parts, viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img", aria_label=label, style=style
    )


def _power(layer: Layer) -> float:
    """Of ten. An error of zero sits at the bottom, and one of infinity at the top."""
    assert layer.error is not None and layer.allowance
    return math.log10(min(max(layer.error / layer.allowance, 1e-2), 1e5))
