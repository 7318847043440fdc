"""twodials defaults"""

import asyncio
from argparse import Namespace

from ....catalog.choice import Choice, ChoiceRequest, snap_notice
from ....catalog.errors import TwodialsError, UsageError
from ....catalog.explanation import Explanation
from ....catalog.lookup import split_harness
from ....catalog.models import FAST
from ....harnesses.capabilities import WritesDefaults
from ...services.background import run_async
from ...services.context import Context
from ...services.defaults import apply_plan, explain_plain_start, plan_default
from ...services.explain import shorten_paths
from ...services.file_edits import last_step, undo, write_edits
from ..output import confirm, format_table, print_notice, print_outcome, print_result
from .common import harness_named, open_context, request_from


def run(args: Namespace) -> int:
    context = open_context(args)
    if args.action == "show":
        return _show(context, args)
    if args.action == "set":
        return _set(context, args)
    done = undo(context, last_step(context))
    print_outcome(args.json, {"undone": done}, "\n".join(done))
    return 0


def _show(context: Context, args: Namespace) -> int:
    async def explain(name: str) -> Explanation:
        if name in context.lists.gateways:
            return Explanation.nothing_sent("only twodials starts a gateway")
        try:
            if advice := context.lists.harness(name).install_advice():
                raise TwodialsError(advice)
            return await explain_plain_start(context, name)
        except TwodialsError as problem:
            return Explanation.nothing_sent(str(problem))

    async def explain_all() -> list[Explanation]:
        return await asyncio.gather(*map(explain, context.lists.harnesses))

    result: dict[str, object] = {}
    rows = [("harness", "default for new chats", "its own default", "from")]
    for name, plain in zip(context.lists.harnesses, run_async(explain_all()), strict=True):
        stored = context.settings.defaults.get(name)
        sources = [dial.source.where for dial in (plain.model, plain.effort) if dial.source]
        if plain.fast.sent and plain.fast.source:
            sources.append(plain.fast.source.where)
        result[name] = {
            "twodials": stored and {"model": stored.model or None, "effort": stored.effort} | _fast_key(stored),
            "harness": {
                "model": plain.model.sent,
                "effort": plain.effort.sent,
                "fast": plain.is_fast,
                "tier": plain.fast.sent,
                "sure": plain.sure,
                "sources": sources,
                "problems": plain.problems,
            },
        }
        sends = f"{plain.model.sent} {plain.effort.sent or ''}" if sources else "-"
        remembered = f"{stored.model} {stored.effort or 'default'}" if stored else "-"
        if plain.fast.sent:
            sends += f" {FAST if plain.is_fast else plain.fast.sent}"
        if stored and stored.fast is not None:
            remembered += f" {FAST}" if stored.fast else f" not {FAST}"
        if not plain.sure:
            sends += " (not sure)"
        rows.append((name, remembered, sends, shorten_paths("; ".join(sources or plain.problems), context.folder)))
    print_outcome(args.json, {"defaults": result}, format_table(rows))
    return 0


def _fast_key(stored: Choice) -> dict[str, bool]:
    return {} if stored.fast is None else {"fast": stored.fast}


def _set(context: Context, args: Namespace) -> int:
    harness, request, lists = harness_named(context, args.harness), request_from(args, context), context.lists
    scope = args.scope or ("user" if isinstance(lists.harness(harness), WritesDefaults) else "twodials")
    if request == ChoiceRequest():
        raise UsageError("Give --model, --effort, --fast or --no-fast")
    lists.ensure_blocking([harness], context.ids_in_use(harness))
    listing = lists.listing(harness)
    if request.model and request.model.lower() == "default" and not listing.find("default"):
        model_id = listing.own_default  # what the harness uses once the key is removed
    elif request.model:
        prefix, model_id = split_harness(request.model, lists.names)
        if (prefix or harness) != harness:
            raise UsageError(f"{request.model} is not a model of {harness}")
        model_id = lists.locate_in(harness, request.model)
    else:
        model_id = context.default_model(harness) if scope == "twodials" else listing.default_model
    lists.ensure_blocking([harness], [model_id or ""])
    model = lists.require(harness, model_id or "any model")
    if scope == "twodials":
        choice = context.choose(ChoiceRequest(model.key, request.effort, request.fast))
        dials = model.at(choice.effort, choice.fast)
        message = f"twodials {'would start' if args.dry_run else 'starts'} {listing.title} with {dials}"
        if not args.dry_run:
            write_edits(context, [], choice)
        message = "\n".join(filter(None, [snap_notice(choice), message]))
        return _report(args, {"took": not args.dry_run}, message)
    plan = run_async(plan_default(context, model, request, scope))
    (print_notice if args.json else print_result)(plan.diff or f"{plan.edit.path} needs no change")
    for warning in plan.warnings:
        print_notice(warning)
    result: dict[str, object] = {"path": str(plan.edit.path), "diff": plan.diff, "warnings": plan.warnings}
    if args.dry_run:
        return _report(args, result | {"took": False}, "")
    if plan.diff and not confirm("Write this?", args.yes):
        raise TwodialsError("Nothing was written")
    took, message = run_async(apply_plan(context, plan))
    _report(args, result | {"took": took}, shorten_paths(message, context.folder))
    return 0 if took else 1


def _report(args: Namespace, result: dict[str, object], message: str) -> int:
    print_outcome(args.json, result | {"message": message}, message)
    return 0
