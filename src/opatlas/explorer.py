"""An explorer: change an operator's settings, and watch both of its pictures follow."""

import ast
import hashlib
import os
from collections.abc import Callable, Sequence
from typing import Any

from opatlas.markup import Html, join, style_sheet, tag
from opatlas.pictures.player import script
from opatlas.pictures.show import show, show_grad
from opatlas.values.messages import brief, describe, require_function, spell_exception
from opatlas.values.shapes import element_limit

MAX_ELEMENTS = 250_000  # in one tensor, so that a slip of the finger costs no time
_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"

_STYLE = """
& fieldset{border:0;padding:0;margin:0 0 10px;display:flex;flex-wrap:wrap;gap:6px;min-width:0}
& legend{font:14px var(--opatlas-sans,sans-serif);margin-bottom:6px}
& label{font:13px/1.4 var(--opatlas-mono,ui-monospace,Menlo,Consolas,monospace);
border:1px solid #8a929e;
border-radius:6px;padding:5px 9px;margin:0;cursor:pointer}
& label:has(:checked){border-color:currentColor;box-shadow:0 0 0 1px currentColor}
& input{margin:0 6px 0 0;vertical-align:-1px}
&{width:100%}
&>div{display:none}
&>div:has(>fieldset){display:block!important}
& .opatlas{margin-bottom:14px}
""".replace("\n", "")
# A saved notebook keeps the fields' place and loses the fields. JupyterLab puts an error there.
_HIDE_DEAD_FIELDS = (
    ".jp-OutputArea:has(&) .jp-OutputArea-output.jupyter-widgets:not(:has(*)){display:none}"
)


class Explorer:
    """Show ``f(*arguments(**setting))`` forward and backward, for settings that the reader picks.

    The reader chooses among the prepared ``settings``, of which the first is shown at the start.
    With a running kernel and ipywidgets, there are also fields in which to type another. A setting
    is refused before opatlas makes a tensor of more than 250,000 elements.

    >>> Explorer(oa.tile, lambda n: (np.zeros(2), [n]), [dict(n=2), dict(n=-1)])
    <Explorer: n=2; n=-1>
    """

    def __init__(
        self,
        f: Callable[..., Any],
        arguments: Callable[..., Sequence[Any]],
        settings: Sequence[dict[str, Any]],
    ) -> None:
        require_function(f, "Explorer: f")
        require_function(arguments, "Explorer: arguments")
        if not isinstance(settings, list | tuple) or not all(map(_is_setting, settings)):
            rule = "must be a list of dicts from names to values"
            raise TypeError(f"Explorer: settings {rule}, got {describe(settings)}")
        if not settings:
            raise ValueError("Explorer: settings must hold at least one setting, got none")
        self._f, self._arguments, self._settings = f, arguments, settings

    def __repr__(self) -> str:
        return f"<Explorer: {'; '.join(map(_spell, self._settings))}>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return {"text/plain": repr(self), "text/html": self._chooser()}

    def _ipython_display_(self) -> None:
        """Two outputs, since a widget dies with its kernel and hides whatever shares its output."""
        from IPython.display import display

        display(self._repr_mimebundle_(), raw=True)
        # A stored output leaves the widget out, since its id is random.
        if not os.environ.get("OPATLAS_NO_WIDGETS") and (widget := self._widget()):
            view = {"model_id": widget.model_id, "version_major": 2, "version_minor": 0}
            words = "Run this cell to type a setting of your own."
            display({_WIDGET_VIEW: view, "text/plain": words}, raw=True)

    def _draw(self, setting: dict[str, Any]) -> Html:
        before = element_limit.set(MAX_ELEMENTS)
        try:
            args = self._arguments(**setting)
            pictures = [show(self._f, *args), show_grad(self._f, *args)]
        except Exception as error:  # a typed setting can make `arguments` raise anything
            return _message(spell_exception(error))
        finally:
            element_limit.reset(before)
        return join(picture.live() for picture in pictures)

    def _draw_typed(self, typed: dict[str, str]) -> Html:
        setting = {}
        for name, text in typed.items():
            try:
                setting[name] = ast.literal_eval(text.strip())
            except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
                rule = "must be written as in Python, like 3, [2, 3] or 'int32'"
                return _message(f"{name} {rule}, got {text}")
        return self._draw(setting)

    def _chooser(self) -> str:
        """Only the style sheet shows the choices. A viewer that strips it shows the first alone."""
        hidden = {"hidden": True, "style": "display:none"}  # sanitisers keep one or the other
        panes = [
            tag("div", self._draw(setting), class_=f"s{k}", **(hidden if k else {}))
            for k, setting in enumerate(self._settings)
        ]
        # Styles reach the whole page, so each explorer has a class of its own, the same each run.
        name = "oa" + hashlib.sha256(join(panes).encode()).hexdigest()[:7]
        choices = [
            tag("label", tag("input", type="radio", name=name, value=k, checked=k == 0), words)
            for k, words in enumerate(map(_spell, self._settings))
        ]
        reveal = ",".join(f'&:has([value="{k}"]:checked)>.s{k}' for k in range(len(panes)))
        css = f"{_STYLE}{_HIDE_DEAD_FIELDS}{reveal}{{display:block!important}}"
        return tag(
            "div",
            style_sheet(css.replace("&", f".{name}")),
            tag("div", tag("fieldset", tag("legend", "Choose a setting"), choices), **hidden),
            panes,
            script(),
            class_=f"opatlas-explorer {name}",
        )

    def _widget(self) -> Any:
        try:
            import ipywidgets
        except ImportError:  # the prepared settings still work
            return None
        fields = {
            name: ipywidgets.Text(repr(value), description=name, continuous_update=False)
            for name, value in self._settings[0].items()
        }
        view = ipywidgets.HTML(layout={"width": "auto"})

        def redraw(change: Any) -> None:
            view.value = self._draw_typed({name: field.value for name, field in fields.items()})

        for field in fields.values():
            field.observe(redraw, "value")
        prompt = ipywidgets.Label("Or type your own: change a value and press Enter.")
        return ipywidgets.VBox([prompt, *fields.values(), view])


def _is_setting(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(name, str) for name in value)


def _spell(setting: dict[str, Any]) -> str:
    return ", ".join(f"{name}={brief(value)}" for name, value in setting.items())


def _message(words: str) -> Html:
    style = "font:13px/1.5 monospace;border-left:3px solid #d1242f;padding:4px 10px"
    return tag("div", words, role="status", style=style)
