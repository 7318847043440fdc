"""Chooses the rows of a grouped list that are in view, so that no group is out of sight."""

from collections.abc import Sequence

_MOST_PINNED_ROWS = 4  # of each group, with its heading


def rows_in_view(headings: Sequence[int], count: int, highlighted: int, top: int, height: int) -> tuple[list[int], int]:
    """Returns the rows' indexes, and the next call's `top`: the first row of the part that scrolls.

    `headings` are the indexes at which the groups begin. Around that part, each group keeps its first rows.
    """
    each = min(height // max(len(headings), 1), _MOST_PINNED_ROWS)
    groups = list(zip(headings, [*headings[1:], count], strict=False))
    if each < 2:  # there is room only for the highlighted row's heading, and the nearest others
        groups.sort(key=lambda group: max(group[0] - highlighted, highlighted + 1 - group[1], 0))
        each, groups = 1, groups[: max(height - 2, 1) if height > 1 else 0]

    def shown_from(first: int) -> set[int]:
        kept = (range(start, start + 1 if start < first < end else min(start + each, end)) for start, end in groups)
        shown = {at for rows in kept for at in rows}
        for at in range(first, count):
            if len(shown) >= height:
                break
            shown.add(at)
        return shown

    top = min(top, count)
    if highlighted not in shown_from(top):
        top = min(max(top, highlighted - height), highlighted)
        while top < highlighted and highlighted not in shown_from(top):
            top += 1
    while top and len(shown_from(top)) < min(height, count):
        top = top - 1 if highlighted in shown_from(top - 1) else min(top - 1, highlighted)
    return sorted(shown_from(top)), top
