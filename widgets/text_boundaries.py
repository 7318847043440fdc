"""Finds the positions to which readline's keys move or delete."""

import unicodedata
from collections.abc import Callable
from typing import Literal

Boundary = Literal["line_start", "line_end", "word_start", "word_end", "previous_whitespace"]

# Code points to segment on each side of an index, so that the cost is independent of the line's length.
# The value is even, so that a longer run of flags keeps its pairs of regional indicators.
_GRAPHEME_CONTEXT_LENGTH = 256


def find_grapheme_start(text: str, index: int) -> int:
    """Returns the last grapheme cluster boundary in `text` before `index`, or 0 if there is none."""
    return max((boundary for boundary in _find_grapheme_boundaries(text, index) if boundary < index), default=0)


def find_grapheme_end(text: str, index: int) -> int:
    """Returns the first grapheme cluster boundary in `text` after `index`, or `index` if there is none."""
    return min((boundary for boundary in _find_grapheme_boundaries(text, index) if boundary > index), default=index)


def align_to_grapheme(text: str, index: int, *, forward: bool = False) -> int:
    """Moves an `index` inside a grapheme cluster to the cluster's start, or with `forward` to its end."""
    if index in _find_grapheme_boundaries(text, index):
        return index
    if forward:
        return find_grapheme_end(text, index)
    return find_grapheme_start(text, index)


def _find_grapheme_boundaries(text: str, index: int) -> list[int]:
    """Returns the cluster boundaries within `_GRAPHEME_CONTEXT_LENGTH` code points of `index`."""
    start = max(index - _GRAPHEME_CONTEXT_LENGTH, 0)
    end = index + _GRAPHEME_CONTEXT_LENGTH
    clusters = unicodedata.iter_graphemes(text, start, end)
    # Pyright's stub declares `str` items, but they are segments with `start` and `end`.
    return [start, *(cluster.end for cluster in clusters)]  # pyright: ignore[reportAttributeAccessIssue]


def find_boundary(text: str, index: int, boundary: Boundary) -> int:
    """Returns the index in `text` of the nearest `boundary`, searching from the cursor at `index`."""
    match boundary:
        case "line_start":
            return _skip_backward(text, index, lambda character: character not in "\r\n")
        case "line_end":
            return _skip_forward(text, index, lambda character: character not in "\r\n")
        case "word_start":
            index = _skip_backward(text, index, lambda character: not _is_word_character(character))
            return _skip_backward(text, index, _is_word_character)
        case "word_end":
            index = _skip_forward(text, index, lambda character: not _is_word_character(character))
            return _skip_forward(text, index, _is_word_character)
        case "previous_whitespace":
            index = _skip_backward(text, index, str.isspace)
            return _skip_backward(text, index, lambda character: not character.isspace())


def _is_word_character(character: str) -> bool:
    """Letters, numbers and combining marks, such as Devanagari's vowel signs."""
    return unicodedata.category(character)[0] in "LNM"


def _skip_backward(text: str, index: int, predicate: Callable[[str], bool]) -> int:
    while index > 0 and predicate(text[index - 1]):
        index -= 1
    return index


def _skip_forward(text: str, index: int, predicate: Callable[[str], bool]) -> int:
    while index < len(text) and predicate(text[index]):
        index += 1
    return index
