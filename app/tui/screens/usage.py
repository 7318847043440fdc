"""The Usage screen: the plans' limits, what each model and level cost, and what the dials could have saved."""

import asyncio
from datetime import date
from pathlib import Path

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Static, Tab, Tabs

from ....catalog import usage_text
from ....catalog.text import format_tokens
from ....catalog.usage import USUAL_DAYS, Period, Split, UsageFinding, UsageReport, findings_in
from ....catalog.usage_text import ReportRow
from ....widgets.drawing.frames import KeyHint
from ....widgets.drawing.spans import Line, Span, pad, wrap
from ....widgets.text_view import Paragraph
from ...chat.workspace import Workspace
from ...services.background import run_stoppable
from ...services.usage.report import load_models, make_report, read_records
from ..meters import limit_summaries
from .choice import Paragraphs
from .list_screen import ListScreen

_TABS = {"model": "Models", "day": "Days", "folder": "Folders", "chat": "Chats", "agent": "Agents"}
_SPLITS: dict[str, Split] = {"day": "day", "folder": "folder", "chat": "chat", "agent": "agent"}
_FINDINGS = "findings"
_AUDITED, _TO_THE_AUDIT = ("subagent", "skill"), "Enter opens Subagents, where you can check or change its effort"
_PERIODS = {USUAL_DAYS: "7 days", 30: "30 days", None: "all", 1: "today"}
_FIGURE_WIDTHS = (9, 7, 7, 9, 10)
_NARROW, _LEAST_BAR, _DETAIL_ROWS = 70, 4, 4
_LOW = 24  # on a screen with fewer rows, the table needs them more than the limits and the details do


def _figures(figures: tuple[str, ...], width: int) -> str:
    """A narrow screen keeps the requests, the output and the cost."""
    kept = range(len(figures)) if width >= _NARROW else (0, 2, 4)
    return "".join(figures[at].rjust(_FIGURE_WIDTHS[at]) for at in kept)


def _limit_rows(summaries: tuple[str, ...], width: int, in_one_row: bool) -> list[str]:
    """The summaries are of one plan, the fullest first."""
    if in_one_row or len(summaries[0]) <= width:
        return [next((text for text in summaries if len(text) <= width), summaries[-1])]
    return [row for part in summaries[0].split(" · ") for row in wrap(part, width)]


class UsageScreen(ListScreen):
    BINDINGS = [
        Binding("left", "turn(-1)", priority=True),
        Binding("right,tab", "turn(1)", priority=True),
        Binding("p", "next_period"),
        Binding("f", "toggle_folder"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Usage")
        self._workspace, self._days, self._only_here = workspace, next(iter(_PERIODS)), False
        self._has_read, self._report = False, UsageReport(Period.of_days(self._days, date.today()), None, [], None, [])
        self._rows: list[ReportRow] = []
        self._findings: list[UsageFinding] = []
        self._bars: list[str] = []
        self._name_width = 0
        self._shows_findings = False
        # Kept, since a report may arrive as the screen closes, too late for a query.
        self._findings_tab = Tab("Findings", id=_FINDINGS)
        self._tabs = Tabs(*(Tab(title, id=name) for name, title in _TABS.items()), self._findings_tab)
        self._tabs.can_focus = False
        self._summary = Static("Reading the harnesses' records…", markup=False, classes="heading")
        self._limits = Static(markup=False)
        self._column_titles = Static(markup=False, classes="muted")

    def compose_content(self) -> ComposeResult:
        yield from (self._limits, self._summary, self._tabs, self._column_titles, self.menu, self.details)

    def on_mount(self) -> None:
        self.run_worker(self._read_records)
        self.run_worker(self._ask_limits)

    async def _ask_limits(self) -> None:
        await self._workspace.context.limits.ask_all()
        self._show_limits()

    def _show_limits(self) -> None:
        plans = {title: texts for title, texts in limit_summaries(self._workspace).items() if texts}
        column, lines = max(map(len, plans), default=0) + 2, list[str | tuple[str, str]]()
        for title, texts in plans.items():
            rows = _limit_rows(texts, max(self.app.size.width - 4 - column, 20), self.app.size.height < _LOW)
            lines += [(title.ljust(column), "bold"), f"\n{' ' * column}".join(rows), "\n"]
        self._limits.update(Content.assemble(*lines))
        self._limits.display = bool(plans)

    async def _read_records(self) -> None:
        def show_progress(share: float) -> None:
            self._summary.update(f"Reading the harnesses' records… {share:.0%}")

        try:
            in_use = await run_stoppable(lambda report: read_records(self._workspace.context, report), show_progress)
            await load_models(self._workspace.context, in_use)
        except Exception:
            self.close()  # the error becomes a notice on the chat screen, which this one would cover
            raise
        self._has_read = True
        self._show_again()

    def _show_again(self) -> None:
        self.update_hints()
        if self._has_read:
            self.run_worker(self.reload_or_close, group="report", exclusive=True)

    async def reload(self) -> None:
        context, tab, period = self._workspace.context, self._tabs.active, Period.of_days(self._days, date.today())

        def work() -> tuple[UsageReport, list[ReportRow], list[UsageFinding]]:
            report = make_report(context, period, _SPLITS.get(tab), context.folder if self._only_here else None)
            return report, usage_text.report_rows(report, str(Path.home())), findings_in(report.groups)

        self._report, self._rows, self._findings = await asyncio.to_thread(work)
        self._shows_findings = tab == _FINDINGS
        self._summary.update(usage_text.summary_text(self._report))
        self._findings_tab.label = f"Findings ({len(self._findings)})"
        self.on_resize()
        self.menu.set_rows(len(self._findings if self._shows_findings else self._rows))
        if not self.menu.option_count:
            nothing = ["Nothing ran at another level than its chat, with Fast, or after a costly switch."]
            self.details.border_title = ""
            self.details.show([*(nothing if self._shows_findings and self._rows else []), *self._footnotes()])

    def on_resize(self) -> None:
        """The names get the room that they need, and the bars the rest."""
        self._show_limits()
        self.details.styles.max_height = 2 if self.app.size.height < _LOW and not self._shows_findings else None
        width, heading = self.size.width - 6, usage_text.HEADINGS[self._report.split]
        titles = _figures(usage_text.FIGURE_HEADINGS, width)
        room = width - len(titles) - 1
        self._name_width = max(min(max([len(heading), *(len(row.name) for row in self._rows)]), room - _LEAST_BAR), 1)
        self._bars = usage_text.bars_for(self._rows, max(room - self._name_width, 1))
        self._column_titles.update(f"  {pad(heading, self._name_width)}{titles}")
        self._column_titles.display = bool(self._rows) and not self._shows_findings

    def draw_row(self, index: int, width: int) -> Line:
        if self._shows_findings:
            return [Span(usage_text.finding_text(self._findings[index], self._report)[0])]
        row = self._rows[index]
        figures = _figures(row.figures(), self.size.width - 6)
        return [
            Span(pad(row.name_within(self._name_width), self._name_width) + figures),
            Span(f" {self._bars[index]}", "accent"),
        ]

    def describe_row(self, index: int) -> Paragraphs:
        if self._shows_findings:
            what, advice = usage_text.finding_text(self._findings[index], self._report)
            return [what, Paragraph(_TO_THE_AUDIT if self._leads_to_audit(index) else advice, "accent")]
        row, usage = self._rows[index], self._rows[index].usage
        if self._report.split:
            parts = sorted(usage_text.setting_rows(row.groups), key=lambda part: -part.usage.cost.least)
            about = ", ".join(f"{part.name} {usage_text.short_cost(part.usage.cost)}" for part in parts[:_DETAIL_ROWS])
            about += f", and {len(parts) - _DETAIL_ROWS} more" if len(parts) > _DETAIL_ROWS else ""
        else:
            read, written = format_tokens(usage.cache_read), format_tokens(usage.cache_write)
            about = f"Input: {format_tokens(usage.input)} uncached, {read} read from the cache, {written} written to it"
        first = row.groups[0].group
        which = {"chat": f" ({first.harness}, {first.part})", None: f" ({first.harness})"}.get(self._report.split, "")
        return [f"{row.name}{which}: {usage_text.cost_text(usage.cost)}", about, *self._footnotes()]

    def _footnotes(self) -> list[Paragraph]:
        problems = [Paragraph(problem, "warning") for problem in self._report.problems]
        return [Paragraph(usage_text.records_text(self._report), "muted"), *problems]

    def key_hints(self) -> list[KeyHint]:
        where = "this folder" if self._only_here else "all"
        period = KeyHint("p", f"period: {_PERIODS[self._days]}", "p")
        return [KeyHint("←→", "view", "right"), period, KeyHint("f", f"folders: {where}", "f")]

    def on_tabs_tab_activated(self) -> None:
        self._show_again()

    def action_turn(self, by: int) -> None:
        if by > 0:
            self._tabs.action_next_tab()
        else:
            self._tabs.action_previous_tab()

    def action_next_period(self) -> None:
        periods = list(_PERIODS)
        self._days = periods[(periods.index(self._days) + 1) % len(periods)]
        self._show_again()

    def action_toggle_folder(self) -> None:
        self._only_here = not self._only_here
        self._show_again()

    def _leads_to_audit(self, index: int) -> bool:
        return self._findings[index].kind in _AUDITED and self._findings[index].harness in self._report.audited

    def action_open(self) -> None:
        if self._shows_findings and self._leads_to_audit(self.menu.highlighted or 0):
            self.app.call_later(self.app.run_action, "subagents")
