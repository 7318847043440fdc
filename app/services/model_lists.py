"""Each harness's models in one folder: read from the cache at once, and refreshed when they may be stale."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...catalog.choice import Choice
from ...catalog.errors import TwodialsError, UsageError
from ...catalog.levels import label
from ...catalog.lookup import MAX_ID, closest_id, could_be_id, find_model, find_provider_model, locate, split_harness
from ...catalog.models import FAST, Listing, Model
from ...catalog.names import bare_id, display_name
from ...catalog.text import format_age
from ...harnesses.capabilities import OptionalHarness
from ...harnesses.contract import Harness, Workdir
from ...harnesses.releases import TooOldError
from ...harnesses.system import CacheKey
from ..storage.cache import Cache
from .pricing import Pricing

if TYPE_CHECKING:
    from asyncio import Lock
    from concurrent.futures import Future

    from ...catalog.requests import ModelRequest

# A list can also change on the server's side, which no file here shows.
_TTL_SECONDS = 6 * 3600
_PROBLEM_TTL_SECONDS = 60
_MAX_UNLISTED = 30
_MAX_STAND_INS = 500


class ModelLists:
    def __init__(self, harnesses: Sequence[Harness], cache: Cache, workdir: Workdir) -> None:
        self.workdir = workdir
        self.on_change: Callable[[], None] = lambda: None
        self.harnesses: dict[str, Harness] = {}  # those that are offered
        self.gateways: list[str] = []
        self.main: list[str] = []  # all but the optional harnesses
        self.refreshing: set[str] = set()
        self._cache, self.pricing = cache, Pricing(cache)
        self._listings: dict[str, Listing] = {}
        self._cache_keys: dict[str, CacheKey] = {}  # the key under which each unexpired listing was made
        self._listed_at: dict[str, float] = {}
        self._refresh_locks: dict[str, Lock] = {}
        self._corrections: dict[str, list[Callable[[Listing], Listing]]] = {}  # made since a refresh began
        self._early_answers: dict[str, Future[Listing]] = {}
        self._built_in = {harness.name: harness for harness in harnesses}
        self._set_harnesses(())

    def set_gateways(self, gateways: Sequence[Harness]) -> None:
        """Replaces the gateways. A changed one keeps its old listing until its new cache key causes a refresh."""
        for name in set(self.gateways) ^ {gateway.name for gateway in gateways}:
            self._listings.pop(name, None)
        self._set_harnesses(gateways)

    def _set_harnesses(self, gateways: Sequence[Harness]) -> None:
        """Optional harnesses come last, and a gateway that has the name of one takes its place."""
        self.gateways = [gateway.name for gateway in gateways]
        optional = [each for each in self._built_in.values() if isinstance(each, OptionalHarness)]
        self.harnesses = {each.name: each for each in (*self._built_in.values(), *gateways) if each not in optional}
        self.main = list(self.harnesses)
        self.harnesses |= {
            each.name: each for each in optional if not (each.name in self.main or each.install_advice())
        }

    @property
    def names(self) -> list[str]:
        """Every name that means a harness, also those of the optional ones that are not installed."""
        return list(self.harnesses | self._built_in)

    def harness(self, name: str) -> Harness:
        if not (harness := self.harnesses.get(name) or self._built_in.get(name)):
            raise TwodialsError(f"There is no harness {name!r}. There are: {', '.join(self.harnesses)}")
        return harness

    def listing(self, name: str) -> Listing:
        """Returns the last known listing: possibly stale, and empty if the harness has never been asked."""
        if name not in self._listings:
            self._listings[name] = self._load_cached(name)
        return self._listings[name]

    def all(self) -> list[Listing]:
        return [self.listing(name) for name in self.harnesses]

    def model(self, choice: Choice | None) -> Model | None:
        return self.listing(choice.harness).find(choice.model) if choice else None

    def find_typed(self, typed: Choice) -> Model | None:
        """Finds the model of a choice that may have been typed by hand, and so may not be an exact id."""
        return find_model(typed.model, [self.listing(typed.harness)])

    def name_of(self, choice: Choice) -> str:
        model = self.find_typed(choice)
        return model.full_name if model else display_name(choice.model)

    def describe(self, choice: Choice) -> str:
        return f"{self.name_of(choice)} · {label(choice.effort)}" + (f" · {FAST}" if choice.fast else "")

    def require(self, harness: str, model_id: str) -> Model:
        listing = self.listing(harness)
        if model := listing.find(model_id):
            return model
        raise TwodialsError(
            listing.refused.get(model_id) or listing.problem or f"{listing.title} does not offer {model_id}"
        )

    def owner_of(self, model_id: str) -> str | None:
        return next((name for name, harness in self.harnesses.items() if harness.recognizes(model_id)), None)

    def locate(self, typed: str) -> tuple[str, str]:
        """An optional harness gets a model only if it is named, or if no other that is installed would take it."""
        harness, model_id = split_harness(typed, self.names)
        if harness and harness not in self.main:
            return harness, self.locate_in(harness, model_id)
        optional = [self.listing(name) for name in self.harnesses if name not in self.main]
        if optional and not harness:
            if located := self.locate_in_main(typed):
                return located
            if model := find_provider_model(model_id, optional):
                return model.harness, model.id
        return locate(typed, self.all(), self.owner_of)

    def locate_in_main(self, typed: str) -> tuple[str, str] | None:
        """Returns the model if an installed harness or gateway takes it, leaving out the optional harnesses."""
        if split_harness(typed, self.names)[0] in (None, *self.main):
            with suppress(UsageError):
                located = locate(typed, list(map(self.listing, self.main)), self.owner_of)
                return None if self.harness(located[0]).install_advice() else located
        return None

    def locate_in(self, harness: str, typed: str) -> str:
        """Resolves a typed model to an id within one harness. A near miss of a listed id is still refused."""
        listing = self.listing(harness)
        if harness not in self.main:
            model_id = split_harness(typed, [harness])[1]
            model = find_provider_model(model_id, [listing])
            return model.id if model else locate(f"{harness}:{model_id}", [listing], self.owner_of)[1]
        belongs = self.owner_of(typed) == harness or not (self.owner_of(typed) or closest_id(typed, [listing]))
        return locate(typed, [listing], lambda _: harness if belongs else None)[1]

    def likely_harness(self, typed: str) -> tuple[str | None, str]:
        """Returns the harness to ask first about a typed model, and the id to ask about."""
        harness, model_id = split_harness(typed, self.names)
        return harness or self.owner_of(model_id), model_id

    def is_current(self, name: str, ids: Iterable[str] = ()) -> bool:
        """Returns whether the listing is up to date and covers these ids."""
        listing = self.listing(name)
        if name not in self.harnesses:
            return True
        unchanged = self._cache_keys.get(name) == self.harnesses[name].cache_key(self.workdir)
        return unchanged and all(map(listing.covers, ids))

    def ensure_blocking(self, names: Iterable[str], ids: Sequence[str] = (), force: bool = False) -> None:
        """Refreshes the stale listings, for commands. It imports asyncio only if a harness has to be asked."""
        if stale := [name for name in names if force or not self.is_current(name, ids)]:
            import asyncio

            from .background import run_async

            async def refresh_all() -> None:
                await asyncio.gather(*(self.refresh(name, ids) for name in stale))

            self._refresh_locks.clear()
            run_async(refresh_all())

    def ask_early(self, name: str, ids: Sequence[str]) -> None:
        """Asks on a thread, before the screen's event loop exists. The next `refresh` takes the answer."""
        import asyncio
        from concurrent.futures import Future
        from threading import Thread

        def ask() -> None:
            try:
                from ...harnesses.process.stdio import waits_for_exit

                waits_for_exit.set(False)
                answer.set_result(asyncio.run(self._fetch(self.harnesses[name], ids)))
            except Exception as error:
                answer.set_exception(error)

        answer = self._early_answers[name] = Future[Listing]()
        answer.set_running_or_notify_cancel()
        Thread(target=ask, name="early-list", daemon=True).start()

    @property
    def asked_early(self) -> list[str]:
        return list(self._early_answers)

    async def wait_for_early_answers(self, seconds: float) -> None:
        import asyncio
        from concurrent.futures import wait

        if answers := list(self._early_answers.values()):
            await asyncio.to_thread(wait, answers, seconds)

    async def ensure(self, name: str, ids: Sequence[str] = ()) -> None:
        if not self.is_current(name, ids):
            await self.refresh(name, ids, unless_current=True)

    async def refresh(self, name: str, ids: Sequence[str] = (), unless_current: bool = False) -> None:
        import asyncio

        async with self._refresh_locks.setdefault(name, asyncio.Lock()):
            if unless_current and self.is_current(name, ids):
                return
            if not (harness := self.harnesses.get(name)):  # a gateway that has been removed
                return
            key = harness.cache_key(self.workdir)
            self.refreshing.add(name)
            corrections = self._corrections[name] = []
            try:
                early = self._early_answers.pop(name, None)
                listing = early and await asyncio.wrap_future(early)
                if not (listing and all(map(listing.covers, ids))):
                    listing = await self._fetch(harness, ids)
                listing = await asyncio.to_thread(self.pricing.with_prices, listing)
            except TwodialsError as problem:
                # The previous listing is still the best guess, and the next use asks again.
                self._cache_keys.pop(name, None)
                is_unusable = harness.install_advice() or isinstance(problem, TooOldError)
                before = Listing(name, harness.title) if is_unusable else self.listing(name)
                age = format_age(time.time() - self._listed_at.get(name, 0)).replace("now", "a moment ago")
                about_age = f". Its list is from {age}" if before.models else ""
                return self._put(replace(before, problem=f"{problem}{about_age}"))
            finally:
                self.refreshing.discard(name)
                del self._corrections[name]
            if listing.config_folder != self.listing(name).config_folder:  # the key was made from another's files
                key = harness.cache_key(self.workdir)
            self._cache_keys[name], self._listed_at[name] = key, time.time()
            for correct in corrections:  # they are newer than this answer
                listing = correct(listing)
            self._put(listing)
            await self.ensure_prices(name)
            await asyncio.to_thread(self._cache.write, f"{name}-{key.scope}", self.listing(name), key.state)

    def has_prices(self, name: str) -> bool:
        """A new list is shown before its prices are known. Whatever decides by price must wait for them."""
        listing = self.listing(name)
        return not self.pricing.new_ids(listing) and self.pricing.with_prices(listing) == listing

    async def ensure_prices(self, name: str) -> None:
        if not self.has_prices(name):
            await self.pricing.look_up_new(self.listing(name))
            self._put(self.pricing.with_prices(self.listing(name)))

    def correct(self, name: str, correction: Callable[[Listing], Listing]) -> None:
        """Changes the listing, and also the answer of a refresh that is under way."""
        self._corrections.get(name, []).append(correction)
        self._put(correction(self.listing(name)))

    async def models_for(self, name: str, requests: Iterable[ModelRequest]) -> Sequence[Model]:
        """Returns the harness's models, and a priced stand-in for each other model that a request went to."""
        if not (listing := self._with_stand_ins(name, requests)):
            return self.listing(name).models
        with suppress(TwodialsError):
            await self.pricing.look_up_new(listing)
        return self.pricing.with_prices(listing).models

    def known_models(self, name: str, requests: Iterable[ModelRequest]) -> Sequence[Model]:
        """Like `models_for`, with only the prices that are cached."""
        listing = self._with_stand_ins(name, requests)
        return self.pricing.with_prices(listing).models if listing else self.listing(name).models

    def lacks_prices(self, name: str, requests: Iterable[ModelRequest]) -> bool:
        listing = self._with_stand_ins(name, requests)
        return bool(listing and self.pricing.new_ids(listing))

    def _with_stand_ins(self, name: str, requests: Iterable[ModelRequest]) -> Listing | None:
        """Returns None if the listing has a price for each request, or could get none."""
        listing = self.listing(name)
        priced = {bare_id(model.sent_id) for model in listing.models if model.price} if listing.list_prices else set()
        unpriced = {request.model for request in requests if request.cost is None and request.tokens.prompt}
        if not listing.list_prices or not (ids := sorted(each for each in unpriced if bare_id(each) not in priced)):
            return None
        known = {bare_id(model.sent_id) for model in listing.models}
        others = [
            Model(name, each, display_name(each)) for each in ids if could_be_id(each) and bare_id(each) not in known
        ]
        return replace(listing, models=(*listing.models, *others[:_MAX_STAND_INS]))

    def _put(self, listing: Listing) -> None:
        self._listings[listing.harness] = listing
        self.on_change()

    async def _fetch(self, harness: Harness, ids: Sequence[str]) -> Listing:
        if advice := harness.install_advice():
            raise TwodialsError(advice)
        unlisted = [model.id for model in self.listing(harness.name).models if not model.listed]
        extra_ids = [*(model_id for model_id in ids if 0 < len(model_id) <= MAX_ID), *unlisted[:_MAX_UNLISTED]]
        try:
            return await harness.list_models(self.workdir, list(dict.fromkeys(extra_ids)))
        except TooOldError:
            raise
        except (TwodialsError, OSError) as problem:
            await harness.require_supported_release()  # an old one may lack an option that it was started with
            raise TwodialsError(f"{problem}. Check that it starts on its own, then refresh the lists") from None

    def _load_cached(self, name: str) -> Listing:
        if name not in self.harnesses:
            if absent := self._built_in.get(name):
                return Listing(name, absent.title, problem=absent.install_advice() or "Restart twodials to use it")
            return Listing(name, name, problem=f"There is no harness or gateway {name!r} any more. Pick another model")
        harness = self.harnesses[name]
        key = harness.cache_key(self.workdir)
        if advice := harness.install_advice():
            self._cache_keys[name] = key
            return Listing(name, harness.title, problem=advice)
        cached = self._cache.read(f"{name}-{key.scope}", Listing)
        if not cached:
            return Listing(name, harness.title)
        self._listed_at[name] = cached.at
        if cached.value.config_folder:
            harness.use_config_folder(Path(cached.value.config_folder))
        if cached.age < (_PROBLEM_TTL_SECONDS if cached.value.problem else _TTL_SECONDS):
            self._cache_keys[name] = CacheKey(key.scope, cached.state)
        return cached.value
