"""translation.md: every operator's spellings and disagreements."""

from IPython.display import HTML, display

from opatlas.frameworks import in_other_frameworks
from opatlas.frameworks.recorded import load
from opatlas.markup import Html, join, tag


def show():
    names = list(load()["operators"])
    links = Html(" · ".join(tag("a", name, href=f"#op-{name}") for name in names))
    display(HTML(tag("p", links, id="operators", style="line-height:2")))
    back = tag("p", tag("a", "All operators", href="#operators"))
    for name in names:
        heading = tag("h2", name, id=f"op-{name}")
        display(HTML(join(heading, in_other_frameworks(name)._repr_html_(), back)))
