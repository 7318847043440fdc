"""Makes a choice the harness's own default: plans the edit, writes it, and checks that it took effect."""

import asyncio

from msgspec import Struct

from ...catalog.choice import Choice, ChoiceRequest, decide_choice, snap_notice
from ...catalog.edits import FileEdit
from ...catalog.errors import UsageError
from ...catalog.explanation import RANKS, Explanation, Rank, Resolution, Source
from ...catalog.models import FAST, Model
from ...catalog.names import same_model
from ...harnesses.capabilities import HasInterface, WritesDefaults, require
from ...harnesses.contract import Workdir
from .context import Context
from .explain import fast_label
from .file_edits import diff_of, write_edits


class DefaultsPlan(Struct):
    choice: Choice
    model: Model
    requested: ChoiceRequest
    edit: FileEdit
    further_edits: list[FileEdit]
    diff: str
    warnings: list[str]


async def explain_plain_start(context: Context, harness: str, model_id: str | None = None) -> Explanation:
    """Explains the harness as started without twodials. Our trust counts only for one that asks for none itself."""
    writer = require(context.lists.harness(harness), WritesDefaults)
    never_asks = isinstance(writer, HasInterface) and writer.runs_unasked(context.folder)
    return await writer.plain_start(Workdir(context.folder, never_asks and context.lists.workdir.trusted), model_id)


async def plan_default(context: Context, model: Model, request: ChoiceRequest, scope: Rank) -> DefaultsPlan:
    """Works out the edit, its diff and any warnings. A dial that the request does not name is left as it is."""
    harness = require(context.lists.harness(model.harness), WritesDefaults)
    if scope not in harness.scopes:
        others = " or ".join(f"--scope {name}" for name in harness.scopes)
        raise UsageError(f"{harness.title} has no {scope} file. Use {others}")
    choice = decide_choice(model, request.effort, None, context.settings.defaults.get(model.harness), request.fast)
    effort = request.effort and (choice.effort or "default")
    model_id = "default" if (request.model or "").lower() == "default" else model.id
    requested = ChoiceRequest(request.model and model_id, effort, request.fast)
    edit = harness.defaults_edit(context.folder, scope, model, requested)
    further = await asyncio.to_thread(harness.further_edits, scope, model, requested)
    diff = await asyncio.to_thread(lambda: "\n".join(filter(None, map(diff_of, (edit, *further)))))
    current = await explain_plain_start(context, model.harness, model.id)
    warnings = [text for text in (request.effort and snap_notice(choice), edit.caveat) if text]

    def beats_the_edit(source: Source) -> bool:
        is_edited = any(source.path == str(each.path) for each in further) or source in edit.beats
        return RANKS.index(source.rank) < RANKS.index(scope) and not is_edited

    for dial, wanted in ((current.model, requested.model), (current.effort, effort)):
        sources = (source for source in dial.active_sources if source.kind != "flag")
        stronger = [source for source in sources if beats_the_edit(source)]
        if wanted and stronger and stronger[0].value != wanted:
            warnings.append(f"{stronger[0]} will still override it here")
    if request.fast and not model.fast_factors:
        warnings.append(f"{model.name} has no {FAST}")
    elif request.fast not in (None, current.is_fast) and (source := current.fast.source) and beats_the_edit(source):
        warnings.append(f"{source} will still override it here")
    warnings += filter(None, [current.ignored_files.get(str(edit.path))])
    return DefaultsPlan(choice, model, requested, edit, further, diff, warnings)


async def apply_plan(context: Context, plan: DefaultsPlan) -> tuple[bool, str]:
    """Writes the plan. Returns whether it took effect, and a message on what a plain start now sends."""
    await asyncio.to_thread(write_edits, context, [plan.edit, *plan.further_edits], plan.choice)
    now, title = await explain_plain_start(context, plan.model.harness), context.lists.listing(plan.model.harness).title
    if not now.model.source:
        return False, f"Written, but {title} would not start: {' '.join(now.problems)}"

    sends = f"a plain start of {title} here sends {now.model.sent} with effort {now.effort.sent or 'none'}"
    if now.fast.sent or plan.requested.fast is not None:
        sends += f", and {FAST} is {fast_label(now)}"
    doubts = "".join(f". Not sure: {doubt}" for doubt in now.doubts)
    if missed := _missed_dial(plan, now):
        reasons = "; ".join([str(missed.source), *missed.steps])
        return False, f"Written, but it did not take: {sends}, because of {reasons}{doubts}"
    return True, f"Written, and as far as twodials can tell {sends}{doubts}" if doubts else f"Done: {sends}"


def _missed_dial(plan: DefaultsPlan, now: Explanation) -> Resolution | None:
    """Returns the first dial whose read-back is not what was requested."""

    def is_unset(dial: Resolution) -> bool:
        return dial.source is not None and RANKS.index(dial.source.rank) > RANKS.index(plan.edit.rank)

    requested = plan.requested
    is_that_model = any(same_model(str(name), plan.model.sent_id) for name in (now.model.sent, *now.model.renamed))
    if not (is_that_model or (requested.model == "default" and is_unset(now.model))):
        return now.model
    if requested.effort == "default":
        effort_took = is_unset(now.effort)
    elif requested.effort == "ultra":  # never on the wire itself
        effort_took = now.effort.source is not None and now.effort.source.value == "ultra"
    else:
        effort_took = plan.model.sent_as(requested.effort) in (None, now.effort.sent)
    if not effort_took:
        return now.effort
    return None if requested.fast in (None, now.is_fast) else now.fast
