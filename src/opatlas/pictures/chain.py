"""Several steps in a row, with every element keeping its letter from the first to the last."""

from dataclasses import replace

from opatlas.pictures import svg
from opatlas.pictures.arrow import Arrow
from opatlas.pictures.grid import Place, draw_grid, elision_note, shares
from opatlas.pictures.labels import Content, Labels, copy_blocks, names_of, origins
from opatlas.pictures.motion import MAX_SOURCES, Motion, Move
from opatlas.pictures.picture import Picture, View
from opatlas.pictures.svg import Cell, Drawing
from opatlas.routing.ports import name_of
from opatlas.routing.route import Route


def draw_chain(
    routes: list[Route],
    hops: list[Route | None],
    steps: list[str],
    follow: Place | None,
    view: View,
) -> Picture:
    """`routes[k]` leads from the input to the result of k steps, and `hops[k]` on to the next."""
    inputs = routes[0].inputs
    labels, captions, moves = Labels(inputs, view.values), {}, []
    followed = None if follow is None else inputs[0].number(follow)
    axes = shares([route.outputs[0].values.shape for route in routes])
    tensors = [
        (f"step {k}" if k else "x", origins(route, route.outputs[0]))
        for k, route in enumerate(routes)
    ]
    namings = view.axes.namings(tensors)

    def journey(source: int) -> str:
        stops = []
        for route in routes[1:]:
            targets = route.edge_targets[route.edge_sources == source].tolist()
            targets = [target for target in targets if target < route.outputs[0].values.size]
            stops.append(names_of(route.outputs, targets, " ", 3).replace("out", "") or "dropped")
        return " → ".join([name_of(inputs, source), *stops])

    def panel(k: int) -> Drawing:
        route, port, (title, sources) = routes[k], routes[k].outputs[0], tensors[k]

        def cell(index: Place) -> Cell:
            number = port.number(index)
            content, key = Content.of(route, number), f"{k}.{number}"
            if len(content.sources) == 1:
                captions[key] = journey(content.sources[0])
            else:
                captions[key] = content.equation(svg.element(title, index), inputs, 4)
            hop = hops[k - 1] if k else None
            before = hop.arriving(number)[:MAX_SOURCES] if hop else []
            if before:
                moves.append(Move(k - 1, key, [f"{k - 1}.{n}" for n in before]))
            drawn = labels.cell(content, key)
            return replace(drawn, outline="followed") if followed in content.sources else drawn

        return draw_grid(title, sources.shape, axes[k], cell, copy_blocks(sources), namings[k])

    parts: list[Drawing | Arrow] = [panel(0)]
    for k, step in enumerate(steps, 1):
        parts += [Arrow(step), panel(k)]
    return Picture(
        f"x {inputs[0].values.shape} through " + svg.listed(steps, len(steps), ", then "),
        parts,
        elision_note(axes) + labels.note(),
        captions,
        "" if followed is None else journey(followed),
        motion=Motion(moves, steps, "" if followed is None else f"0.{followed}"),
    )
