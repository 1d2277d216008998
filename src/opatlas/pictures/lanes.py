"""Sharding: a lane for each shard, and a thread from each id to its place in one."""

import numpy as np

from opatlas.ops.sharding import Lanes
from opatlas.pictures import svg
from opatlas.pictures.motion import Motion, Move
from opatlas.pictures.picture import Picture
from opatlas.pictures.svg import CELL, PALETTE, Cell, Drawing

MAX_IDS, MAX_LANES, MAX_COLUMNS = 20, 8, 3
_PITCH, _THREAD, _PAD = CELL + 4, 76, 6


def draw_lanes(lanes: Lanes, operator: str, backward: bool) -> Picture:
    """Going backward, the rows that travel are those of a gradient that counts 1, 2, 3, ..."""
    ids, shards, rows, deals_out = lanes
    if backward and rows is not None:
        rows = np.arange(1, rows.size + 1).reshape(rows.shape)
    note, names = f"shard = id % {len(shards)}", ("ids", "shard {}")
    if rows is None:
        note = "Ids are integers, so no gradient comes back to them." if backward else note
    elif deals_out:
        names = ("values.grad", "g[{}]") if backward else ("values", "shard {}")
    elif backward:
        note, names = "Each row of g goes the way its id went.", ("g", "grad {}")
    else:
        note, names = "Rows return to their ids.", ("out", "shard {}")
    what = f"{ids.size} {'ids into' if deals_out else 'rows of'} {len(shards)} shards"
    summary = f"the gradient of {operator}: {what}" if backward else f"{operator}: {what}"
    return _draw(summary, ids, shards, rows, names, rows is None or deals_out != backward, [note])


def _draw(
    summary: str,
    ids: np.ndarray,
    shards: list[np.ndarray],
    rows: np.ndarray | None,
    names: tuple[str, str],
    to_shards: bool,
    notes: list[str],
) -> Picture:
    """Ids on the left and shards on the right. `rows`, if given, travel beside their ids."""
    num_shards = len(shards)
    shown = ids.ravel()[:MAX_IDS].tolist()
    row_shape = ids.shape[1:] if rows is None else rows.shape[1:]
    cargo = [[] if rows is None else _cargo(rows[k]) for k in range(len(shown))]
    id_width = svg.cell_width(map(str, shown))
    cargo_width = svg.cell_width(text for texts in cargo for text in texts)
    width = id_width + max(map(len, cargo), default=0) * (cargo_width + 2)
    if any(cargo):
        width += 3

    def traveller(k: int, key: str, colour: str, x: float, y: float) -> str:
        marks = Cell(str(shown[k]), colour).marks(x, y, id_width)
        for j, text in enumerate(cargo[k]):
            left = x + id_width + 5 + j * (cargo_width + 2)
            marks += Cell(text, stripes=[colour]).marks(left, y, cargo_width)
        return svg.group(marks, f"{key}{k}")

    told = [""] * len(shown)
    left, right, threads, y = [""] * len(shown), [], [], 0.0
    lane_x, lane_width = width + (_THREAD if any(cargo) else 2 * _THREAD), width + 2 * _PAD
    lanes = [s for s, positions in enumerate(shards) if positions.size and positions[0] < MAX_IDS]
    lanes = list(range(num_shards)) if num_shards <= MAX_LANES else lanes
    right_edge: float = lane_x + lane_width
    for s in lanes:
        members, colour = [k for k in shards[s][:MAX_IDS].tolist() if k < MAX_IDS], PALETTE[s % 8]
        title = svg.heading(names[1].format(s), (len(shards[s]), *row_shape))
        right_edge = max(right_edge, lane_x + title.width)
        right.append(title.at(lane_x, y))
        y += 21
        for slot, k in enumerate(members):
            told[k] = _caption(shown[k], num_shards, s, slot)
            y_id, y_slot = 21 + _PAD + k * _PITCH, y + _PAD + slot * _PITCH
            left[k] = traveller(k, "id", colour, 0, y_id)
            right.append(traveller(k, "lane", colour, lane_x + _PAD, y_slot))
            ends = (width + 3, y_id + CELL / 2), (lane_x + _PAD - 3, y_slot + CELL / 2)
            threads.append(svg.group(_thread(*ends, colour, to_shards)))
        more = len(shards[s]) > len(members)
        height = max(len(members) + more, 1) * _PITCH - 4 + 2 * _PAD
        box = svg.frame(lane_width, height) + svg.text(_PAD + 17, height - 18, "⋮" if more else "")
        lane = Drawing(lane_width, height, box) if len(shards[s]) else svg.empty_box()
        right.append(lane.at(lane_x, y))
        y += lane.height + 10

    if any(cargo):
        notes = [*notes, "A coloured cell is an id, and the grey cells beside it are its row."]
    if ids.size > MAX_IDS:
        notes = [*notes, f"Only the first {MAX_IDS} of {ids.size:,} ids are drawn."]
    if len(lanes) < num_shards:
        notes = [*notes, f"{num_shards - len(lanes):,} shards that get none of these are left out."]
    title = svg.heading(names[0], (ids.size, *row_shape))
    nothing = "" if shown else svg.empty_box().at(0, 21)
    markup = title.markup + nothing + "".join(threads + left + right)
    bottom = max(y - 10, 21 + _PAD + max(len(shown), 1) * _PITCH)
    start, end = ("id", "lane") if to_shards else ("lane", "id")
    captions = {f"{key}{k}": words for k, words in enumerate(told) for key in (start, end)}
    motion = Motion([Move(k, f"{end}{k}", [f"{start}{k}"]) for k in range(len(shown))], told)
    return Picture(summary, [Drawing(right_edge, bottom, markup)], notes, captions, motion=motion)


def _cargo(row: np.ndarray) -> list[str]:
    texts = [svg.number(value) for value in np.ravel(row)[:MAX_COLUMNS]]
    return texts if np.size(row) <= MAX_COLUMNS else [*texts[:-1], "…"]


def _caption(id_: int, num_shards: int, shard: int, slot: int) -> str:
    read = str(id_) if id_ >= 0 else f"(2**64 - {-id_})"
    return f"{read} % {num_shards} = {shard}: id {id_} has place {slot} in shard {shard}"


def _thread(left: tuple[float, float], right: tuple[float, float], colour: str, on: bool) -> str:
    (x0, y0), (x1, y1) = (left, right) if on else (right, left)
    middle, back = (x0 + x1) / 2, -6 if on else 6
    path = (
        f"M{x0:g} {y0:g}C{middle:g} {y0:g} {middle:g} {y1:g} {x1 + back:g} {y1:g}H{x1:g}"
        f"m{back} -4l{-back} 4l{back} 4"
    )
    return svg.line(path, 2.2, colour)
