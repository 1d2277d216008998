"""speed.md: the tables. The figures are those that `make bench` stored."""

import json
from collections import Counter
from pathlib import Path

from IPython.display import HTML

from opatlas.markup import details, join, tag
from pages import tables

FIGURES = json.loads((Path(__file__).parents[1] / "speed.json").read_text(encoding="utf-8"))
FORWARD, BACKWARD = FIGURES["forward"], FIGURES["tile backward"]
PICKS, SCALING, MILLION = FIGURES["rows"], FIGURES["scaling"], FIGURES["one in a million"]
SMALL_CHECK, LARGE_CHECK = FIGURES["check_grad speed"]
OURS, DEFAULT_GRADCHECK = "check_grad, NumPy vjp", "PyTorch gradcheck, default"
FAST_PEERS = "PyTorch gradcheck, fast mode", "JAX check_vjp"
DECIDED = "pass", "fail"


def ratio(row, ours="opatlas", *peers):
    """Our time over that of the fastest peer."""
    times = row["seconds"]
    return times[ours] / min(times[who] for who in peers or times.keys() - {ours})


def growth(measure):
    return [row[measure]["large"] / row[measure]["small"] for row in SCALING]


def picked(row):
    width = f"width {row['width']}" if row["width"] else "1-D"
    return f"{width}{' float64' * (row['dtype'] == 'float64')}, {row['duplicates']}"


def tried(counts):
    return sum(counts.values()) - counts.get("not run", 0)


def _share(counts, verdict):
    return f"{counts.get(verdict, 0):,} of {tried(counts):,}"


def _cell(value):
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 100 or isinstance(value, int) else f"{value:#.3g}"


def _table(header, rows, label):
    return tables.table(header, [map(_cell, row) for row in rows], label, class_="figures")


def _times(rows, label, name=lambda row: row["case"]):
    header = ["Case", *(f"{who}, ms" for who in rows[0]["seconds"]), "Ratio"]
    lines = [[name(row), *(1e3 * s for s in row["seconds"].values()), ratio(row)] for row in rows]
    return _table(header, lines, label)


def _folded_times(rows, label, **options):
    return HTML(details(label, _times(rows, label, **options)))


def _target(what, values, most=None, least=None):
    values = list(values)
    missed = sum(value > most if least is None else value < least for value in values)
    how_often = f" in {missed} of {len(values)}" * (len(values) > 1)
    verdict = join(tag("b", "missed"), how_often) if missed else "met"
    if least is None:
        return [what, f"≤\N{NO-BREAK SPACE}{most}", max(values), verdict]
    return [what, f"≥\N{NO-BREAK SPACE}{least}", min(values), verdict]


def _ratios(rows, awkward=False):
    return [ratio(row) for row in rows if row.get("awkward", False) == awkward]


def _operator_targets():
    singles = [row for row in PICKS if row["dtype"] == "float32"]
    yield _target("tile, full and eye: time over a copy's", _ratios(FORWARD), 1.6)
    yield _target("… on awkward shapes", _ratios(FORWARD, awkward=True), 1.6)
    memory = [row["peak bytes"] / row["bytes"] for row in FORWARD]
    yield _target("… peak memory over the result's", memory, 1.2)
    yield _target("tile backward: time over the best peer's", _ratios(BACKWARD), 1)
    yield _target("… on awkward shapes", _ratios(BACKWARD, awkward=True), 1)
    yield _target("A tiny tile: time over PyTorch's", _ratios(FIGURES["tiny tile"]), 1)
    speeds = [1 / r for r in _ratios(FIGURES["split_ids"])]
    yield _target("split_ids: speed over PyTorch's", speeds, least=3)
    for name in ("gather", "embedding", "scatter"):
        rows = [row for row in singles if name in row["case"]]
        yield _target(f"{name} and its gradient: time over PyTorch's", _ratios(rows), 2)
    doubles = [row for row in PICKS if row not in singles]
    yield _target("… gather and scatter in 1-D float64", _ratios(doubles), 2)


def _checker_targets():
    def speed(row, *peers):
        return [1 / ratio(row, OURS, *peers)]

    zoo = [row for row in FIGURES["zoo"] if row["case"] == "check_grad"]
    what = "check_grad, 1,000 inputs: speed over the best peer's"
    yield _target(what, speed(SMALL_CHECK, *FAST_PEERS), least=3)
    yield _target("… over default gradcheck's", speed(SMALL_CHECK, DEFAULT_GRADCHECK), least=500)
    what = "… a million inputs, over the best peer's"
    yield _target(what, speed(LARGE_CHECK, *FAST_PEERS), least=1)
    uncaught = sum(n for row in zoo for verdict, n in row["wrong"].items() if verdict != "fail")
    yield _target("… faults in the zoo not caught", [uncaught], 0)
    yield _target("… false alarms in the zoo", [sum(r["awkward"].get("fail", 0) for r in zoo)], 0)
    calls = [row["calls"] if row["located"] else float("inf") for row in MILLION]
    yield _target("… calls to locate one input in a million", calls, 60)
    yield _target("… MB to do so", [row["peak bytes"] / 1e6 for row in MILLION], 300)


def _real_code_targets():
    ours = [row for row in FIGURES["training"] if row["case"] == "check_grad"]
    passed = sum(row["wrong"].get("pass", 0) for row in ours)
    yield _target("check_grad on training code: faults passed", [passed], 0)
    [single] = [row["wrong"] for row in ours if row["dtype"] == "float32"]
    yield _target("… located in float32, %", [100 * single["located"] / tried(single)], least=95)
    yield _target("… false alarms", [sum(row["right"].get("fail", 0) for row in ours)], 0)
    norms = [taken for row in FIGURES["norms"] for taken in row["seconds"].values()]
    yield _target("… seconds for a (2, 768) norm", norms, 3)
    ports = [row["seconds"]["check_same"] for row in FIGURES["check_same"]]
    yield _target("check_same: seconds for a small PyTorch function", ports, 5)
    times, memories = zip(*map(_model_costs, FIGURES["check_same model"]))
    yield _target("… distilgpt2: time over one pass of both sides", times, 100)
    yield _target("… memory over the two models'", memories, 6)
    kernels = FIGURES["check_op"]
    taken = [row["seconds"]["check_op"] for row in kernels]
    yield _target("check_op: seconds for one operator", taken, 10)
    yield _target("… MB", [row["peak bytes"] / 1e6 for row in kernels], 1000)


def _live_ratios():
    return [ratio(row, "first picture", "bare Pyodide") for row in FIGURES["live"]]


def targets():
    importing = 1e3 * FIGURES["import"][0]["seconds"]["opatlas"]
    drawing = [seconds for row in FIGURES["pictures"] for seconds in row["seconds"].values()]
    rows = [
        *_operator_targets(),
        *_checker_targets(),
        *_real_code_targets(),
        _target("Ten times the input: growth in time", growth("seconds"), 15),
        _target("… growth in memory", growth("peak bytes"), 12),
        _target("A picture of up to 300 cells: seconds", drawing, 1),
        _target("import opatlas: ms after NumPy's import", [importing], 100),
        _target("A live page's first picture: time over bare Pyodide's", _live_ratios(), 1.5),
    ]
    return HTML(_table(["Measure", "Target", "Figure", "Verdict"], rows, "Targets"))


def method():
    [setting] = FIGURES["setting"]
    versions = ", ".join(f"{name} {version}" for name, version in setting["versions"].items())
    when = f"The newest figures were measured on {setting['date']}"
    where = f"{when} on {setting['processor']}, under {setting['system']}"
    if setting["huge pages"]:
        where += f", with transparent huge pages set to {setting['huge pages']}"
    return HTML(
        join(tag("p", f"{where}. The versions are {versions}."), tag("p", setting["method"]))
    )


def forward_times():
    return _folded_times(FORWARD, "The forward times")


def backward_times():
    return _folded_times(BACKWARD, "The backward times")


def tiny_calls():
    sections = ("tiny tile", "split_ids")
    rows = [row | {"case": f"{name}, {row['case']}"} for name in sections for row in FIGURES[name]]
    return HTML(_times(rows, "Tiny calls and split_ids"))


def picking_times():
    def name(row):
        return f"{row['case']}: {picked(row)}; {row['ids']:,} ids in {row['height']:,} rows"

    return _folded_times(PICKS, "The times by operator", name=name)


def cutting_times():
    return HTML(_times(FIGURES["cuts"], "The gradients of slice and pad"))


def fast_paths():
    rows = [
        [row["case"], 1e3 * row["seconds"]["with"], 1 / ratio(row, "with", "without")]
        for row in FIGURES["fast paths"]
    ]
    return HTML(_table(["Fast path", "With it, ms", "Times faster"], rows, "The fast paths"))


def passing_check():
    large = LARGE_CHECK["seconds"]
    rows = [
        [name, 1e3 * taken, 1e3 * large[name] if name in large else "not run"]
        for name, taken in SMALL_CHECK["seconds"].items()
    ]
    header = ["Checker", "1,000 inputs, ms", "A million, ms"]
    return HTML(_table(header, rows, "The time of a passing check"))


def zoo_verdicts():
    rows = [
        [
            row["case"] + ", narrower dtypes" * (not row["float64"]),
            _share(row["wrong"], "fail"),
            _share(row["awkward"], "fail"),
            row["awkward"].get("inconclusive", 0),
        ]
        for row in FIGURES["zoo"]
    ]
    header = ["Checker", "Faults caught", "False alarms", "Correct, but inconclusive"]
    return HTML(_table(header, rows, "Verdicts on the zoo"))


def training_verdicts():
    def line(row):
        wrong, right = Counter(row["wrong"]), Counter(row["right"])
        wrong["fail"] += wrong.pop("located", 0)
        undecided = sum(n for verdict, n in (wrong + right).items() if verdict not in DECIDED)
        name = f"{row['case']}, {row['dtype']}"
        return [name, _share(wrong, "fail"), wrong["pass"], _share(right, "fail"), undecided]

    header = ["Checker", "Faults caught", "Faults passed", "False alarms", "No verdict"]
    return HTML(_table(header, map(line, FIGURES["training"]), "Verdicts on training code"))


def norm_times():
    rows = [[row["case"], *row["seconds"].values()] for row in FIGURES["norms"]]
    label = "The times on a norm"
    return HTML(details(label, _table(["Norm", "Right, s", "Wrong, s"], rows, label)))


def port_times():
    rows = [
        [row["case"], row["cases"], row["seconds"]["check_same"], ratio(row, "check_same")]
        for row in FIGURES["check_same"]
    ]
    header = ["Function", "Cases", "check_same, s", "Over the loop's time"]
    return HTML(_table(header, rows, "The time of a port check"))


def _model_costs(row):
    return ratio(row, "check_same"), row["peak bytes"] / row["bytes"]


def model_times():
    rows = [
        [row["case"], *row["seconds"].values(), *_model_costs(row)]
        for row in FIGURES["check_same model"]
    ]
    header = ["Model", "Both passes, s", "check_same, s", "Ratio", "Memory over the models'"]
    return HTML(_table(header, rows, "The cost of checking a whole model"))


def picture_times():
    rows = [[row["case"], *row["seconds"].values()] for row in FIGURES["pictures"]]
    return HTML(_table(["Function", "show, s", "show_grad, s"], rows, "The times of pictures"))


def live_times():
    rows = [
        [row["case"], *row["seconds"].values(), over_bare]
        for row, over_bare in zip(FIGURES["live"], _live_ratios())
    ]
    header = [
        "Chapter",
        "First picture, s",
        "Bare Pyodide, s",
        "The cell again, s",
        "First over bare",
    ]
    return HTML(_table(header, rows, "The times of a live page"))


def kernel_times():
    rows = [
        [
            row["case"],
            row["cases"],
            row["seconds"]["check_op"],
            ratio(row, "check_op"),
            round(row["peak bytes"] / 1e6),
        ]
        for row in FIGURES["check_op"]
    ]
    header = ["Operator", "Cases", "check_op, s", "Over the kernel's own time", "Peak MB"]
    label = "The times of the kernel check"
    return HTML(details(label, _table(header, rows, label)))


def chain_verdicts():
    rows = [
        [
            row["case"],
            row["correct"].get("fail", 0),
            _share(row["correct"], "inconclusive"),
            _share(row["wrong"], "located"),
            row["wrong"].get("pass", 0),
        ]
        for row in FIGURES["chains"]
    ]
    header = ["Correct, failed", "Correct, inconclusive", "Wrong, located", "Wrong, passed"]
    passes = FIGURES["chains"][0]["resolution"]
    note = tag(
        "p",
        ["With an error as large as the reported ", tag("code", "resolution")],
        f" added to one derivative, {passes['1']} of {passes['tried']:,} float64 chains still "
        f"passed. With ten times that, {passes['10']} did.",
    )
    return HTML(join(_table(["dtype", *header], rows, "Verdicts on random chains"), note))


def one_in_a_million():
    rows = [
        [
            row["case"],
            "yes" if row["located"] else "no",
            row["calls"],
            round(row["peak bytes"] / 1e6),
        ]
        for row in MILLION
    ]
    header = ["Function", "Located", "Calls of f and vjp", "Peak MB"]
    return HTML(_table(header, rows, "One input in a million"))


def growth_by_operator():
    rows = [
        [row["case"], 1e3 * row["seconds"]["large"], *factors]
        for row, *factors in zip(SCALING, growth("seconds"), growth("peak bytes"))
    ]
    header, label = (
        ["Function", "Larger input, ms", "Growth in time", "In memory"],
        "The growth by operator",
    )
    return HTML(details(label, _table(header, rows, label)))
