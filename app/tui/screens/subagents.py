"""The Subagents screen: what each subagent would run at, what is wrong with it, and the repairs."""

import asyncio
from collections.abc import Iterable

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from ....catalog.choice import snap_choice
from ....catalog.edits import FileEdit, KeyChange
from ....catalog.errors import TwodialsError
from ....catalog.levels import as_level
from ....catalog.lookup import find_model
from ....catalog.text import one_line, plural
from ....harnesses.capabilities import HasSubagents
from ....widgets.drawing.spans import Line, Span, pad
from ....widgets.text_view import Paragraph, diff_paragraphs
from ...chat.workspace import Workspace
from ...services.context import Context
from ...services.explain import shorten_paths
from ...services.file_edits import last_step, undo
from ...services.subagent_audit import Audit, AuditRow, audit, choice_edit, origin_of, row_cells
from ...services.subagent_repair import RepairPlan, plan_edit, plan_repairs, withhold_faulty_repairs, write_repairs
from .choice import Paragraphs, confirm, show_message
from .list_screen import ListScreen
from .picker import PickerScreen


def _columns(cells: Iterable[str], width: int) -> str:
    name = min((width - 26) * 3 // 8, 40)
    sizes = name, min(width - 26 - name, 50), 18, 8
    return " ".join(pad(one_line(cell), size - 1) for cell, size in zip(cells, sizes, strict=True))


class SubagentsScreen(ListScreen):
    BINDINGS = [
        Binding("enter", "open", "model, effort"),
        Binding("f", "repair_all", "repair all"),
        Binding("i", "inherit", "follow the chat"),
        Binding("u", "undo", "undo"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Subagents")
        self._workspace, self._audit = workspace, Audit()
        self._totals = Static("Reading the subagents…", markup=False, classes="heading")
        self._column_titles = Static(markup=False, classes="muted")

    def compose_content(self) -> ComposeResult:
        yield from (self._totals, self._column_titles, self.menu, self.details)

    def on_mount(self) -> None:
        self.run_worker(self.reload_or_close)

    def on_resize(self) -> None:
        titles = ("name", "model (from)", "effort (from)", "follows")
        self._column_titles.update("    " + _columns(titles, self.size.width - 8))

    async def _run_audit(self) -> Audit:
        workspace = self._workspace
        return await audit(workspace.context, chat=workspace.dials.setup() if workspace.dials.model else None)

    async def reload(self) -> None:
        workspace = self._workspace
        result = await self._run_audit()
        await withhold_faulty_repairs(workspace.context, result)
        self._audit = result
        self._totals.update(self._audit.totals)
        self.menu.set_rows(len(self._audit.rows), self.menu.highlighted or 0)
        self.update_hints()
        if not self._audit.rows:
            harnesses = workspace.context.lists.harnesses.values()
            folders = dict.fromkeys(each.subagents_folder for each in harnesses if isinstance(each, HasSubagents))
            self.details.show(
                [f"No subagent applies here. They live in {' and '.join(folders)}", *self._audit.unjudged]
            )

    def draw_row(self, index: int, width: int) -> Line:
        row = self._audit.rows[index]
        cells = _columns(row_cells(row).values(), width - 2)
        is_own = row.agent.is_users_own
        mark = Span("! " if row.findings else "  ", "warning" if is_own else "muted")
        return [mark, Span(cells, "text" if row.run and is_own else "muted")]

    def describe_row(self, index: int) -> Paragraphs:
        row = self._audit.rows[index]
        return [
            Paragraph(", ".join(filter(None, [self._shorten(row.agent.path or ""), origin_of(row.agent)])), "muted"),
            *(Paragraph(f"line {each.line}: {each.message}. {each.fix}", "warning") for each in row.findings),
            *(Paragraph(self._shorten(doubt), "warning") for doubt in row.doubts),
            *(Paragraph(self._shorten(notice), "warning") for notice in row.withheld_repair_notices),
            *(Paragraph(line, "muted") for line in self._audit.unjudged),
        ]

    def _shorten(self, text: str) -> str:
        return shorten_paths(text, self._workspace.context.folder)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        rows = self._audit.rows
        return any(row.agent.is_users_own for row in rows) or action not in ("open", "repair_all", "inherit", "undo")

    def action_open(self) -> None:
        row, lists = self._audit.rows[self.menu.highlighted or 0], self._workspace.context.lists

        async def pick() -> None:
            row.require_editable()
            agent, listing = row.agent, lists.listing(row.agent.harness)
            model = find_model(agent.model or "", [listing]) or listing.find(listing.default_model)
            current = model and snap_choice(model, as_level((agent.effort or "").lower()))
            picker = PickerScreen(f"Subagent {one_line(agent.name, 40)}", lists, current, agent.harness, max_notes=1)
            if choice := await picker.ask(self.app):
                await self._edit(row, choice_edit(row, lists.require(choice.harness, choice.model), choice.effort))

        self.run_edit(pick)

    def action_repair_all(self) -> None:
        self.run_edit(self._repair_all)

    def action_inherit(self) -> None:
        row = self._audit.rows[self.menu.highlighted or 0]
        removals = [KeyChange(("model",)), KeyChange((row.file_format.effort_key,))]
        self.run_edit(lambda: self._edit(row, row.edit(*removals)))

    def action_undo(self) -> None:
        self.run_edit(self._undo)

    async def _undo(self) -> None:
        context = self._workspace.context
        step = await asyncio.to_thread(last_step, context, subagents_only=True)
        files = [self._shorten(path) for path in step.paths]
        if await confirm(self.app, f"Undo the last change to {plural(len(files), 'subagent')}?", files, "Undo it"):
            done = await asyncio.to_thread(undo, context, step)
            await show_message(self.app, "Undone", [self._shorten(line) for line in done])

    async def _repair_all(self) -> None:
        context = self._require_real_context()
        plan = await plan_repairs(context, await self._run_audit())  # the files may have changed since `reload`
        await self._write(plan)

    async def _edit(self, row: AuditRow, edit: FileEdit) -> None:
        await self._write(await plan_edit(self._require_real_context(), row, edit))

    def _require_real_context(self) -> Context:
        if self._workspace.context.demo:
            raise TwodialsError("The demo's subagents are made up, so there is no file to change")
        return self._workspace.context

    async def _write(self, plan: RepairPlan) -> None:
        warnings = [self._shorten(line) for line in (*plan.notices, *plan.errors, *plan.withheld)]
        body = [Paragraph(warning, "warning") for warning in warnings]
        if not plan.repairs:
            await show_message(self.app, self.ERROR_TITLE, body or ["There is nothing to change"])
            return
        body += diff_paragraphs(self._shorten(plan.diff))
        if await confirm(self.app, f"Change {plural(len(plan.repairs), 'file')}?", body, "Write"):
            await asyncio.to_thread(write_repairs, self._workspace.context, plan)
