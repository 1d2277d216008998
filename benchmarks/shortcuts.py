"""Whether each fast path pays: a call that takes it, beside the same call with it removed."""

from _measure import race, store  # isort: skip

from functools import partial

from fast_paths import CALLS, SHORTCUTS


def without(plain, shortcut, *args):
    every = plain.shortcuts
    plain.shortcuts = [pair for pair in every if pair[1] is not shortcut]
    try:
        plain(*args)
    finally:
        plain.shortcuts = every


def fast_paths():
    for name, (plain, _, shortcut) in SHORTCUTS.items():
        args = CALLS[name][0]()
        runs = {"with": partial(plain, *args), "without": partial(without, plain, shortcut, *args)}
        yield {"case": name, "seconds": race(runs)}


if __name__ == "__main__":
    store("fast paths", fast_paths())
