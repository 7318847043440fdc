"""List prices from the genai-prices package.

That package takes a quarter of a second and tens of megabytes to load, so it is loaded in a process of its own.
"""

import sys
from collections.abc import Generator, Sequence
from contextlib import contextmanager, suppress
from threading import Lock
from typing import TYPE_CHECKING

import msgspec

from ..catalog.models import Price
from ..catalog.names import bare_id

if TYPE_CHECKING:
    from subprocess import Popen

Prices = dict[str, Price | None]
_RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok")


class PriceTable:
    """Look-ups that overlap, or that come while it is kept open, share one process. That ends with its input."""

    def __init__(self) -> None:
        self._process: Popen[bytes] | None = None
        self._users = 0
        self._counting, self._asking = Lock(), Lock()

    @contextmanager
    def kept_open(self) -> Generator[None]:
        with self._counting:
            self._users += 1
        try:
            yield
        finally:
            with self._counting:
                self._users -= 1
                if not self._users and (process := self._process):
                    self._process = None
                    process.kill()
                    process.communicate()

    def look_up(self, model_ids: Sequence[str]) -> Prices:
        """It blocks. Returns no prices if the process fails."""
        from subprocess import DEVNULL, PIPE, Popen

        with self.kept_open(), self._asking, suppress(OSError, ValueError, msgspec.DecodeError):
            argv = [sys.executable, "-P", "-m", __name__]  # -P keeps the working folder off the module path
            process = self._process = self._process or Popen(argv, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
            assert process.stdin and process.stdout
            process.stdin.write(msgspec.json.encode(model_ids) + b"\n")
            process.stdin.flush()
            return msgspec.json.decode(process.stdout.readline(), type=Prices)
        return {}


def _price_of(model_id: str) -> Price | None:
    from genai_prices import Usage, calc_price
    from genai_prices.types import TieredPrices

    try:
        table = calc_price(Usage(input_tokens=1), bare_id(model_id)).model_price
    except LookupError:
        return None
    rates = [getattr(table, name, None) for name in _RATES]

    def price_above(tokens: int) -> Price:
        flat = [
            next((tier.price for tier in reversed(rate.tiers) if tier.start <= tokens), rate.base)
            if isinstance(rate, TieredPrices)
            else rate
            for rate in rates
        ]
        input_rate, output_rate, *cache = (None if rate is None else float(rate) for rate in flat)
        return Price(input_rate or 0, output_rate or 0, cache[0], cache[1], long_cache_write=cache[2])

    starts = sorted({tier.start for rate in rates if isinstance(rate, TieredPrices) for tier in rate.tiers})
    return msgspec.structs.replace(price_above(0), tiers=tuple((start, price_above(start)) for start in starts))


if __name__ == "__main__":
    for line in sys.stdin.buffer:
        prices = {model_id: _price_of(model_id) for model_id in msgspec.json.decode(line)}
        sys.stdout.buffer.write(msgspec.json.encode(prices) + b"\n")
        sys.stdout.flush()
