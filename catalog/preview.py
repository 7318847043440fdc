"""Notes that tell the user what switching the model or the effort will do, before the switch is made."""

from msgspec import Struct

from .choice import Choice, snap_notice
from .levels import label
from .models import FAST, FLEX, Listing, Model, Tokens
from .names import same_model
from .requests import ModelRequest, cost_range
from .text import format_cost_range, format_tokens


class LastTurn(Struct, frozen=True):
    """The model, level and size of a chat at its last request."""

    model: Model
    level: str | None
    tokens: int | None  # None when no turn of ours has counted them
    exact: bool = True  # False after turns in the harness's own interface
    fast: bool = False
    long_cache: bool = False  # its requests ask for the cache that lasts an hour, which costs more to write


class Note(Struct, frozen=True):
    text: str
    warning: bool = False


def choice_notes(listing: Listing, model: Model, after: Choice, before: Choice | None = None) -> list[Note]:
    """Returns notes for when the effort is not the one picked, or what is sent differs from the label."""
    notes = [Note(snap, bool(after.picked))] if (snap := snap_notice(after, before)) else []
    level = model.level_in_force(after.effort)
    if level == "ultra" and model.ultra_sends:
        notes.append(Note(f"Ultra is sent as {model.ultra_sends}, and the model may delegate to subagents"))
    if level and model.levels and level not in model.levels:
        notes.append(Note(f"{listing.title}'s settings send {label(level)}, which this model does not list", True))
    if not level and model.inherited_level:
        notes.append(Note(inherited_notice(model), True))
    notes += _fast_notes(listing, model, after, before)
    if model.plan_model and listing.starts_in_plan_mode:
        notes.append(Note(f"Chats start in plan mode here, which uses {model.plan_model}", True))
        if model.plan_default_is_unknown and not after.effort:
            notes.append(Note("Not sure: in plan mode, Default may come to another level. Pick a level to be sure"))
    if after.effort and listing.effort_variable:
        notes.append(Note(f"{label(after.effort)} overrides {listing.effort_variable} for this chat", True))
    return notes + [Note(f"Not sure: {doubt}") for doubt in listing.doubts]


def _fast_notes(listing: Listing, model: Model, after: Choice, before: Choice | None) -> list[Note]:
    if before and (before.key, before.fast) == (after.key, after.fast):
        return []
    if not model.fast_in_force(after.fast):
        if after.fast is None and model.fast_by_default:
            return [Note(f"{FAST} is on in {listing.title}'s own settings, but is not available for this model")]
        flex = [Note(f"{listing.title}'s settings use the slower flex tier")] if model.usual_tier == FLEX else []
        return [Note(f"{FAST} is not available for this model", True), *flex] if after.fast else flex
    factor = " to ".join(dict.fromkeys(f"{factor:g}" for factor in model.fast_factors))
    caveat = [Note(listing.fast_caveat)] if listing.fast_caveat else []
    origin = f", from {listing.title}'s own settings" if after.fast is None else ""
    return [Note(f"{FAST} is on{origin}: quicker answers at {factor}× the price", True), *caveat]


def inherited_notice(model: Model) -> str:
    return f"The harness's own interface cannot clear its configured effort, and sends {label(model.inherited_level)}"


def switch_notes(
    listing: Listing,
    model: Model,
    after: Choice,
    current: tuple[Model, Choice] | None = None,
    history: LastTurn | None = None,
    planning: bool = False,
) -> list[Note]:
    """Returns notes on all that changes in going from the current choice to `after`, the most important first."""
    old_model, before = current or (None, None)
    notes = choice_notes(listing, model, after, before)
    level = model.level_in_force(after.effort)
    if model.window_warning:
        notes.append(Note(model.window_warning, True))
    answering = listing.planner_for(model) if planning else model
    if planning and model.plan_model and not listing.starts_in_plan_mode:
        notes.append(Note(f"This chat is in plan mode, which uses {model.plan_model}", True))
    if history:
        notes += _history_notes(listing, answering, after, history)
    if old_model and before:
        old_answering = listing.planner_for(old_model) if planning else old_model
        changes = [_effort_change(old_model, before, model, after), _price_ratio(old_answering, answering)]
        if changes[1] and (old_model.fast_in_force(before.fast) or model.fast_in_force(after.fast)):
            changes[1] += f", apart from {FAST}"
        notes += [Note(change) for change in changes if change]
    if model.plan_model and not (planning or listing.starts_in_plan_mode):
        notes.append(Note(f"Plan mode uses {model.plan_model}"))
    if model.plan_level and model.plan_level != level:
        notes.append(Note(f"Plan mode in {listing.title}'s own interface uses {label(model.plan_level)}"))
    return notes


def _effort_change(old_model: Model, before: Choice, model: Model, after: Choice) -> str | None:
    if snap_notice(after, before) or old_model.level_in_force(before.effort) == model.level_in_force(after.effort):
        return None
    return f"Effort: {old_model.effort_label(before.effort)} → {model.effort_label(after.effort)}"


def _price_ratio(old: Model, new: Model) -> str | None:
    if not (old.price and new.price and old.price.input and old.price.output):
        return None
    input_ratio = f"{round(new.price.input / old.price.input, 2):g}×"
    output_ratio = f"{round(new.price.output / old.price.output, 2):g}×"
    if input_ratio == output_ratio:
        return None if input_ratio == "1×" else f"{input_ratio} the price of {old.name}"
    return f"{input_ratio} the input price and {output_ratio} the output price of {old.name}"


def _history_notes(listing: Listing, model: Model, after: Choice, history: LastTurn) -> list[Note]:
    level, fast = model.level_in_force(after.effort), model.fast_in_force(after.fast)
    switched = not same_model(model.sent_id, history.model.sent_id) or model.provider != history.model.provider
    formats = {model.history_format, history.model.history_format}
    tokens = history.tokens
    notes: list[Note] = []
    if tokens and model.context and tokens > model.context:
        outcome = "so it will be compacted" if model.compacts_at else "so the request may fail"
        notes.append(Note(f"This chat will not fit in {format_tokens(model.context)} tokens, {outcome}", True))
    elif tokens and model.compacts_at and tokens > model.compacts_at:
        limit = format_tokens(model.compacts_at)
        notes.append(Note(f"This chat will be compacted: this model does so at {limit} tokens", True))
    elif len(formats - {None}) == 2:
        notes.append(Note(f"This chat will be compacted first, in an extra request to {history.model.name}", True))
    elif switched and (model.context or 0) < (history.model.context or 0) and not (model.context and history.exact):
        notes.append(Note(f"This chat may not fit this model, and {listing.title} may compact it"))
    if not switched and fast == history.fast and (level == history.level or model.effort_keeps_cache):
        return notes
    if not tokens:
        return [*notes, Note("The switch may read this chat again uncached")]
    size = f"This chat is {'' if history.exact else 'at least '}{format_tokens(tokens)} tokens."
    # A compacted chat is shorter, and providers differ on whether a new level voids the cache.
    verb = "reads" if switched and not any(note.warning for note in notes) else "may read"
    written = Tokens(cache_write=tokens, long_cache_write=tokens if history.long_cache else 0)
    amounts = cost_range(ModelRequest("", model.sent_id, level, written, fast), [model])
    cost = f": about {format_cost_range(*amounts)} at API prices" if amounts else ""
    return [*notes, Note(f"{size} The switch {verb} them again uncached{cost}", switched)]
