"""Sums recorded requests into a usage report, and finds what the dials have cost."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from .errors import UsageError
from .models import Model, Tokens
from .names import same_model
from .requests import ModelRequest, as_sent, cost_range

Split = Literal["day", "folder", "chat", "agent"]
USUAL_DAYS = 7


class Period(Struct, frozen=True):
    """Whole days in the local time zone. Without a first day, it takes in all records."""

    first: date | None
    last: date

    @classmethod
    def of_days(cls, days: int | None, last: date) -> Period:
        return cls(last - timedelta(days - 1) if days else None, last)

    @property
    def start(self) -> float:
        return datetime.combine(self.first, time()).timestamp() if self.first else float("-inf")

    @property
    def end(self) -> float:
        return datetime.combine(self.last + timedelta(1), time()).timestamp()


def parse_period(since: str | None, until: str | None, today: date) -> Period:
    last = today if until is None else _parse_day(until, today, "--until")
    if since is None or since.strip().lower() == "all":
        return Period.of_days(USUAL_DAYS if since is None else None, last)
    if (first := _parse_day(since, today, "--since")) > last:
        raise UsageError(f"The period would begin on {first}, after its last day, {last}")
    return Period(first, last)


def _parse_day(text: str, today: date, flag: str) -> date:
    word = text.strip().lower()
    try:
        if recent := re.fullmatch(r"([1-9]\d{0,3}) ?([dw])", word):  # today is the first of them
            day = today - timedelta(int(recent[1]) * (7 if recent[2] == "w" else 1) - 1)
        else:
            day = {"today": today, "yesterday": today - timedelta(1)}.get(word) or date.fromisoformat(word)
    except ValueError:
        day = None
    if not (day and 1971 <= day.year < 3000):
        raise UsageError(f"{text!r} is not a day. {flag} takes the likes of {today}, yesterday or 30d")
    return day


class RequestGroup(Struct, gc=False):
    """Requests that differ only in their tokens, which `request` has the sum of."""

    harness: str
    part: str  # the day, the folder or the chat, if the report is split so
    request: ModelRequest
    count: int
    longest_prompt: int
    switches: int
    lost_cache: Tokens
    chats_request: ModelRequest | None  # for a subagent or a skill: what its chat ran at then


class Cost(Struct, gc=False):
    """A sum of dollars at API prices."""

    least: float = 0
    most: float = 0  # differs where Fast's price is known only roughly
    is_partial: bool = False  # some requests have no known price

    @property
    def is_lower_bound(self) -> bool:
        return self.is_partial or self.most > self.least

    def add(self, amounts: tuple[float, float] | None) -> None:
        if amounts:
            self.least, self.most = self.least + amounts[0], self.most + amounts[1]
        else:
            self.is_partial = True


class Usage(Struct, gc=False):
    requests: int = 0
    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    thinking: int | None = None
    cost: Cost = field(default_factory=Cost)

    def add(self, priced: PricedGroup) -> None:
        tokens = priced.request.tokens
        self.requests += priced.group.count
        self.input += tokens.input
        self.cache_read += tokens.cache_read
        self.cache_write += tokens.cache_write
        self.output += tokens.output
        if tokens.thinking is not None:
            self.thinking = (self.thinking or 0) + tokens.thinking
        self.cost.add(priced.cost)

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write


class Setting(NamedTuple):
    """A model and a level as they were on the wire."""

    harness: str
    model: str
    effort: str | None
    level_known: bool


class PricedGroup(Struct, gc=False):
    group: RequestGroup
    request: ModelRequest  # as it was sent
    setting: Setting
    models: list[Model]  # with the prices that hold for the group's prompts
    cost: tuple[float, float] | None
    chats_level: str | None  # the level of a subagent's or a skill's chat, if that was another
    is_fast: bool
    usual_cost: tuple[float, float] | None  # without Fast


ModelsOf = Callable[[str, str], Sequence[Model]]  # by a harness and an id on the wire


def price_group(group: RequestGroup, models_of: ModelsOf) -> PricedGroup:
    def priced(model_id: str) -> list[Model]:
        return [
            replace(model, price=replace(model.price.at(group.longest_prompt), tiers=())) if model.price else model
            for model in models_of(group.harness, model_id)
        ]

    models = priced(group.request.model)
    asked = models_of(group.harness, group.request.asked or group.request.model)  # the level was set for that one
    request = as_sent(group.request, asked)
    setting, chats_level = _setting(group.harness, request, asked), None
    if (chats := group.chats_request) and setting.effort:
        chats_models = models_of(group.harness, chats.model)
        chats_level = _setting(group.harness, as_sent(chats, chats_models), chats_models).effort
    chats_level = None if chats_level == setting.effort else chats_level
    usual_id = models[0].fast_version_of if models else None
    usual_models = priced(usual_id) if usual_id else models
    usual_cost = cost_range(replace(request, model=usual_id or request.model, fast=False), usual_models)
    cost, is_fast = cost_range(request, models), request.fast or bool(usual_id)
    return PricedGroup(group, request, setting, models, cost, chats_level, is_fast, usual_cost)


def _setting(harness: str, request: ModelRequest, models: Sequence[Model]) -> Setting:
    effort = request.effort if request.level_known else None
    if effort and models:
        effort = models[0].sent_as(effort)
    # Ultra is never sent, so without its model the level on the wire is not known.
    is_known = request.level_known and effort != "ultra"
    return Setting(harness, request.model, effort if is_known else None, is_known)


def usage_by[Key: Hashable](groups: Iterable[PricedGroup], key: Callable[[PricedGroup], Key]) -> dict[Key, Usage]:
    """The costliest comes first."""
    sums: dict[Key, Usage] = {}
    for priced in groups:
        if (part := key(priced)) not in sums:
            sums[part] = Usage()
        sums[part].add(priced)
    return dict(sorted(sums.items(), key=lambda item: (-item[1].cost.least, -item[1].output)))


def total_of(groups: Iterable[PricedGroup]) -> Usage:
    return usage_by(groups, lambda _: None).get(None) or Usage()


class UsageFinding(Struct):
    """Spending that the user may not have meant, and that a dial can change."""

    kind: Literal["subagent", "skill", "switching", "fast", "stand_in"]
    requests: int = 0
    cost: Cost = field(default_factory=Cost)  # for switching and for Fast, only what they added
    harness: str = ""
    name: str = ""  # of the subagent or the skill
    model: str = ""
    effort: str | None = None
    asked: str = ""  # the model in whose place another answered
    chat_levels: set[str] = set()
    switches: int = 0
    lost_cache: int = 0
    compactions: int = 0


def findings_in(groups: Iterable[PricedGroup]) -> list[UsageFinding]:
    """The costliest comes first."""
    found: dict[tuple[object, ...], UsageFinding] = {}

    def note(finding: UsageFinding, requests: int, cost: tuple[float, float] | None) -> UsageFinding:
        key = finding.kind, finding.harness, finding.name, finding.model, finding.effort, finding.asked
        finding = found.setdefault(key, finding)
        finding.requests += requests
        finding.cost.add(cost)
        return finding

    for priced in groups:
        group, request, (harness, model, effort, _) = priced.group, priced.request, priced.setting
        if priced.chats_level and request.made_by in ("subagent", "skill"):
            finding = UsageFinding(request.made_by, harness=harness, name=request.name, effort=effort)
            note(finding, group.count, priced.cost).chat_levels.add(priced.chats_level)
        if group.switches:
            finding = note(UsageFinding("switching"), 0, _cost_of_lost_cache(priced))
            finding.switches += group.switches
            finding.lost_cache += group.lost_cache.prompt
        if request.for_switch:
            note(UsageFinding("switching"), group.count, priced.cost).compactions += group.count
        if priced.is_fast:
            usual = priced.usual_cost
            extra = priced.cost and usual and (priced.cost[0] - usual[0], priced.cost[1] - usual[1])
            note(UsageFinding("fast"), group.count, extra)
        if request.asked and not request.asked.startswith("arn:") and not same_model(request.asked, model):
            note(UsageFinding("stand_in", harness=harness, model=model, asked=request.asked), group.count, priced.cost)
    worth_saying = (each for each in found.values() if each.requests or each.lost_cache)
    return sorted(worth_saying, key=lambda each: -each.cost.least)


def _cost_of_lost_cache(priced: PricedGroup) -> tuple[float, float] | None:
    """What it cost to read those tokens again, less what they would have cost from the cache."""
    lost, request = priced.group.lost_cache, replace(priced.request, fast=False)  # Fast has a finding of its own
    again = lost if request.tokens.cache_write else Tokens(input=lost.prompt)
    paid = cost_range(replace(request, tokens=again), priced.models)
    cached = cost_range(replace(request, tokens=Tokens(cache_read=lost.prompt)), priced.models)
    return paid and cached and (paid[0] - cached[0], paid[1] - cached[1])


class UsageReport(Struct):
    period: Period
    split: Split | None
    groups: list[PricedGroup]
    first_request_at: float | None  # in any period
    problems: list[str]
    titles: dict[str, str] = {}  # of the costliest chats, by id
    audited: set[str] = set()  # the harnesses whose subagents twodials can read
    explained: set[str] = set()  # and those whose settings it can explain

    @property
    def records_since(self) -> date | None:
        return datetime.fromtimestamp(self.first_request_at).date() if self.first_request_at else None

    def part_of(self, priced: PricedGroup) -> str:
        """Returns the day, the folder, the chat or the agent by which the report is split."""
        request = priced.request
        if self.split != "agent":
            return priced.group.part
        return f"{request.made_by}:{request.name}" if request.name else request.made_by
