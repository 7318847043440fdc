"""Builds the picker's rows for a query: which models it shows, and in which groups."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, groupby
from operator import attrgetter

from msgspec import Struct

from .aliases import Aliases
from .choice import Choice, RequestedEffort
from .errors import UsageError
from .levels import label
from .lookup import correct_typo, could_be_id, find_model, find_provider_model
from .models import FAST, Listing, Model
from .names import ALIAS_NAMES
from .search import SearchIndex, split_level

AT_LIMIT = "at limit"


class MenuHeading(Struct, frozen=True):
    text: str
    count: str = ""  # if only some of the group's models are shown


class UnverifiedId(Struct, frozen=True):
    """A typed id that the harness has not yet accepted or refused."""

    harness: str
    id: str


MenuRow = MenuHeading | Model | UnverifiedId


def _key_and_dials(favourite: tuple[int, Choice]) -> str:
    number, choice = favourite
    return f"★ alt+{number} {label(choice.effort)}" + (f" {FAST}" if choice.fast else "")


class ModelMenu:
    def __init__(
        self,
        listings: Sequence[Listing],
        likely_harness: Callable[[str], tuple[str | None, str]],
        current: Choice | None = None,
        favourites: Sequence[Choice] = (),
        recents: Sequence[str] = (),
    ) -> None:
        self.listings = {listing.harness: listing for listing in listings}
        self.current = current
        self.limits: dict[str, tuple[str, ...]] = {}  # by heading: ways to give a plan's limits, the fullest first
        self.has_room: Callable[[Model], bool] = lambda _: True
        self._likely_harness, self._favourites, self._recents = likely_harness, favourites, recents

    def find(self, key: str) -> Model | None:
        harness, _, model_id = key.partition(":")
        return self.listings[harness].find(model_id) if harness in self.listings else None

    def is_favourite(self, choice: Choice) -> bool:
        return choice.as_favourite in self._favourites

    @cached_property
    def _keys_in_use(self) -> set[str]:
        return {*self._recents, *(choice.key for choice in (*self._favourites, self.current) if choice)}

    @cached_property
    def _models(self) -> list[Model]:
        """The models to show. An unlisted one is included only if it is current, recent, a favourite or the default."""
        return [
            model
            for listing in self.listings.values()
            for model in listing.models
            if model.listed or model.key in self._keys_in_use or model.id == listing.default_model
        ]

    @cached_property
    def _aliases(self) -> Aliases:
        return Aliases(self._models)

    @cached_property
    def _favourite_models(self) -> list[tuple[int, Choice, Model]]:
        return [
            (number, choice, model)
            for number, choice in enumerate(self._favourites, 1)
            if choice.harness in self.listings and (model := find_model(choice.model, [self.listings[choice.harness]]))
        ]

    def ids_of(self, model: Model) -> str:
        """Returns its own id, and those that come to the same."""
        return ", ".join(dict.fromkeys(each.id for each in (model, *self._aliases.group_of(model))))

    def _favourites_of(self, model: Model) -> list[tuple[int, Choice]]:
        keys = {each.key for each in self._aliases.group_of(model)}
        return [(number, choice) for number, choice, each in self._favourite_models if each.key in keys]

    def favourite_keys(self, model: Model) -> str:
        """Says which keys pick the model, where its highlighted row has no room for that."""
        starred = self._favourites_of(model)
        if len(starred) < 2 and self.ids_of(model) == model.id:
            return ""
        return "  ".join(map(_key_and_dials, starred))

    def tag_of(self, model: Model) -> str:
        """Says the first that holds: its limit is reached, which keys pick it, or that it was picked lately."""
        if not self.has_room(model):
            return AT_LIMIT
        keys = {each.key for each in self._aliases.group_of(model)}
        starred = self._favourites_of(model)
        if len(starred) == 1:
            return _key_and_dials(starred[0])
        if starred:
            return f"★ alt+{','.join(str(number) for number, _ in starred)}"
        if model.id == "default":  # or it would read as a second row of the model that it means today
            return "set by account"
        is_current = self.current is not None and self.current.key in keys
        return "recent" if not is_current and keys.intersection(self._recents) else ""

    def _in_first_order(self, models: Sequence[Model]) -> list[Model]:
        """One row for each model and window. The favourites and the recent ones lead their harness's group."""
        used = [*(model.key for _, _, model in self._favourite_models), *self._recents]
        rows = self._aliases.distinct(models, [*([self.current.key] if self.current else []), *used])
        leading = {id(each) for key in used if (model := self.find(key)) for each in self._aliases.group_of(model)}
        starred = {id(each) for _, _, model in self._favourite_models for each in self._aliases.group_of(model)}
        return sorted(rows, key=lambda model: (id(model) not in starred, id(model) not in leading)) if leading else rows

    @cached_property
    def index(self) -> SearchIndex:
        return SearchIndex(self._models)

    def rows(self, query: str) -> tuple[list[MenuRow], RequestedEffort]:
        if not query.strip():
            groups = groupby(self._models, attrgetter("harness"))
            return [row for harness, run in groups for row in self._first_rows(self.listings[harness], list(run))], None
        models, level = self.index.search(query)
        current = [self.current.key] if self.current and not split_level(query)[0].strip() else []
        models = self._aliases.distinct(models, current, query.lower().split())
        if any(listing.shortlist for listing in self.listings.values()):
            models.sort(key=self._precedence)
        typed = self._named_by_id(query)
        if typed is None:
            return self._grouped(models), level
        rows = self._grouped([model for model in models if model is not typed])
        typed_rows: list[MenuRow] = [MenuHeading(self.listings[typed.harness].title), typed]
        # `gpt-6` is more likely the start of a listed id than a whole id, so it goes last.
        unfinished = any(model.id.startswith(typed.id) and model is not typed for model in models)
        is_outranked = bool(models) and self._precedence(models[0]) < self._precedence(typed)
        return (rows + typed_rows if unfinished or is_outranked else typed_rows + rows), split_level(query)[1]

    def refusal(self, query: str) -> str | None:
        harness, model_id = self._likely_harness(query.split()[0]) if query.strip() else (None, "")
        return self.listings[harness].refused.get(model_id) if harness in self.listings else None

    def _named_by_id(self, query: str) -> Model | UnverifiedId | None:
        """Returns the model that the query names by its full id, if it does."""
        words = query.split()
        harness, model_id = self._likely_harness(words[0])
        if harness not in self.listings or len(split_level(query)[0].split()) != 1 or not could_be_id(model_id):
            return None
        listing = self.listings[harness]
        known = find_model(model_id, [listing])  # a harness would accept a listed id in other letters as a new one
        if not known and listing.shortlist:
            with suppress(UsageError):
                known = find_provider_model(model_id, [listing])
        if model_id == words[0]:  # without a HARNESS: prefix, it may be only a search word
            looks_complete = model_id in ALIAS_NAMES or re.search(r"\d.*(?<![-.\[])$", model_id)
            if (known and known.listed) or not looks_complete or correct_typo(model_id, [listing]):
                return None
        if known or model_id in listing.refused:
            return known
        return UnverifiedId(harness, model_id)

    def _precedence(self, row: Model | UnverifiedId) -> int:
        """Unless the chat is on it, a long list's matches come last, so that a search keeps its first result."""
        if not self.listings[row.harness].shortlist:
            return 1
        return 0 if self.current and self.current.harness == row.harness else 2

    def _first_rows(self, listing: Listing, models: Sequence[Model]) -> list[MenuRow]:
        """Returns a harness's group before any search. Of a long list it has the shortlist, and those in use."""
        if not listing.shortlist:
            return [MenuHeading(listing.title), *self._in_first_order(models)]
        few = [model for model_id in listing.shortlist if (model := listing.find(model_id))]
        few += [model for model in models if model.key in self._keys_in_use and model.id not in listing.shortlist]
        count = f"{len(few)} of {len(models):,} · type to search them all" if len(few) < len(models) else ""
        return [MenuHeading(listing.title, count), *self._in_first_order(few)]

    def _grouped(self, models: Sequence[Model]) -> list[MenuRow]:
        """Groups the models under their harnesses' headings, with the best match's harness first."""
        groups: dict[str, list[MenuRow]] = {}
        for harness, run in groupby(models, attrgetter("harness")):
            groups.setdefault(harness, [MenuHeading(self.listings[harness].title)]).extend(run)
        return list(chain(*groups.values()))
