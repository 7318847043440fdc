"""twodials models"""

from argparse import Namespace
from collections.abc import Sequence

from ....catalog.models import Model
from ....catalog.search import SearchIndex
from ....catalog.text import format_tokens
from ..output import print_json, print_notice, print_table
from .common import harness_named, open_context


def run(args: Namespace) -> int:
    context = open_context(args)
    lists, query = context.lists, " ".join(args.query)
    names = [harness_named(context, args.harness)] if args.harness else list(lists.harnesses)
    lists.ensure_blocking(names, force=args.refresh)
    models: list[Model] = []
    for name in names:
        in_use = context.ids_in_use(name)
        if not lists.listing(name).problem:
            lists.ensure_blocking([name], in_use)
        listing = lists.listing(name)
        wanted_ids = (*in_use, query, listing.default_model)
        models += [model for model in listing.models if model.listed or model.id in wanted_ids]
    problems = [problem for name in names if (problem := lists.listing(name).problem)]
    if query:
        models, _ = SearchIndex(models).search(query)
    for problem in problems:
        print_notice(problem)
    show_models(models, args.json, problems)
    if query and not models:
        print_notice(f"No model matches {query!r}")
    return 0 if models else 1


def show_models(models: Sequence[Model], as_json: bool, problems: Sequence[str] = ()) -> None:
    if as_json:
        print_json({"models": [_as_json(model) for model in models], "problems": problems})
    elif models:
        heading = ("harness", "id", "name", "effort (* is Default)", "context", "$ in / out")
        print_table([heading, *map(_as_row, models)])


def _as_row(model: Model) -> list[str]:
    levels = " ".join(f"{level}*" if level == model.default_level else level for level in model.levels)
    context = format_tokens(model.context) if model.context else ""
    return [model.harness, model.id, model.full_name, levels or "-", context, str(model.price or "")]


def _as_json(model: Model) -> dict[str, object]:
    return {
        "harness": model.harness,
        "id": model.id,
        "name": model.name,
        "levels": model.levels,
        "default_level": model.default_level,
        "resolved": model.sent_id,
        "has_fast": bool(model.fast_factors),
        "context": model.context,
        "price": model.price and {"input": model.price.input, "output": model.price.output},
    }
