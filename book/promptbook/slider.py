"""A figure with a slider that works both in JupyterLab and in the static book."""

import base64
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import ipywidgets
from matplotlib.figure import Figure

from promptbook.style import to_png
from promptlib._display import printable

# The static twin needs no library and no ids, so it also works from a file on disk.
SHOW_FRAME = (
    "const box = this.closest('.promptlib-slider'), frames = box.querySelectorAll('img');"
    "frames.forEach((frame, i) => frame.style.display = i == this.value ? 'block' : 'none');"
    "box.querySelector('output').textContent = frames[this.value].dataset.value;"
    "this.setAttribute('aria-valuetext', frames[this.value].dataset.value)"
)


class Slider:
    """Shows `draw(value)` for the chosen one of `values`.

    With a kernel it is an ipywidgets figure. Without one, the page shows an HTML twin. Either
    holds a ready picture for each value, so keep to about a dozen. `label` names the slider,
    `alt` describes the figure, `show` formats a value, and `start` is the first one shown.
    """

    def __init__(
        self,
        draw: Callable[[Any], Figure],
        values: Iterable[Any],
        *,
        label: str,
        alt: str,
        start: Any = None,
        show: Callable[[Any], str] = str,
    ) -> None:
        self.label, self.alt = label, alt
        self.values = list(values)
        if len(self.values) < 2:
            raise ValueError("A slider needs at least two values.")
        self.names = [printable(show(value)) for value in self.values]
        self.first = 0 if start is None else self.values.index(start)
        self.frames = [to_png(draw(value)) for value in self.values]

        self.control = ipywidgets.SelectionSlider(
            options=[(name, index) for index, name in enumerate(self.names)],
            value=self.first,
            description=label,
            style={"description_width": "initial"},
            layout={"width": "36em", "max_width": "95%"},
        )
        self.picture = ipywidgets.HTML(self._image(self.first, shown=True))
        self.control.observe(self._redraw, names="value")
        self.widget = ipywidgets.VBox([self.control, self.picture])

    def _redraw(self, change: dict[str, Any]) -> None:
        self.picture.value = self._image(change["new"], shown=True)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        live = self.widget._repr_mimebundle_(**options)
        return {**live, "text/html": self._static_twin(), "text/plain": f"<Slider: {self.label}>"}

    def _image(self, index: int, shown: bool) -> str:
        name, source = self.names[index], base64.b64encode(self.frames[index]).decode()
        return (
            f'<img src="data:image/png;base64,{source}" '
            f'alt="{escape(f"{self.alt} ({self.label}: {name})")}" data-value="{escape(name)}" '
            f'style="display:{"block" if shown else "none"};max-width:100%">'
        )

    def _static_twin(self) -> str:
        images = "".join(self._image(i, i == self.first) for i in range(len(self.frames)))
        return (
            '<div class="promptlib-slider tex2jax_ignore mathjax_ignore">'
            '<label style="display:flex;flex-wrap:wrap;gap:0 1em;align-items:center;margin:6px 0">'
            f"<span>{escape(self.label)}</span>"
            f'<input type="range" min="0" max="{len(self.frames) - 1}" value="{self.first}" '
            f'autocomplete="off" aria-valuetext="{escape(self.names[self.first])}" '
            f'style="width:16em;max-width:60%" oninput="{escape(SHOW_FRAME)}">'
            f'<output style="font-weight:600">{escape(self.names[self.first])}</output>'
            f"</label>{images}</div>"
        )
