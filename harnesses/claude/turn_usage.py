"""Squares the requests in Claude Code's record with the totals that it reports at the end of a turn."""

from collections.abc import Mapping, Sequence

from msgspec.structs import astuple, replace

from ...catalog.models import Price, Tokens
from ...catalog.names import bare_id
from ...catalog.requests import ModelRequest
from ..wire import WireModel
from .listing import FAST_FACTOR

_PROPORTIONS = Price(1, 5, 0.1, 1.25, long_cache_write=2)  # only to share one model's cost among its requests


class ModelTotals(WireModel):
    """One model's entry in a result's usage."""

    input_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    output_tokens: int = 0
    thinking_tokens: int | None = None
    costUSD: float | None = None
    cost_basis: str = ""

    @property
    def tokens(self) -> Tokens:
        cached = self.cache_read_input_tokens, self.cache_creation_input_tokens
        return Tokens(self.input_tokens, *cached, self.output_tokens, self.thinking_tokens)


def complete_requests(
    recorded: Sequence[ModelRequest], totals: Mapping[str, ModelTotals], unrecorded: ModelRequest | None, priced: bool
) -> list[ModelRequest]:
    """Adds what the totals have beyond the record, as copies of `unrecorded`. With `priced`, adds their costs too."""
    requests = list(recorded)
    by_model: dict[str, list[tuple[str, ModelTotals]]] = {}
    for model, total in totals.items():  # a model with and without [1m] has two entries
        by_model.setdefault(bare_id(model), []).append((model, total))
    for bare, entries in by_model.items():
        own = [request for request in recorded if bare in (bare_id(request.model), bare_id(request.asked))]
        rest = _minus([total.tokens for _, total in entries], [request.tokens for request in own])
        if rest.prompt and unrecorded:
            own.append(replace(unrecorded, id=f"{unrecorded.id} {bare}", model=entries[0][0], tokens=rest))
            requests.append(own[-1])
        elif rest.output and own and not rest.prompt:  # a row was written before its reply had ended
            own[-1].tokens = replace(own[-1].tokens, output=own[-1].tokens.output + rest.output)
        # A subagent at work in the background can have rows that the totals lack, and the reverse.
        agrees = sum(request.tokens.prompt for request in own) == sum(total.tokens.prompt for _, total in entries) > 0
        if (
            priced
            and agrees
            and all(total.costUSD is not None and total.cost_basis != "unknown" for _, total in entries)
        ):
            cost, weights = sum(total.costUSD or 0 for _, total in entries), list(map(_weight, own))
            for request, weight in zip(own, weights, strict=True):
                request.cost = cost * weight / sum(weights)
    return requests


def _weight(request: ModelRequest) -> float:
    return (_PROPORTIONS.cost(request.tokens) or 0) * (FAST_FACTOR if request.fast else 1)


def _minus(totals: Sequence[Tokens], parts: Sequence[Tokens]) -> Tokens:
    def column(rows: Sequence[Tokens], index: int) -> int:
        return sum(astuple(row)[index] or 0 for row in rows)

    rest = Tokens(*(max(column(totals, index) - column(parts, index), 0) for index in range(5)))
    return rest if any(total.thinking is not None for total in totals) else replace(rest, thinking=None)
