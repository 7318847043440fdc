"""Answers the questions that the usage index is kept for: the report of a period, and the slider's medians."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from ....catalog.level_stats import LevelStats, stats_by_level
from ....catalog.models import Model, Tokens
from ....catalog.names import same_model
from ....catalog.requests import ModelRequest
from ....catalog.text import plural
from ....catalog.usage import Period, Split, UsageReport, price_group, usage_by
from ....harnesses.capabilities import Explains, HasSubagents
from ...storage.usage_index import UsageIndex
from ..context import Context
from .indexing import OnProgress, update_index, usage_harnesses, with_index

TITLED_CHATS = 100
ModelsInUse = list[tuple[str, str, bool]]  # a harness, an id on the wire, and whether it ran with Fast


def _stand_ins(in_use: ModelsInUse, harness: str) -> list[ModelRequest]:
    return [ModelRequest("", model, None, Tokens(1)) for name, model, _ in in_use if name == harness and model]


def lacks_models(context: Context, in_use: ModelsInUse) -> bool:
    """Returns whether `load_models` has anything to ask. A command is spared loading asyncio if not."""
    names = {harness for harness, _, _ in in_use}
    return bool(_lists_needed(context, in_use)) or any(
        context.lists.lacks_prices(name, _stand_ins(in_use, name)) for name in names
    )


def _lists_needed(context: Context, in_use: ModelsInUse) -> list[str]:
    """An old list will do. Only a list has a model's own level, and what Fast multiplies its price by."""
    return [
        harness.name
        for harness in usage_harnesses(context)
        if any(name == harness.name and (fast or harness.records_settings) for name, _, fast in in_use)
        and not (context.lists.listing(harness.name).models or context.lists.is_current(harness.name))
    ]


async def load_models(context: Context, in_use: ModelsInUse) -> None:
    import asyncio

    lists = context.lists
    prices = (lists.models_for(name, _stand_ins(in_use, name)) for name in {harness for harness, _, _ in in_use})
    await asyncio.gather(*map(lists.ensure, _lists_needed(context, in_use)), *prices)


def read_records(context: Context, on_progress: OnProgress) -> ModelsInUse:
    """Updates the index, and returns the models that `load_models` should cover. It blocks."""

    def read(index: UsageIndex) -> ModelsInUse:
        update_index(index, context, on_progress)
        return index.models()

    return with_index(context, read)


def _models_lookup(context: Context, in_use: ModelsInUse) -> Callable[[str, str], Sequence[Model]]:
    lists = context.lists
    known = {name: lists.known_models(name, _stand_ins(in_use, name)) for name in {name for name, _, _ in in_use}}

    @cache
    def models_of(harness: str, model_id: str) -> Sequence[Model]:
        """A gateway's own price beats the list price of a model that the harness does not have."""
        if (exact := lists.listing(harness).find(model_id)) and exact.provider:
            return [exact]
        own = [model for model in known.get(harness, ()) if same_model(model.sent_id, model_id)]
        if "/" in model_id or not any(model.levels or model.context for model in own):
            for gateway in context.gateways.all().values():
                if gateway.runs_on == harness and (model := lists.listing(gateway.name).find(model_id)):
                    return [model]
        return own

    return models_of


def _folders_with_other_levels(context: Context, index: UsageIndex) -> list[tuple[str, str]]:
    """Returns each harness and folder whose levels this folder's model list would misread."""
    here, found = context.lists.workdir, []
    for harness in usage_harnesses(context):
        if (folders := index.folders(harness.name)) and (own := harness.level_settings(here)) is not None:
            others = (replace(here, folder=Path(folder), trusted=True) for folder in folders)
            found += [(harness.name, str(each.folder)) for each in others if harness.level_settings(each) != own]
    return found


def make_report(context: Context, period: Period, split: Split | None, folder: Path | None = None) -> UsageReport:
    """Reports what `read_records` has read. It blocks."""

    def report(index: UsageIndex) -> UsageReport:
        if not index.is_kept:
            update_index(index, context, lambda _: None)
        in_use = index.models()
        models_of = _models_lookup(context, in_use)
        prices = (model.price for harness, model_id, _ in in_use for model in models_of(harness, model_id))
        steps = sorted({start for price in prices if price for start, _ in price.tiers})
        where = folder and str(folder).encode(errors="replace").decode()
        found = index.groups(period, split, where, steps, _folders_with_other_levels(context, index))
        groups = [price_group(group, models_of) for group in found]
        problems = [
            f"Left out: {plural(count, 'row')} of {context.lists.listing(harness).title}'s records that cannot be read"
            for harness, count in index.unreadable_rows().items()
        ]
        return UsageReport(period, split, groups, index.first_request_at(), problems)

    made, harnesses = with_index(context, report), usage_harnesses(context)
    made.audited = {harness.name for harness in harnesses if isinstance(harness, HasSubagents)}
    made.explained = {harness.name for harness in harnesses if isinstance(harness, Explains)}
    if split == "chat":
        from ..conversation_list import titles_of

        made.titles = titles_of(context, list(usage_by(made.groups, made.part_of))[:TITLED_CHATS])
    return made


def level_medians(context: Context, model: Model, on_progress: OnProgress | None = None) -> dict[str, LevelStats]:
    """Returns the user's own medians at each level of the model. With `on_progress`, it first reads what is new."""
    gateway = context.gateways.all().get(model.harness)
    harness = gateway.runs_on if gateway else model.harness

    def is_the_model(recorded_id: str) -> bool:
        """One model differs from provider to provider, and so does its Fast version."""
        return recorded_id == model.id if model.provider else same_model(recorded_id, model.sent_id)

    def medians(index: UsageIndex) -> dict[str, LevelStats]:
        if on_progress:
            update_index(index, context, on_progress)
        in_use = index.models()
        ids = [each for name, each, _ in in_use if name == harness and is_the_model(each)]
        return stats_by_level(
            (turn.effort or (model.own_level if turn.from_settings else None), turn.seconds, turn.thinking)
            for turn in index.turns(harness, ids)
        )

    return with_index(context, medians)
