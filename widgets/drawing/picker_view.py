"""The model picker's state and drawing: a search over every harness, with the slider and the preview below."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

from ...catalog.choice import Choice, RequestedEffort, decide_choice, with_fast
from ...catalog.model_menu import MenuHeading, MenuRow, ModelMenu, UnverifiedId
from ...catalog.models import Model
from ...catalog.preview import Note
from ...catalog.text import one_line
from .frames import CANCEL, MARGIN, KeyHint, KeyPress, RowIndex, boxed, framed, rule, scope_hints
from .list_window import rows_in_view
from .model_rows import column_titles, model_row
from .search_field import SearchField
from .spans import Line, Span, clickable, justify
from .track import SLIDER_ROWS, TITLE, fast_switch, note_lines, slider_lines

_FIXED_LINES = 4 + SLIDER_ROWS  # with two edges, the search line and the rule
_MAX_ROW_WIDTH = 110
_ROWS_FOR_A_NOTE = 8  # of so many rows, one is kept for the notes, so that the list does not jump


class _Viewport:
    """The state that keeps the list steady between draws at one size."""

    def __init__(self) -> None:
        self.top_index = 0  # of the first row of the part that scrolls
        self.note_row_count = 0  # the maximum that the notes have needed since the search changed


class PickerView:
    def __init__(
        self,
        preview: Callable[[Choice], list[Note]],
        title: str = "Model",
        for_chat: bool = True,
        offers_fast: bool = True,
    ) -> None:
        self.on_search: Callable[[], None] = lambda: None
        self.for_chat, self.offers_fast = for_chat, offers_fast
        self.switched_fast: bool | None = None
        self.menu = ModelMenu([], lambda typed: (None, typed))
        self.query = SearchField("Type a name, an id or “sonnet high”", self._query_changed)
        self.enter_is_for_this_chat = False
        self.rows: list[MenuRow] = []
        self._headings: list[int] = []
        self.highlighted = 0
        # By width and height, since a scroll offset or a row count that fits one size is wrong for another.
        self._viewports = defaultdict[tuple[int, int], _Viewport](_Viewport)
        self._viewport = _Viewport()  # of the latest draw
        self.slid_level: RequestedEffort = None
        self._preview, self._title = preview, title
        self._typed_level: RequestedEffort = None
        self._moved_by_user = False

    def open(self, menu: ModelMenu) -> None:
        self.menu = menu
        self.query.text = ""
        self.slid_level = None
        self.switched_fast = None
        self._moved_by_user = False
        self._reset_viewports()
        self._search()

    def update(self, menu: ModelMenu) -> None:
        """A list has arrived or changed. A highlight that the user moved stays on its model."""
        kept = self.row if self._moved_by_user else None
        self.menu = menu
        self._search()
        if kept:
            near = sorted(range(len(self.rows)), key=lambda at: abs(at - self._viewport.top_index))
            self.highlighted = next(
                (at for at in near if _identity(self.rows[at]) == _identity(kept)), self.highlighted
            )

    @property
    def row(self) -> MenuRow | None:
        return self.rows[self.highlighted] if self.highlighted < len(self.rows) else None

    def candidate(self) -> tuple[Model, Choice] | None:
        row, level = self.row, self.slid_level or self._typed_level
        if not isinstance(row, Model):
            return None
        choice = decide_choice(row, level, self.menu.current, None)
        return row, choice if self.switched_fast is None else with_fast(row, choice, self.switched_fast)

    def highlight(self, at: int) -> None:
        self.highlighted, self._moved_by_user = at, True

    def move(self, by: int) -> None:
        to = max(min(self.highlighted + by, len(self.rows) - 1), 0)
        if self.rows and isinstance(self.rows[to], MenuHeading):
            to += 1 if by > 0 or to == 0 else -1
        self.highlight(to)

    def pending_harnesses(self) -> list[str]:
        return [each.title for each in self.menu.listings.values() if not (each.models or each.problem)]

    def _reset_viewports(self) -> None:
        self._viewports.clear()
        self._viewport = _Viewport()

    def _query_changed(self) -> None:
        level_before = self._typed_level
        self._moved_by_user = False
        self._reset_viewports()
        self._search()
        if self._typed_level != level_before:
            self.slid_level = None
        self.on_search()

    def _search(self) -> None:
        self.rows, self._typed_level = self.menu.rows(self.query.text)
        self._headings = [at for at, row in enumerate(self.rows) if type(row) is MenuHeading]
        self.highlighted, current = 1, self.menu.current
        if current and len(self.query.text.split()) == (1 if self._typed_level else 0):  # no model was typed
            model = self.menu.find(current.key)
            self.highlighted = next((at for at, row in enumerate(self.rows) if row is model), 1)

    def draw(self, width: int, height: int) -> list[Line]:
        self._viewport = self._viewports[width, height]
        inner, candidate = width - MARGIN, self.candidate()
        slider, switch, preview, about = [[]] * SLIDER_ROWS, [], [], ""
        if candidate:
            model, choice = candidate
            slider, preview = slider_lines(model, choice.effort, inner), self._preview(choice)
            if keys := self.menu.favourite_keys(model):
                preview = [*preview, Note(keys)]
            switch = fast_switch(model, choice.fast) if self.offers_fast else []
            about = ": ".join(filter(None, (one_line(self.menu.ids_of(model)), model.description)))
        room, status_notes = max(height - _FIXED_LINES, 1), self._status()
        # The list keeps three rows, or one if the warnings need the room.
        needed = len(note_lines([note for note in (*status_notes, *preview) if note.warning], inner))
        spare = max(room - 3, min(needed, room - 1), 0) if self.rows else room
        status = note_lines(status_notes, inner, max(spare - sum(note.warning for note in preview), 0))
        room, spare = room - len(status), spare - len(status)
        notes = note_lines(preview, inner, spare)
        notes = [*notes, [Span(about, "muted")], []][: max(min(room // _ROWS_FOR_A_NOTE, 2, spare), len(notes))]
        # Rows stay allocated to the notes, or the list would jump at each move.
        self._viewport.note_row_count = max(min(self._viewport.note_row_count, spare), len(notes))
        notes += [[]] * (self._viewport.note_row_count - len(notes))
        search = justify(
            self.query.line(min(inner, _MAX_ROW_WIDTH) - 30), [column_titles(inner - 2)], min(inner, _MAX_ROW_WIDTH) - 2
        )
        inside = boxed([search, *status, *self._list_lines(min(inner, _MAX_ROW_WIDTH), room - len(notes))], width)
        return framed(
            self._title,
            [*inside, rule(TITLE, width, right=switch), *boxed(slider + notes, width)],
            self._hints(),
            width,
        )

    def _status(self) -> list[Note]:
        has_matches = self.query.text.strip() and self.rows  # then a harness without models is beside the point
        listings = [each for each in self.menu.listings.values() if each.models or not has_matches]
        status = [Note(each.problem, True) for each in listings if each.problem]
        status += [Note(f"Asking {title} for its models…") for title in self.pending_harnesses()]
        if refusal := self.menu.refusal(self.query.text):
            status.append(Note(refusal, True))
        elif self.query.text.strip() and not self.rows and not self.pending_harnesses():
            own = [self.menu.current.harness] if self.menu.current else []
            examples = " or ".join(f"{harness}:ID" for harness in list(dict.fromkeys([*own, *self.menu.listings]))[:2])
            status.append(Note(f"No model matches. For an id that no list has, type {examples}"))
        return status

    def _list_lines(self, width: int, height: int) -> list[Line]:
        top_index = self._viewport.top_index
        shown, top_index = rows_in_view(self._headings, len(self.rows), self.highlighted, top_index, max(height, 0))
        self._viewport.top_index = top_index
        arrows, lines = self._arrows(shown), list[Line]()
        for at in shown:
            line = clickable(self._row_line(at, width - 2), None if at in self._headings else RowIndex(at))
            arrow = arrows.get(at)
            lines.append(justify(line, [Span(arrow, "accent")], width) if arrow else line)
        return lines + [[]] * (height - len(lines))

    def _arrows(self, shown: list[int]) -> dict[int, str]:
        """Marks the rows that have hidden ones beside them."""
        arrows = {}
        for before, after in pairwise([-1, *shown, len(self.rows)] if shown else []):
            if after > before + 1:
                is_under_heading = before < 0 or (before in self._headings and after in set(shown) - {*self._headings})
                arrows |= {after: "↑"} if is_under_heading else {before: "↓"}
        return arrows

    def _row_line(self, at: int, width: int) -> Line:
        row, highlighted, current = self.rows[at], at == self.highlighted, self.menu.current
        match row:
            case MenuHeading():
                fitting = (text for text in self.menu.limits.get(row.text, ()) if len(row.text + text) + 2 <= width)
                return [Span(row.text, "strong"), Span(f"  {next(fitting, row.count)}".rstrip(), "muted")]
            case UnverifiedId():
                pointer = Span("❯   " if highlighted else "    ", "accent")
                return [pointer, Span(one_line(row.id)), Span("  finding out its levels…", "muted")]
            case Model():
                mark = "✓" if current and current.key == row.key else " "
                if highlighted and (ids := self.menu.ids_of(row)) != row.id:
                    star = "★" if self.menu.tag_of(row).startswith("★") else ""
                    return model_row(row, width, highlighted, mark, one_line(ids), star)
                return model_row(row, width, highlighted, mark, tag=self.menu.tag_of(row))

    def _hints(self) -> list[KeyHint]:
        enter, tab = scope_hints(self.enter_is_for_this_chat)
        hints = [KeyHint("↑↓", "model"), KeyHint("←→", "effort"), enter]
        if self.for_chat:
            candidate = self.candidate()
            starred = candidate and self.menu.is_favourite(candidate[1])
            hints += [tab, KeyHint("^s", "unstar" if starred else "star", KeyPress("ctrl+s"))]
        return [*hints, CANCEL]


def _identity(row: MenuRow) -> object:
    return row.key if isinstance(row, Model) else row
