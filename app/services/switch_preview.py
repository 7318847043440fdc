"""The preview of a switch, for the picker and for `twodials preview` alike."""

import time
from collections.abc import Sequence

from ...catalog.choice import Choice
from ...catalog.conversation import Entry, Handoff, Receipt
from ...catalog.limits import limit_notes
from ...catalog.models import Model
from ...catalog.modes import mode_for
from ...catalog.names import display_name, same_model
from ...catalog.preview import LastTurn, Note, switch_notes
from ...catalog.receipts import Shown
from .context import Context


def last_turn_of(context: Context, harness: str, entries: Sequence[Entry]) -> LastTurn | None:
    """Returns the model, level and context size of a chat's last turn, or None if a switch would lose nothing."""
    turns = (entry for entry in reversed(entries) if isinstance(entry, Receipt | Handoff))
    last = next(turns, None)
    if not last or (isinstance(last, Receipt) and last.output_tokens and not last.context_tokens):
        return None  # after a compaction, its size is unknown and nothing of it is cached
    counted = last if isinstance(last, Receipt) and last.context_tokens else None
    counted = counted or next((turn for turn in turns if isinstance(turn, Receipt) and turn.context_tokens), None)
    model = context.lists.listing(harness).find(last.model) or Model(harness, last.model, display_name(last.model))
    if isinstance(last, Receipt) and not Shown(model, None).expects(last.asked):  # an upgrade has moved the alias
        model = Model(harness, last.model, last.name, resolved=last.asked, context=model.context)
    elif isinstance(last, Receipt) and model.plan_id and same_model(last.asked, model.plan_id):
        model = context.lists.listing(harness).planner_for(model)
    fast, long_cache = (counted.fast, counted.long_cache) if counted else (False, False)
    return LastTurn(model, last.effort, counted and counted.context_tokens, counted is last, fast, long_cache)


def preview(
    context: Context,
    after: Choice,
    before: Choice | None,
    entries: Sequence[Entry],
    fixed: bool = False,
    mode_id: str = "",
) -> list[Note]:
    """Returns the notes on what a switch would do. `fixed` means that the chat can no longer change harness."""
    lists = context.lists
    listing, model = lists.listing(after.harness), lists.require(after.harness, after.model)
    old_model = lists.model(before)
    leaving = before is not None and before.harness != after.harness
    previous = (old_model, before) if old_model and before else None
    history = None if leaving else last_turn_of(context, after.harness, entries)
    mode = mode_for(listing.modes, "" if leaving else mode_id)
    notes = switch_notes(listing, model, after, previous, history, planning=bool(mode and mode.plans))
    notes[:0] = limit_notes(listing.title, context.limits.plan(after.harness), model, time.time())
    if subagent_impact := context.subagent_impact.get(after.harness):
        notes += subagent_impact.note(listing, model, after, before)
    if leaving and fixed:
        from ...catalog.carry_over import carry, carry_notes

        carried = carry(entries, model)
        offer = "can carry this one over" if carried.exchanges else "takes your draft"
        notes[:0] = [Note(f"{listing.title} needs a new chat, which {offer}", True)]
        notes += carry_notes(carried, model, after, listing) if carried.exchanges else []
    return notes
