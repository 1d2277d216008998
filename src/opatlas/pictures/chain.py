"""Several steps in a row, with every element keeping its letter from the first to the last."""

import numpy as np

from opatlas.pictures import svg
from opatlas.pictures.grid import Index, draw_grid, elision_note, shares
from opatlas.pictures.labels import Content, Labels, copy_blocks, names_of
from opatlas.pictures.picture import Arrow, Picture
from opatlas.pictures.routes import origins
from opatlas.pictures.svg import Cell, Drawing
from opatlas.routing.ports import name_of
from opatlas.routing.route import Route


def draw_chain(routes: list[Route], steps: list[str], follow: Index | None) -> Picture:
    """`routes[k]` leads from the input to the result of the first k steps."""
    inputs = routes[0].inputs
    labels, captions = Labels(inputs), {}
    followed = None if follow is None else inputs[0].number(follow)
    axes = shares([route.outputs[0].values.shape for route in routes])

    def journey(source: int) -> str:
        stops = []
        for route in routes[1:]:
            targets = route.edge_targets[route.edge_sources == source].tolist()
            targets = [target for target in targets if target < route.outputs[0].values.size]
            stops.append(names_of(route.outputs, targets, " ", 3).replace("out", "") or "dropped")
        return " → ".join([name_of(inputs, source), *stops])

    def panel(k: int) -> Drawing:
        route, port = routes[k], routes[k].outputs[0]

        def cell(index: Index) -> Cell:
            content = Content.of(route, port.number(index))
            sources = content.sources
            key = sources[0] if len(sources) == 1 else None
            if key is not None and key not in captions:
                captions[key] = journey(key)
            mark = {"outline": "followed"} if followed in sources else {}
            fields = {"title": str(list(index)), "key": key, "lit_by": sources[:64], **mark}
            return labels.cell(content, **fields)

        blocks = copy_blocks(np.asarray(origins(route, port)))
        return draw_grid(f"step {k}" if k else "x", port.values.shape, axes[k], cell, blocks)

    parts: list[Drawing | Arrow] = [panel(0)]
    for k, step in enumerate(steps, 1):
        parts += [Arrow(step), panel(k)]
    summary = f"x {inputs[0].values.shape} through " + svg.listed(steps, len(steps), ", then ")
    example = "" if followed is None else journey(followed)
    return Picture(summary, parts, elision_note(axes) + labels.note(), captions, example)
