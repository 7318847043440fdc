"""Bounds the size at which screens are laid out, so that no widget has to handle a degenerate one."""

_MIN_WIDTH = 20  # leaves a positive width inside every frame and margin; a narrower terminal crops the layout
_MIN_HEIGHT = 1  # more rows than the terminal has would scroll it
# A pseudo-terminal can report 65535x65535, and one frame of that size takes gigabytes.
_MAX_WIDTH = 2000
_MAX_HEIGHT = 1000


def clamp_layout_size(width: int, height: int) -> tuple[int, int]:
    return min(max(width, _MIN_WIDTH), _MAX_WIDTH), min(max(height, _MIN_HEIGHT), _MAX_HEIGHT)
