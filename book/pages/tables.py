"""The tables that the book's pages draw."""

from opatlas.markup import tag


def table(header, rows, label, class_=""):
    """A table that scrolls in a box of its own. The first cell of each row is that row's name."""
    head = tag("thead", tag("tr", [tag("th", cell) for cell in header]))
    body = [tag("tr", tag("th", name), [tag("td", c) for c in cells]) for name, *cells in rows]
    whole = tag("table", head, tag("tbody", body), class_=f"table {class_}".strip())
    return tag("div", whole, style="overflow-x:auto", tabindex=0, role="region", aria_label=label)
