"""A static program as a graph, read from top to bottom, with a shape on every edge."""

from statistics import fmean

from opatlas.pictures import svg
from opatlas.pictures.motion import Motion, Move
from opatlas.pictures.picture import Picture
from opatlas.pictures.svg import CELL, CHAR, PALETTE, Cell, Drawing
from opatlas.static.listing import call
from opatlas.static.program import Program
from opatlas.static.variable import Variable, tensors_of

MAX_NODES = 40
_PITCH, _STUB, _GAP = 88, 24, 16  # from layer to layer; the part of an edge that has the shape


def draw_program(program: Program) -> Picture:
    variables = list(program)[:MAX_NODES]
    keys = {variable: key for key, variable in enumerate(variables)}
    reads = [[keys[t] for t in tensors_of(v.step) if isinstance(t, Variable)] for v in variables]
    readers = [[r for r in keys.values() if key in reads[r]] for key in keys.values()]
    depths: list[int] = []
    for sources in reads:
        depths.append(max((depths[source] + 1 for source in sources), default=0))
    for key in reversed(keys.values()):  # then as late as possible, which keeps edges short
        depths[key] = min((depths[reader] - 1 for reader in readers[key]), default=depths[key])
    last_needed = [max((depths[r] - 1 for r in rs), default=0) for rs in readers]

    # An edge that skips a layer takes a narrow place in it, so that it crosses no node.
    layers: list[dict[int, float]] = []
    above: dict[int, float] = {}
    for depth in range(max(depths, default=-1) + 1):
        wanted = {k: x for k, x in above.items() if last_needed[k] >= depth}
        for key in (key for key in keys.values() if depths[key] == depth):
            wanted[key] = fmean([above[source] for source in reads[key]] or [1e9])
        widths = {k: _room(variables[k]) if depths[k] == depth else 2 for k in wanted}
        x, above = -(sum(widths.values()) + _GAP * (len(widths) - 1)) / 2, {}
        for key in sorted(wanted, key=wanted.__getitem__):
            above[key] = x + widths[key] / 2
            x += widths[key] + _GAP
        layers.append(above)

    captions = {str(k): f"{v.name} = {call(v)}  # {v.dtype} {v.shape}" for v, k in keys.items()}
    edges, nodes, half = [], [], 0.0
    for depth, layer in enumerate(layers):
        y = depth * _PITCH
        for key, x in layer.items():
            variable, is_node = variables[key], depths[key] == depth
            half = max(half, abs(x) + (_room(variable) / 2 if is_node else 2))
            top, bottom = y + CELL if is_node else y, y + CELL + _STUB
            path = f"M{x:.1f} {top}V{bottom}"
            sources_above = dict.fromkeys(reads[key]) if is_node else [key]
            for source in sources_above:
                path += _curve(layers[depth - 1][source], x, y, has_tip=is_node)
            edges.append(svg.line(path, 1.3))
            if is_node:
                nodes.append(_node(variable, key, x, y))

    graph = Drawing(0, 0, svg.muted("".join(edges)) + "".join(nodes)).at(round(half), 0)
    height = len(layers) * _PITCH - (_PITCH - CELL - _STUB)
    moves = [Move(0, str(key), [*map(str, sources)]) for key, sources in enumerate(reads)]
    rest = len(program.variables) - len(variables)
    return Picture(
        f"a program of {len(program.variables)} variables",
        [Drawing(2 * half, height, graph) if variables else svg.empty_box()],
        [f"The last {rest:,} variables are left out."] if rest else [],
        captions,
        motion=Motion(moves, has_own_threads=True),
    )


def _curve(start: float, end: float, y: int, has_tip: bool) -> str:
    """From the layer above to the one at the height y."""
    drop = _PITCH - CELL - _STUB
    bend = f"M{start:.1f} {y - drop}C{start:.1f} {y - drop / 2:g} {end:.1f} {y - drop / 2:g}"
    return f"{bend} {end:.1f} {y - 5}v4m-4-6l4 6l4-6" if has_tip else f"{bend} {end:.1f} {y}"


def _node(variable: Variable, key: int, x: float, y: int) -> str:
    cell = Cell(variable.name[:30], PALETTE[1 if variable.step else 0], str(key))
    width = svg.cell_width([cell.text])
    shape = svg.text(round(x) + 6, y + CELL + 16, str(variable.shape), "start", 12)
    return cell.draw(round(x - width / 2), y, width) + shape


def _room(variable: Variable) -> float:
    """A node is centred on its edge, and the shape stands to the right of that."""
    return max(svg.cell_width([variable.name[:30]]), 2 * (len(str(variable.shape)) * CHAR + 2))
