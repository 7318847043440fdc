"""Draws the bars around the transcript: the tabs above, and the notices, the dials and the key hints below."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from ...catalog.models import FAST
from ...catalog.preview import Note
from ...catalog.text import one_line
from .draft import composer_rows
from .frames import KeyHint, hint_spans
from .spans import Line, Span, clip, justify, width_of
from .track import TITLE, gauge, note_lines

ASKS, WORKS = "needs you", "working"  # what a tab that is not in front says of its chat
_TAB_WIDTH = 24
_OTHER_ROWS = 4  # the tabs, the dials, the key hints and one row of the transcript


class ChatTab(NamedTuple):
    id: str
    title: str
    mark: str = ""
    harness: str = ""


class ChatTabs(NamedTuple):
    """The tabs near the active one, and how many more there are on each side."""

    near: Sequence[ChatTab]
    active: int
    before: int
    after: int
    folder: str
    demo: bool


class Notices(NamedTuple):
    notes: Sequence[Note]
    screen_height: int


class Dials(NamedTuple):
    model: str
    effort: str
    level: str | None
    harness: str
    alias: str = ""  # shown when other models have the same name
    fast: bool = False
    shorter_names: tuple[str, ...] = ()  # for `model`, each tried before any is cut


def tab_bar(tabs: ChatTabs, width: int) -> list[Line]:
    folder, active = one_line(tabs.folder), tabs.active
    folder = folder if len(folder) <= width // 4 else "…" + folder[-(width // 4) :]
    right = [Span(" DEMO ", "chosen") if tabs.demo else Span(f" {folder} ", "muted")]
    first, end = active, active + 1
    while True:
        wider = [(a, b) for a, b in ((first, end + 1), (first - 1, end)) if a >= 0 and b <= len(tabs.near)]
        wider.sort(key=lambda span: max(active - span[0], span[1] - 1 - active))
        fitting = [span for span in wider if width_of([*_tab_spans(tabs, *span), *right]) <= width]
        if not fitting:
            return [justify(_tab_spans(tabs, first, end), right, width)]
        first, end = fitting[0]


def _hidden_tabs(count: str, hidden: Sequence[ChatTab], action: str) -> Span:
    if any(tab.mark == ASKS for tab in hidden):
        return Span(f" {count} [{ASKS}] ", "warning", action)
    return Span(count and f" {count} ", "muted", action)


def _tab_spans(tabs: ChatTabs, first: int, end: int) -> Line:
    before, after = tabs.before + first, tabs.after + len(tabs.near) - end
    line = [_hidden_tabs(f"‹{before}" if before else "", tabs.near[:first], "switch_chat(-1)")]
    for at, tab in enumerate(tabs.near[first:end], first):
        title, about = f" {clip(one_line(tab.title, 100), _TAB_WIDTH)} ", clip(one_line(tab.harness), 12)
        about = " · ".join(filter(None, [about, "" if at == tabs.active else tab.mark]))
        about = f"[{about}] " if about else ""
        if at == tabs.active:
            line += [Span(title + about, "chosen", tab), Span("× ", "chosen", "app.close_chat")]
        else:
            line += [Span(title, "text", tab), Span(about, "warning" if tab.mark == ASKS else "muted", tab)]
        line.append(Span("│", "faint"))
    return [
        *line,
        _hidden_tabs(f"{after}›" if after else "", tabs.near[end:], "switch_chat(1)"),
        Span(" + ", "accent", "new_chat"),
    ]


def notice_bar(notices: Notices, width: int) -> list[Line]:
    """Takes all the rows that the bars and the tallest composer leave."""
    rows = max(notices.screen_height - composer_rows(notices.screen_height) - _OTHER_ROWS, 1)
    return [[Span("  "), *line] for line in note_lines(notices.notes, width - 4, rows)]


def dials_bar(dials: Dials, width: int) -> list[Line]:
    """The composer's bottom edge."""
    level, harness, alias = one_line(dials.effort, 200), one_line(dials.harness, 200), one_line(dials.alias, 200)
    # The model, the effort and Fast always show. The other parts are dropped, least useful first, until they fit.
    alias = f" {alias}".rstrip()
    layouts = (
        (gauge(dials.level), alias, harness, TITLE),
        ("", alias, harness, TITLE),
        ("", "", harness, TITLE),
        ("", "", "", TITLE),
        ("", "", "", "Effort"),
    )
    names = [one_line(name, 200) for name in (dials.model, *dials.shorter_names)]
    line: Line = []
    for name, (bars, which, where, title) in product(names, layouts):
        effort = [Span(f" {title}: ", "muted", "slide"), Span(f"{level} {bars}".rstrip() + " ", "accent", "slide")]
        effort = [Span(f"{which} ▾ ", "muted", "pick"), Span("─", "frame"), *(effort if level else [])]
        if dials.fast:
            effort += [Span("─", "frame"), Span(f" {FAST} ", "warning", "toggle_fast")]
        right = [Span(f" {where} " if where else "", "muted", "pick"), Span("─╯", "frame")]
        room = width - 4 - width_of([*effort, *right])
        left = [Span("╰─ ", "frame"), Span(clip(name, room), "strong", "pick"), *effort]
        line = justify(left, right, width, "─", "frame")
        if width_of([Span(name)]) <= room:
            break
    return [line]


def key_bar(hints: Sequence[KeyHint], width: int) -> list[Line]:
    return [[Span(" "), *hint_spans(hints, width - 2)]]


def centred(lines: Sequence[Line], height: int) -> list[Line]:
    """Centres the lines vertically in exactly that height."""
    above = max((height - len(lines)) // 2, 0)
    return [*[[]] * above, *lines, *[[]] * height][:height]
