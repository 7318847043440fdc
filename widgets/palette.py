"""Colours by role, from the theme. No meaning rests on colour alone.

text     what is read            muted    what is only looked up: ids, hints, receipts
strong   names and headings      accent   the choice in force, and keys
frame    a panel's edge          faint    rules and links between stops
warning  a surprise              error    a failure, a removed line
good     an added line           chosen   the slider's stop, the tab in front
cursor   where the next key goes
"""

from typing import Any

from rich.style import Style
from textual.app import App
from textual.color import Color

from .drawing.spans import Role

Palette = dict[Role, Style]

_BY_THEME: dict[str, Palette] = {}


def palette_of(app: App[Any]) -> Palette:
    if app.theme not in _BY_THEME:
        _BY_THEME[app.theme] = _from_variables(
            app.current_theme.to_color_system().generate() | app.current_theme.variables
        )
    return _BY_THEME[app.theme]


def _from_variables(variables: dict[str, str]) -> Palette:
    background = Color.parse(variables["background"])

    def style(variable: str, strength: float = 1, bold: bool | None = None) -> Style:
        colour = Color.parse(variables[variable])
        if colour.ansi is not None:  # the terminal's own colours cannot be blended
            return Style(color=colour.rich_color, bgcolor=background.rich_color, bold=bold, dim=strength < 1)
        return Style(color=background.blend(colour, strength).rich_color, bgcolor=background.rich_color, bold=bold)

    return {
        "text": style("foreground"),
        "muted": style("foreground", 0.65),
        "faint": style("foreground", 0.35),
        "strong": style("foreground", bold=True),
        "accent": style("text-primary", bold=True),
        "frame": style("primary", 0.55),
        "warning": style("text-warning"),
        "error": style("text-error"),
        "good": style("text-success"),
        "chosen": style("text-primary", bold=True) + Style(reverse=True),
        "cursor": style("foreground") + Style(reverse=True),
    }
