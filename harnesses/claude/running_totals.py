"""Finds the requests that have no row in Claude Code's record, such as a compaction's, from its running totals.

A record's `cost-state` rows give the conversation's tokens so far, by model. What they have beyond the recorded
requests was spent unrecorded. A fork's totals go on from its parent's, unless /branch made it.
"""

from collections.abc import Iterator, Mapping
from operator import add, sub

import msgspec
from msgspec import Struct

from ...catalog.models import Tokens
from ...catalog.names import bare_id, split_long_context
from ...catalog.request_log import LoggedRequest
from ...catalog.requests import ModelRequest
from ..records import TokenCount
from ..usage_records import SharedNotes

Counts = tuple[int, ...]  # the fields of `Tokens`, which add up quicker as a tuple
ByModel = dict[str, Counts]
_NOTHING: Counts = (0,) * len(Tokens.__struct_fields__)


class RecordedTotal(Struct, rename="camel", gc=False):
    input_tokens: TokenCount = 0
    cache_read_input_tokens: TokenCount = 0
    cache_creation_input_tokens: TokenCount = 0
    output_tokens: TokenCount = 0
    thinking_tokens: TokenCount = 0
    cache_creation_ephemeral1h_input_tokens: TokenCount = 0


def _counts(tokens: Tokens) -> Counts:
    thinking = tokens.thinking or 0
    return tokens.input, tokens.cache_read, tokens.cache_write, tokens.output, thinking, tokens.long_cache_write


def _add_to(totals: ByModel, model: str, counts: Counts) -> None:
    totals[model] = tuple(map(add, totals.get(model, _NOTHING), counts, strict=True))


class _Report(Struct, array_like=True):
    """One row of totals, and what had happened since the row before."""

    started_at: float  # when the counting began
    totals: ByModel  # by the id on the wire
    last: tuple[float, str]
    compactions: int
    for_switch: bool
    recorded: ByModel = {}  # by bare id: the conversation's own requests up to this row
    cut_short: list[tuple[str, str | None]] = []  # the models and levels of replies whose rows may lack their end


class RunningTotals(Struct, array_like=True):
    reported: _Report | None = None  # it waits for the next row's time, up to which the subagents' requests count
    _recorded: ByModel = {}
    _accounted: ByModel = {}  # beyond the recorded requests: the parent's totals, and what has been found already
    _subagent_requests: list[tuple[float, str, Counts]] = []
    _before_parent: list[_Report] = []
    _started_at: float = 0
    _last: tuple[float, str] = (0, "")  # the time and the id of the latest request or compaction
    _last_copied: tuple[float, str] = (0, "")
    _compactions: int = 0
    _auto_compacted: bool = False  # since the last request
    _for_switch: bool = False
    _cut_short: dict[str, tuple[str, str | None]] = {}  # by request id, or for subagents by their dials

    @property
    def waits_for_parent(self) -> bool:
        return bool(self._before_parent)

    def count(self, request: ModelRequest, is_copy: bool, earlier: ModelRequest | None = None) -> None:
        """`earlier` is the same request, as it has been counted before."""
        self.note_repeat(request, is_copy)
        self._auto_compacted = False
        for model, counts in () if is_copy else _growth(request, earlier):
            _add_to(self._recorded, model, counts)

    def count_later(self, request: ModelRequest, earlier: ModelRequest | None) -> None:
        self._subagent_requests += [(request.at, model, counts) for model, counts in _growth(request, earlier)]
        self._cut_short[f"subagent {request.model} {request.effort}"] = request.model, request.effort

    def note_ending(self, request: ModelRequest, has_ended: bool) -> None:
        if has_ended:
            self._cut_short.pop(request.id, None)
        else:
            self._cut_short[request.id] = request.model, request.effort

    def note_repeat(self, request: ModelRequest, is_copy: bool) -> None:
        self._note((request.at, request.id), is_copy)

    def note_compaction(self, row_id: str, at: float, is_copy: bool, is_auto: bool) -> None:
        is_copy = is_copy or not self._last[1]  # nothing was there to compact, so a fork has brought it along
        self._note((at, row_id), is_copy)
        if not is_copy:
            self._compactions, self._auto_compacted = self._compactions + 1, is_auto

    def note_switch(self) -> None:
        self._for_switch |= self._auto_compacted

    def _note(self, event: tuple[float, str], is_copy: bool) -> None:
        self._last = max(self._last, event)
        if is_copy:
            self._last_copied = max(self._last_copied, event)

    def report(self, started_at: float, totals: Mapping[str, RecordedTotal]) -> None:
        by_model: ByModel = {}
        for model, total in totals.items():  # a model with and without [1m] has two entries
            _add_to(by_model, split_long_context(model)[0], msgspec.structs.astuple(total))
        for_switch = self._for_switch and self._compactions == 1
        self.reported = _Report(started_at, by_model, self._last, self._compactions, for_switch)
        self.reported.cut_short = list(self._cut_short.values())
        self._cut_short = {key: dials for key, dials in self._cut_short.items() if key.startswith("subagent")}

    def settle(self, until: float, notes: SharedNotes) -> Iterator[LoggedRequest]:
        """Yields what the reported totals have beyond the requests that were made before that time."""
        if not (report := self.reported):
            return
        self.reported, self._compactions, self._for_switch = None, 0, False
        self._count_subagents(max(report.started_at, self._last_copied[0]), until)
        report.recorded = dict(self._recorded)
        notes.put(self._key(report, report.last), msgspec.json.encode(report.totals))
        if self._before_parent or (not self._started_at and self._last_copied[0] > report.started_at):
            self._before_parent.append(report)
        else:
            yield from self._unrecorded(report)

    def settle_with_parent(self, notes: SharedNotes) -> Iterator[LoggedRequest]:
        """Without the parent's totals, all of the fork's first report is taken to be the parent's."""
        reports, self._before_parent = self._before_parent, []
        first, has_own_work = reports[0], reports[0].recorded or reports[0].compactions
        stored = notes.get(self._key(first, self._last_copied)) if has_own_work else None
        inherited = msgspec.json.decode(stored, type=ByModel) if stored else first.totals
        for model, counts in inherited.items():
            _add_to(self._accounted, bare_id(model), counts)
        for model, counts in {} if stored else first.recorded.items():
            _add_to(self._accounted, model, tuple(-count for count in counts))
        for report in reports:
            yield from self._unrecorded(report)

    def _key(self, report: _Report, event: tuple[float, str]) -> str:
        return f"{report.started_at} {event[1]}"

    def _count_subagents(self, since: float, until: float) -> None:
        """Those before `since` are the parent's: /branch copies their files too."""
        self._subagent_requests.sort(reverse=True)
        while self._subagent_requests and self._subagent_requests[-1][0] < until:
            at, model, counts = self._subagent_requests.pop()
            if at >= since:
                _add_to(self._recorded, model, counts)

    def _unrecorded(self, report: _Report) -> Iterator[LoggedRequest]:
        self._started_at = report.started_at
        rests: list[tuple[str, Tokens]] = []
        for model, total in report.totals.items():
            bare = bare_id(model)
            known = tuple(
                map(add, report.recorded.get(bare, _NOTHING), self._accounted.get(bare, _NOTHING), strict=True)
            )
            # Fewer than known means that a process was killed before it had written its totals.
            if total != known and min(rest := tuple(map(sub, total, known, strict=True))[:4]) >= 0 and any(rest):
                counts = tuple(max(count, 0) for count in map(sub, total, known, strict=True))
                _add_to(self._accounted, bare, counts)
                rests.append((model, Tokens(*counts)))
        rests.sort(key=lambda found: -found[1].prompt)
        for place, (model, tokens) in enumerate(rests):
            request_id = f"{report.last[1]} {model} {sum(report.totals[model])}"
            request = ModelRequest(request_id, model, None, tokens, level_known=False)
            request.at = report.last[0] or report.started_at
            request.made_by = "compaction" if place < report.compactions else "background"
            if not tokens.prompt:  # the rest of a reply that was interrupted
                levels = {level for other, level in report.cut_short if bare_id(other) == bare_id(model)}
                request.made_by, request.level_known = "chat", len(levels) == 1
                request.effort = levels.pop() if request.level_known else None
            request.for_switch = report.for_switch and not place
            yield LoggedRequest(request)


def _growth(request: ModelRequest, earlier: ModelRequest | None) -> list[tuple[str, Counts]]:
    """A stand-in's answer is counted under both models, since the totals may have it under either."""
    counts = _counts(request.tokens)
    if earlier:
        counts = tuple(map(sub, counts, _counts(earlier.tokens), strict=True))
    return [(model, counts) for model in {bare_id(request.model), bare_id(request.asked or request.model)}]
