"""Each harness's plan limits: read from the cache at once, asked for on a user's action, and updated by each turn."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...catalog.errors import TwodialsError
from ...catalog.limits import PlanLimits
from ...catalog.models import Model
from ...harnesses.capabilities import ReportsLimits
from ..storage.cache import Cache
from .model_lists import ModelLists

if TYPE_CHECKING:
    from asyncio import Lock

    from ...harnesses.system import CacheKey

_FRESH_SECONDS = 20  # so that opening the picker again and again starts no harness
_MODEL_LIMIT_SECONDS = 300
_NEVER = 1.0  # when a harness was asked, if only its turns have told of its limits


class Limits:
    def __init__(self, lists: ModelLists, cache: Cache) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self.problems: dict[str, str] = {}  # by harness, from the last time that it was asked
        self._lists, self._cache = lists, cache
        self._plans: dict[str, PlanLimits] = {}
        self._asked: dict[str, tuple[CacheKey, float]] = {}
        self._locks: dict[str, Lock] = {}

    @property
    def harnesses(self) -> list[ReportsLimits]:
        found = (harness for harness in self._lists.harnesses.values() if isinstance(harness, ReportsLimits))
        return [harness for harness in found if not harness.install_advice()]

    def plan(self, name: str) -> PlanLimits:
        if name not in self._plans:
            self._plans[name] = PlanLimits()
            self._read_cache(name)
        return self._plans[name]

    def _read_cache(self, name: str) -> None:
        """Takes in what any window or command has seen, if the login and the settings are as they were then."""
        if isinstance(harness := self._lists.harnesses.get(name), ReportsLimits):
            self._lists.listing(name)  # it says where the login is
            key = harness.cache_key(self._lists.workdir)
            if (cached := self._cache.read(f"limits-{name}-{key.scope}", PlanLimits)) and cached.state == key.state:
                is_same_login = self._asked.get(name, (key,))[0] == key
                known = self._plans[name].without_obsolete(cached.value) if is_same_login else PlanLimits()
                self._plans[name], self._asked[name] = cached.value.updated(known, time.time()), (key, cached.at)

    async def ask_all(self, force: bool = False, fresh_seconds: float = _FRESH_SECONDS) -> None:
        import asyncio

        await asyncio.gather(*(self.ask(harness.name, force, fresh_seconds) for harness in self.harnesses))

    async def prepare_other_models(self) -> None:
        """Fetches what is needed to offer other models at a limit: fresh limits, the lists and their prices."""
        import asyncio

        await asyncio.gather(self.ask_all(fresh_seconds=0), *(self._lists.ensure(each.name) for each in self.harnesses))
        for name in list(self._lists.harnesses):
            await self._lists.ensure_prices(name)

    async def ask(self, name: str, force: bool = False, fresh_seconds: float = _FRESH_SECONDS) -> None:
        """One that has no plan is asked again only once its login or its settings have changed."""
        import asyncio

        if not isinstance(harness := self._lists.harnesses.get(name), ReportsLimits):
            return
        async with self._locks.setdefault(name, asyncio.Lock()):
            self.plan(name)
            self._read_cache(name)
            self.on_change()
            plan, (key, at) = self.plan(name), self._asked.get(name, (None, 0))
            is_same_login, began = key == harness.cache_key(self._lists.workdir), time.time()
            expects_news = (plan.limits or name in self.problems) and abs(time.time() - at) > fresh_seconds
            if is_same_login and not (force or expects_news or any(limit.is_reached for limit in plan.limits)):
                return
            try:
                report = await harness.ask_limits(self._lists.workdir)
                self.problems.pop(name, None)
            except (TwodialsError, OSError) as problem:
                report, self.problems[name] = PlanLimits(), str(problem)
            self._asked[name] = harness.cache_key(self._lists.workdir), time.time()  # asking can renew the login
            plan = self.plan(name)
            if key and not is_same_login:  # it may be another account's
                plan = PlanLimits(tuple(limit for limit in plan.limits if limit.seen_at > began))
            await self._put(name, plan.without_obsolete(report).updated(report, time.time()))

    def report(self, name: str, report: PlanLimits) -> None:
        """Takes in what a turn has told. A gateway's limits are not the plan's."""
        if report.limits and isinstance(self._lists.harnesses.get(name), ReportsLimits):
            self._plans[name] = self.plan(name).updated(report, time.time())
            self.on_change()

    async def after_turn(self, model: Model, answered: bool) -> None:
        """A turn tells little of a model's own limit, so that one is asked for now and then."""
        plan = self.plan(name := model.harness)
        if plan.limits:
            await self._put(name, plan.after_answer(model) if answered else plan)
        if any(limit.model and limit.covers(model) for limit in plan.limits):
            await self.ask(name, fresh_seconds=_MODEL_LIMIT_SECONDS)

    async def _put(self, name: str, plan: PlanLimits) -> None:
        import asyncio

        self._plans[name] = plan
        self.on_change()
        if plan.limits or name not in self.problems:
            key, at = self._asked.get(name) or (self._lists.harness(name).cache_key(self._lists.workdir), _NEVER)
            await asyncio.to_thread(self._cache.write, f"limits-{name}-{key.scope}", plan, key.state, at)
