"""twodials gateway"""

from argparse import Namespace

from ....catalog.errors import TwodialsError, UsageError
from ....catalog.gateways import Gateway, GatewayModel, find_listed, parse_levels, parse_window
from ....catalog.lookup import could_be_id, split_harness
from ....catalog.search import SearchIndex
from ....catalog.text import plural
from ....harnesses.gateways.harness import chosen_models, small_window_notice
from ....harnesses.registry import gateway_runners
from ...services.background import run_async
from ...services.context import Context
from ...services.gateway_models import as_model, merge_listing
from ...storage.gateways import checked_gateway, checked_gateway_name
from ...storage.model_levels import save_levels
from ..output import print_json, print_notice, print_outcome, print_table
from .common import open_context
from .models import show_models

_OPTIONAL_LISTING_SECONDS = 5


def run(args: Namespace) -> int:
    context = open_context(args)
    actions = {"list": _list, "add": _add, "remove": _remove, "models": _models, "levels": _levels}
    actions[args.action](context, args)
    return 0


def _list(context: Context, args: Namespace) -> None:
    rows = [
        {"name": gateway.name, "url": gateway.url, "runs_on": gateway.runs_on, "key_env": gateway.key_env}
        | {"models": [model.id for model in chosen_models(gateway)]}
        for gateway in context.gateways.all().values()
    ]
    if args.json:
        print_json({"gateways": rows})
    elif rows:
        cells = [[", ".join(cell) if isinstance(cell, list) else cell or "-" for cell in row.values()] for row in rows]
        print_table([("name", "url", "runs on", "key in", "models"), *cells])
    else:
        print_notice("There are no gateways yet. `twodials gateway add --help` says how to add one")


def _models(context: Context, args: Namespace) -> None:
    from ....harnesses.gateways.fetch import fetch_models

    gateway = context.gateways.named(args.name)
    rows = [as_model(gateway, model) for model in run_async(fetch_models(gateway))]
    show_models(SearchIndex(rows).search(" ".join(args.query))[0], args.json)


def _add(context: Context, args: Namespace) -> None:
    before = context.gateways.all().get(args.name.strip().lower())
    name = checked_gateway_name(args.name, is_new=not before)
    gateway = checked_gateway(name, args.url, args.runs_on, args.key_env, before and before.stored_models)
    ids: list[str] = list(dict.fromkeys(typed.strip() for typed in args.models or ()))
    if invalid := [model_id for model_id in ids if not could_be_id(model_id)]:
        raise UsageError(f"{invalid[0][:80]!r} is not a model id")
    levels = None if args.levels is None else parse_levels(args.levels)
    window = None if args.context is None else parse_window(args.context)
    listed = _listing(gateway, optional=bool(ids))
    known = {model.id: model for model in chosen_models(gateway)}
    by_id = {model.id: model for model in listed}
    ids = ids or list(known) or list(by_id)
    if listed and (unlisted := [model_id for model_id in ids if not find_listed(model_id, by_id)]):
        print_notice(f"{gateway.name} does not list {', '.join(sorted(unlisted))}")
    models = [known.get(model_id) or GatewayModel(model_id) for model_id in ids]
    if args.levels is not None:
        models = [model.with_users_levels(levels) for model in models]
    if args.context is not None:
        models = [model.with_users_context(window) for model in models]
    models = list(merge_listing(models, listed).values())[: len(models)]
    context.gateways.save(gateway, models)
    context.save_now()
    runner = gateway_runners()[gateway.runs_on]
    notices = [notice for model in models if (notice := small_window_notice(model, runner))]
    if notices:
        print_notice(
            notices[0] + (f". The same goes for {plural(len(notices) - 1, 'other model')}" if notices[1:] else "")
        )
    with_levels = sum(bool(model.levels) for model in models)
    summary = f"{gateway.name} offers {plural(len(models), 'model')}, {with_levels:,} with levels"
    print_outcome(args.json, {"name": gateway.name, "models": ids}, summary)


def _listing(gateway: Gateway, optional: bool) -> list[GatewayModel]:
    from ....harnesses.gateways.fetch import FETCH_SECONDS, fetch_models

    try:
        return run_async(fetch_models(gateway, _OPTIONAL_LISTING_SECONDS if optional else FETCH_SECONDS))
    except TwodialsError as problem:
        if not optional:
            raise TwodialsError(f"{problem}. Nothing was saved; with --model, no listing is needed") from None
        print_notice(f"{problem}. Going on without its listing")
        return []


def _levels(context: Context, args: Namespace) -> None:
    lists, levels = context.lists, parse_levels(args.levels)
    harness, model_id = split_harness(args.model, lists.harnesses)
    if not (harness and could_be_id(model_id)):
        raise UsageError(f"Write the model as H:ID, where H is {' or '.join(lists.harnesses)}")
    lists.ensure_blocking([harness], [model_id])
    lists.require(harness, model_id)
    if harness in lists.gateways:
        gateway = context.gateways.named(harness)
        models = [each.with_users_levels(levels) if each.id == model_id else each for each in chosen_models(gateway)]
        if levels is None:
            models = list(merge_listing(models, _listing(gateway, optional=True)).values())[: len(models)]
        context.gateways.save(gateway, models)
    elif lists.listing(harness).custom_provider or levels is None:
        save_levels(context.settings, f"{harness}:{model_id}", levels)
    else:
        raise UsageError(f"{lists.listing(harness).title} has no custom provider here, and knows its models' levels")
    context.save_now()
    context.reload_gateways()
    lists.ensure_blocking([harness], [model_id])
    model = lists.require(harness, model_id)
    result = {"harness": harness, "model": model_id, "levels": list(model.levels)}
    print_outcome(args.json, result, f"{model.key} offers {', '.join(model.levels) or 'no levels'}")


def _remove(context: Context, args: Namespace) -> None:
    name = context.gateways.named(args.name).name
    context.gateways.remove(name)
    context.save_now()
    print_outcome(args.json, {"removed": name}, f"Removed {name}")
