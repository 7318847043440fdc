"""What the composer's top edge shows of the chat's cost, its context and the plan's tightest limit."""

import time
from collections.abc import Sequence

from ...catalog.conversation import Entry, Receipt, SystemMessage
from ...catalog.limits import figure_text, limit_notes, summaries
from ...catalog.model_menu import ModelMenu
from ...catalog.models import Model
from ...catalog.preview import Note
from ...catalog.text import format_cost, format_tokens
from ...widgets.drawing.spans import Line, Span, width_of
from ..chat.workspace import Workspace

_NEARLY_FULL = 0.8  # of the size at which the chat is compacted


def _cost(entries: Sequence[Entry], receipts: Sequence[Receipt]) -> Span | None:
    """A plus marks an amount that is only the least."""
    if not any(receipt.cost for receipt in receipts):
        return None
    is_least = any(receipt.cost is None or receipt.cost_is_partial or receipt.cost_at_most for receipt in receipts)
    is_least = is_least or any(isinstance(entry, SystemMessage) and entry.has_unknown_cost for entry in entries)
    return Span(f"chat {format_cost(sum(each.cost or 0 for each in receipts))}{'+' if is_least else ''}", "muted")


def _context(receipts: Sequence[Receipt], model: Model) -> Span | None:
    if not (tokens := next((each.context_tokens for each in reversed(receipts) if each.output_tokens), None)):
        return None
    if not model.context:
        return Span(f"context {format_tokens(tokens)}", "muted")
    is_full = tokens >= _NEARLY_FULL * (model.compacts_at or model.context)
    return Span(f"context {max(tokens / model.context, 0.01):.0%} full", "warning" if is_full else "muted")


def meters(workspace: Workspace, width: int) -> Line:
    """Leaves out the least urgent until they fit."""
    entries: Sequence[Entry] = workspace.controller.entries
    receipts = [entry for entry in entries if isinstance(entry, Receipt)]
    model, now = workspace.dials.model, time.time()
    limit = model and workspace.context.limits.plan(model.harness).tightest(model, now)
    used = limit and Span(figure_text(limit, now), "warning" if limit.is_near else "muted")
    parts = [part for part in (_cost(entries, receipts), model and _context(receipts, model), used) if part]
    while True:
        line = [span for part in parts for span in (Span(" · ", "faint"), part)][1:]
        if width_of(line) <= width:
            return line
        del parts[0]


def limit_warnings(workspace: Workspace) -> list[Note]:
    if not (model := workspace.dials.model):
        return []
    context = workspace.context
    return limit_notes(
        context.lists.listing(model.harness).title, context.limits.plan(model.harness), model, time.time()
    )


def limit_summaries(workspace: Workspace) -> dict[str, tuple[str, ...]]:
    """By the title of each harness's group in the picker."""
    context = workspace.context
    return {
        each.title: tuple(summaries(context.limits.plan(each.harness), time.time())) for each in context.lists.all()
    }


def with_limits(menu: ModelMenu, workspace: Workspace) -> ModelMenu:
    plan_of = workspace.context.limits.plan
    menu.limits = limit_summaries(workspace)
    menu.has_room = lambda model: plan_of(model.harness).has_room(model, time.time())
    return menu
