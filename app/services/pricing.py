"""Adds cached list prices to a harness's models."""

from functools import cached_property

from msgspec.structs import replace

from ...catalog.models import Listing, Model, Price
from ...harnesses.prices import Prices, PriceTable
from ..storage.cache import Cache

_TTL_SECONDS = 7 * 86400


class Pricing:
    def __init__(self, cache: Cache) -> None:
        self.table = PriceTable()
        self._cache = cache
        self._cached_at: float | None = None

    @cached_property
    def _prices(self) -> Prices:
        cached = self._cache.read("prices", Prices)
        if not cached or cached.age > _TTL_SECONDS:
            return {}
        self._cached_at = cached.at
        return cached.value

    def new_ids(self, listing: Listing) -> list[str]:
        return sorted({model.sent_id for model in listing.models} - self._prices.keys()) if listing.list_prices else []

    async def look_up_new(self, listing: Listing) -> None:
        """Looks up the prices of models that are not cached yet."""
        import asyncio

        if new := self.new_ids(listing):
            self._prices.update(await asyncio.to_thread(self.table.look_up, new))
            await asyncio.to_thread(self._cache.write, "prices", dict(self._prices), at=self._cached_at)

    def with_prices(self, listing: Listing) -> Listing:
        if not listing.list_prices:
            return listing
        return replace(listing, models=tuple(replace(model, price=self._price(model)) for model in listing.models))

    def _price(self, model: Model) -> Price | None:
        """The harness's own price wins. If the table agrees, its entry is used, for the cache prices and tiers."""
        table, reported = self._prices.get(model.sent_id), model.price
        return (
            table
            if table and (not reported or (reported.input, reported.output) == (table.input, table.output))
            else reported
        )
