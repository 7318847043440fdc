"""What the harnesses with many providers share: which levels to offer, which models to show first, and wording."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, zip_longest

from msgspec.structs import replace

from ..catalog.conversation import SystemMessage
from ..catalog.explanation import Explanation, Resolution, Source
from ..catalog.gateways import SENDABLE_LEVELS
from ..catalog.levels import LEVELS, Level
from ..catalog.lookup import closest_id
from ..catalog.models import Listing, Model
from ..catalog.text import one_line

Sent = str | int | None  # a level's name, a budget of thinking tokens, or neither
KeyPath = tuple[str | int, ...]

NO_IMAGES = SystemMessage("This model takes no images, so it gets only the text", failure=True)
_SHORTLIST_LENGTH = 5
_LEVEL_KEY = re.compile(r"effort$|thinking_?level$", re.I)
_BUDGET_KEY = re.compile(r"budget|reasoning\.max_tokens$", re.I)


def _leaves(value: object, path: KeyPath = ()) -> Iterator[tuple[KeyPath, object]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, (*path, key))
    else:
        yield path, value


def effort_in(request: object) -> tuple[KeyPath, Sent]:
    """Finds the effort in a request's body or options, for any provider. One inside a message beats the request's."""
    leaves = [(path, ".".join(map(str, path)), value) for path, value in _leaves(request)]
    levels = [(path, value.lower()) for path, key, value in leaves if isinstance(value, str) and _LEVEL_KEY.search(key)]
    in_messages = [found for found in levels if any(isinstance(step, int) for step in found[0])]
    budgets = [(path, value) for path, key, value in leaves if type(value) is int and _BUDGET_KEY.search(key)]
    return [*reversed(in_messages), *levels, *budgets, ((), None)][0]


def with_levels(model: Model, sends: Mapping[str, Sent], default_setting: str) -> Model:
    """Gives the model the levels that arrive as shown: by their own name, or as a budget that no lower level has.

    `sends` has what each of the harness's settings puts in a request.
    """
    budgets: dict[Sent, Level] = {}
    for level in SENDABLE_LEVELS:
        if isinstance(sent := sends.get(level), int) and sent > 0:
            budgets.setdefault(sent, level)
    levels: tuple[Level, ...] = tuple(each for each in LEVELS if sends.get(each) == each or each in budgets.values())
    others = {
        setting: budgets.get(sent, f"{sent} tokens") if isinstance(sent, int) else sent
        for setting, sent in sends.items()
        if setting not in levels
    }
    return replace(
        model,
        levels=levels,
        default_level=others.get(default_setting, default_setting),
        default_setting=default_setting,
        other_settings=tuple(others.items()),
        level_spellings=tuple((level, f"{budget} tokens") for budget, level in budgets.items()),
    )


def provider_listing(
    harness: str, title: str, newest_first: Sequence[Model], preferred: Iterable[str | None], also: Sequence[str]
) -> Listing:
    """`preferred` has the user's usual ids, the default first. Each provider's newest fill up the shortlist."""
    newest_first = sorted(newest_first, key=lambda model: model.id.count("/") > 1)  # a maker's own before a router's
    by_provider: dict[str, list[str]] = {}
    for model in newest_first:
        by_provider.setdefault(model.provider, []).append(model.id)
    known = {model.id for model in newest_first}
    candidates = chain(preferred, *zip_longest(*by_provider.values()))
    shortlist = tuple(dict.fromkeys(each for each in candidates if each and each in known))[:_SHORTLIST_LENGTH]
    default = next(iter(shortlist), None)
    listing = Listing(harness, title, tuple(newest_first), default, default, list_prices=False, shortlist=shortlist)

    def refusal(model_id: str) -> str:
        meant = closest_id(model_id, [listing])
        return f"{title} has no model {model_id}" + (f". Did you mean {meant}?" if meant else "")

    return replace(listing, refused={model_id: refusal(model_id) for model_id in also if model_id not in known})


def readable_error(text: str) -> str:
    """Returns a provider's own message, where the error holds the JSON body of its reply."""
    with suppress(ValueError, LookupError, TypeError):
        body = json.loads(text[text.index("{") :])
        text = str(body.get("error", body)["message"])
    return one_line(text, 500)


def start_explanation(
    listing: Listing, model: Model | None, model_sources: Sequence[Source], level_sources: Sequence[Source]
) -> Explanation:
    """Says what a plain start sends on this model. The strongest source of each dial comes first."""
    if not model:
        return Explanation.nothing_sent(listing.problem or f"{listing.title} does not offer the model that is set")
    own = f"{listing.title}'s own default"
    dial = Resolution.first_active(model_sources, Source.default(own, model.id))
    effort = Resolution.first_active(level_sources, Source.default(own, model.default_level))
    dial.sent = model.sent_id
    effort.change_to(model.sent_as(model.default_level), "what that is on this model")
    return Explanation(dial, effort, doubts=list(listing.doubts))
