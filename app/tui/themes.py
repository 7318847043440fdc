"""twodials' own two themes. Every screen takes its colours from a theme by role: see `widgets/palette.py`."""

from textual.theme import Theme


def _theme(
    name: str, dark: bool, paper: str, panel: str, ink: str, accent: str, warning: str, error: str, good: str
) -> Theme:
    text = {"text-primary": accent, "text-warning": warning, "text-error": error, "text-success": good}
    return Theme(name, accent, None, warning, error, good, None, ink, paper, panel, panel, dark=dark, variables=text)


DARK = _theme("twodials-dark", True, "#14161c", "#222630", "#dde1ea", "#74b2f7", "#ecbd6e", "#f2868b", "#8fd19a")
LIGHT = _theme("twodials-light", False, "#fcfcfa", "#eceef2", "#1f232b", "#1660c2", "#955a00", "#b8262e", "#1d7335")
