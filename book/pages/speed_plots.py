"""speed.md: the plots."""

import matplotlib.pyplot as plt

from pages.speed import BACKWARD, FIGURES, FORWARD, PICKS, growth, picked, ratio, tried

BLUE, GREEN, ORANGE = "#0072b2", "#009e73", "#d55e00"
TARGET_LINE = {"color": "black", "linestyle": "--", "linewidth": 1}
STYLE = {
    "font.size": 10.5,
    "figure.dpi": 170,
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@plt.rc_context(STYLE)
def _bars(rows, limit, label):
    values = [ratio(row) for row in rows]
    names = [row["case"] for row in rows]
    names = [name.replace(" by ", "\nby ") if len(name) > 18 else name for name in names]
    _, ax = plt.subplots(figsize=(4.6, 0.7 + 0.37 * len(rows)))
    drawn = ax.barh(names, values, 0.6, color=[BLUE if v <= limit else ORANGE for v in values])
    ax.axvline(limit, zorder=0, **TARGET_LINE)
    ax.bar_label(drawn, fmt="%.2f", padding=3, bbox={"color": "#fffdf9", "pad": 0})
    ax.set(xlim=(0, 1.2 * max(*values, limit)), ylim=(len(rows) - 0.5, -0.5), xlabel=label)
    plt.show()


def forward():
    _bars(FORWARD, 1.6, "time over a plain copy's")


def backward():
    _bars(BACKWARD, 1, "time over the best peer's")


@plt.rc_context(STYLE)
def picking():
    fig, ax = plt.subplots(figsize=(4.6, 5))
    groups = list(dict.fromkeys(map(picked, PICKS)))
    styles = {
        "gather": ("o", BLUE),
        "embedding": ("s", GREEN),
        "scatter": ("^", ORANGE),
        "scatter, adding": ("x", "black"),
    }
    for k, (name, (marker, colour)) in enumerate(styles.items()):
        rows = [row for row in PICKS if row["case"] == name]
        heights = [groups.index(picked(row)) + 0.14 * (k - 1.5) for row in rows]
        ax.scatter([*map(ratio, rows)], heights, marker=marker, color=colour, label=name, zorder=2)
    ax.axvline(2, **TARGET_LINE)
    ax.set_yticks(range(len(groups)), groups)
    ax.set(xlim=(0, None), ylim=(len(groups) - 0.5, -0.5), xlabel="time over PyTorch's")
    ax.grid(axis="y", color="#e4dfd3")
    fig.legend(loc="outside upper center", ncols=2, frameon=False)
    plt.show()


@plt.rc_context(STYLE)
def zoo():
    rows = [row for row in FIGURES["zoo"] if row["float64"]]
    names = [row["case"].replace(", ", ",\n") for row in rows]
    _, axes = plt.subplots(2, figsize=(4.6, 4.2), sharex=True)
    panels = [("wrong", "Faults caught", BLUE), ("awkward", "False alarms", ORANGE)]
    for ax, (kind, title, colour) in zip(axes, panels):
        shares = [100 * row[kind].get("fail", 0) / tried(row[kind]) for row in rows]
        ax.bar_label(ax.barh(names, shares, 0.6, color=colour), fmt="%.0f%%", padding=3)
        ax.set(title=title, xlim=(0, 122), xticks=[], ylim=(len(rows) - 0.5, -0.5))
        ax.spines["bottom"].set_visible(False)
    plt.show()


@plt.rc_context(STYLE)
def scaling():
    _, ax = plt.subplots(figsize=(4.6, 3))
    ax.scatter(growth("seconds"), growth("peak bytes"), color=BLUE, alpha=0.55)
    ax.plot([0, 15, 15], [12, 12, 0], **TARGET_LINE)
    ax.set(xlim=(0, None), ylim=(0, None), xlabel="growth in time", ylabel="growth in memory")
    plt.show()
