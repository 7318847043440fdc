"""Finds the model that a typed `MODEL` or `HARNESS:MODEL` refers to."""

import re
from collections.abc import Callable, Collection, Sequence

from .errors import UsageError
from .models import Listing, Model

MAX_ID = 2048  # the longest that Bedrock allows an ARN to be


def split_harness(typed: str, harnesses: Collection[str]) -> tuple[str | None, str]:
    """Splits off a `HARNESS:` prefix. Ids contain colons too (`gpt-oss:20b`), so only a harness's name counts."""
    prefix, colon, rest = typed.strip().partition(":")
    named = next((name for name in harnesses if name.lower() == prefix.lower()), None)
    return (named, rest.strip()) if colon and named else (None, typed.strip())


def could_be_id(text: str) -> bool:
    return 0 < len(text) <= MAX_ID and text.isprintable() and not re.search(r"^-|\s", text)


def find_model(model_id: str, listings: Sequence[Listing]) -> Model | None:
    """Finds a model by id, ignoring case if need be, or by name. Listed ones win: a harness accepts any spelling."""
    folded = model_id.lower()
    for matches in (
        lambda model: model.id == model_id and model.listed,
        lambda model: model.listed and model.id.lower() == folded,
        lambda model: model.id == model_id,
        lambda model: model.id.lower() == folded,
        lambda model: model.name.lower() == folded and model.id != "default",
    ):
        if found := next((model for listing in listings for model in listing.models if matches(model)), None):
            return found
    return None


def find_provider_model(typed: str, listings: Sequence[Listing]) -> Model | None:
    """Finds a `provider/model` by its id, or by its name or the id's second part if one provider alone has that."""
    folded = typed.lower()
    models = [model for listing in listings for model in listing.models]
    if exact := next((model for model in models if model.id.lower() == folded), None):
        return exact
    found = [model for model in models if model.id.lower().partition("/")[2] == folded]
    found = found or [model for model in models if model.name.lower() == folded]
    if len(keys := [model.key for model in found if model.harness == found[0].harness]) > 1:
        raise UsageError(f"{typed!r} could be several models. Write one of: {', '.join(keys[:6])}")
    return next(iter(found), None)


def closest_id(model_id: str, listings: Sequence[Listing], cutoff: float = 0.7) -> str | None:
    """Returns the listed id that is most similar, if any is close enough."""
    from difflib import get_close_matches

    listed = [model for listing in listings for model in listing.models if model.listed]
    known = {name for model in listed for name in (model.id, model.sent_id)}
    return next(iter(get_close_matches(model_id.lower()[:100], sorted(known), 1, cutoff)), None)


def correct_typo(model_id: str, listings: Sequence[Listing]) -> str | None:
    """Returns the id with a mistyped word corrected (`claude-sonet-4-6`). Another version number is not a typo."""
    from difflib import get_close_matches

    ids = " ".join(model.sent_id for listing in listings for model in listing.models if model.listed)
    known = set(re.findall(r"[a-z]{3,}", ids.lower()))
    for word in re.findall(r"[a-z]{3,}", model_id):
        if word not in known and (meant := get_close_matches(word, sorted(known), 1, 0.75)):
            return model_id.replace(word, meant[0])
    return None


def locate(typed: str, listings: Sequence[Listing], owner_of: Callable[[str], str | None]) -> tuple[str, str]:
    """Returns the harness and the model id. `owner_of` names the harness that an unlisted id clearly belongs to."""
    harness, model_id = split_harness(typed, [listing.harness for listing in listings])
    candidates = [listing for listing in listings if harness in (None, listing.harness)]
    model = find_model(model_id, candidates)
    # A harness accepts a mistyped id like any other, so an unlisted model in its listing may still be a typo.
    if model and (model.listed or harness or not correct_typo(model_id, candidates)):
        return model.harness, model.id
    if not could_be_id(model_id):
        raise UsageError(f"{typed[:80]!r} is not a model id. `twodials models` lists them")
    if harness:
        return harness, model_id
    if owner := owner_of(model_id):
        meant = correct_typo(model_id, [listing for listing in listings if listing.harness == owner])
        if not meant:
            return owner, model_id
    else:
        meant = closest_id(model_id, listings)
    hint = f"Did you mean {meant!r}?" if meant else "`twodials models` lists them."
    as_typed = f"{owner or 'HARNESS'}:{model_id}"
    raise UsageError(f"No harness lists a model {model_id!r}. {hint} To send it as it is, write {as_typed}")
