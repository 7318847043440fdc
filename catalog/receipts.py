"""Makes a turn's receipt from the harness's account of its requests, and words it."""

from collections.abc import Sequence
from math import inf

from msgspec import Struct

from .conversation import Receipt, ReceiptPart
from .levels import label
from .models import FAST, Model
from .names import bare_id, display_name, same_model
from .requests import ModelRequest, as_sent, cost_range, model_for
from .text import format_cost, format_cost_range, format_duration, format_tokens, one_line, plural

_MAKERS = {
    "chat": "Part of the turn",
    "skill": "Skill",
    "subagent": "Subagent",
    "compaction": "Compaction",
    "background": "Background work",
}


class Shown(Struct, frozen=True):
    """What the composer showed when the message was sent."""

    model: Model
    level: str | None
    fast: bool = False
    plan_level: str | None = None  # the level that goes with the model that plan mode uses in its place

    def level_on(self, model_id: str) -> str | None:
        is_planning = self.model.plan_id and same_model(model_id, self.model.plan_id)
        return (is_planning and self.plan_level) or self.level

    def expects(self, model_id: str) -> bool:
        expected = self.model.sent_id, self.model.plan_id, *self.model.also_answers_as
        return any(same_model(model_id, known) for known in filter(None, expected))


def make_receipt(
    requests: Sequence[ModelRequest], models: Sequence[Model], shown: Shown | None, seconds: float, tool_calls: int = 0
) -> Receipt:
    """The receipt is headed by the chat's last request. `shown` is None for a turn that was taken elsewhere."""
    models = [shown.model, *models] if shown else models
    requests = [as_sent(request, models) for request in requests]
    own = [request for request in requests if request.made_by in ("chat", "skill")]
    main = next((request for request in reversed(own) if request.made_by == "chat"), (own or requests)[-1])
    asked = main.asked or main.model
    model = shown.model if shown else model_for(asked, models) or Model("", asked, display_name(asked))
    expected = shown.expects(main.model) if shown else same_model(asked, main.model)
    name = _name_of(main.model, models) if expected else model.name

    groups: dict[object, list[ModelRequest]] = {}
    for request in requests:
        if _dials(request) != _dials(main):
            groups.setdefault((request.made_by, request.name, _dials(request)), []).append(request)
    shown_level = shown and shown.level_on(main.model)
    level = main.effort if main.level_known else shown_level
    differs = shown and (level, main.fast) != (shown_level, shown.fast)
    thinking = [request.tokens.thinking for request in requests if request.tokens.thinking is not None]
    last = (own or requests)[-1]
    cost, cost_at_most, cost_is_partial = _cost(requests, models)
    return Receipt(
        model.id,
        main.model if expected else model.sent_id,
        main.model,
        level,
        round(seconds, 3),
        name=name,
        tool_calls=tool_calls,
        thinking_tokens=sum(thinking) if thinking else None,
        output_tokens=sum(request.tokens.output for request in requests) if last.tokens.prompt else None,
        cost=cost,
        context_tokens=(last.tokens.prompt + last.tokens.output or None) if own else None,  # a compaction changes it
        fast=main.fast,
        level_known=main.level_known,
        sent_as=_sent_as(model, level),
        shown=_setting(shown_level, shown.fast) if shown and differs else "",
        parts=tuple(_part(group, models) for group in groups.values()),
        cost_at_most=cost_at_most,
        cost_is_partial=cost_is_partial,
        long_cache=last.long_cache,
    )


def _dials(request: ModelRequest) -> tuple[object, ...]:
    return bare_id(request.model), request.level_known, request.effort, request.fast


def _name_of(sent_id: str, models: Sequence[Model]) -> str:
    """Names a model as the composer does. An alias for two models, as in plan mode, names neither."""
    model = model_for(sent_id, models)
    if not model or (model.plan_model and display_name(model.sent_id) not in model.name and not model.real_name):
        return display_name(sent_id)
    return model.full_name


def _cost(requests: Sequence[ModelRequest], models: Sequence[Model]) -> tuple[float | None, float | None, bool]:
    """Returns the least cost, the most if that is higher, and whether some requests have no known price."""
    known = [amounts for request in requests if request.tokens.prompt and (amounts := cost_range(request, models))]
    if not known:
        return None, None, False
    least, most = (round(sum(amounts), 9) for amounts in zip(*known, strict=True))
    return least, most if most > least else None, len(known) < len(requests)


def _sent_as(model: Model, level: str | None) -> str | None:
    return on_wire if (on_wire := model.sent_as(level)) != level else None


def _part(requests: Sequence[ModelRequest], models: Sequence[Model]) -> ReceiptPart:
    first, (cost, cost_at_most, _) = requests[0], _cost(requests, models)
    model = model_for(first.model, models)
    return ReceiptPart(
        first.made_by,
        first.name,
        first.model,
        first.effort,
        len(requests),
        fast=first.fast,
        model_name=_name_of(first.model, [each for each in models if each.id != "default"]),
        level_known=first.level_known,
        sent_as=model and _sent_as(model, first.effort),
        cost=cost,
        cost_at_most=cost_at_most,
    )


def _setting(level: str | None, fast: bool, sent_as: str | None = None) -> str:
    effort = label(level) if level else "no effort"
    return effort + (f" (sent as {sent_as})" if sent_as else "") + (f" · {FAST}" if fast else "")


def _cost_text(cost: float | None, at_most: float | None, is_partial: bool = False) -> str:
    if cost is None:
        return ""
    if is_partial:
        return f"at least {format_cost(cost)}"
    return format_cost_range(cost, at_most)


def summary_line(receipt: Receipt, width: float = inf) -> str:
    """The figures are those of the whole turn. One that is too wide breaks before the tokens."""
    setting = _setting(receipt.effort, receipt.fast, receipt.sent_as)
    if not receipt.level_known:
        setting = f"{_setting(receipt.effort, receipt.fast)} asked" if receipt.effort else "no effort asked"
    parts = [
        display_name(receipt.answered) if receipt.substituted else receipt.name,
        setting,
        format_duration(receipt.seconds) if receipt.seconds else "",
        plural(receipt.tool_calls, "tool call") if receipt.tool_calls else "",
    ]
    amounts = [
        "" if receipt.thinking_tokens is None else f"{format_tokens(receipt.thinking_tokens)} thinking",
        "" if receipt.output_tokens is None else f"{format_tokens(receipt.output_tokens)} output",
        _cost_text(receipt.cost, receipt.cost_at_most, receipt.cost_is_partial),
    ]
    halves = [text for half in (parts, amounts) if (text := " · ".join(filter(None, half)))]
    return line if len(line := " · ".join(halves)) <= width else " ·\n".join(halves)


def warning_line(receipt: Receipt) -> str:
    """Says how the chat's own request differed from what the composer showed, if it did."""
    if receipt.substituted:
        return f"{display_name(receipt.answered)} answered, not {receipt.name or display_name(receipt.asked)}"
    if receipt.shown == _setting(receipt.effort, not receipt.fast):
        return f"This ran {'with' if receipt.fast else 'without'} {FAST}"
    return receipt.shown and f"This ran with {_setting(receipt.effort, receipt.fast)}, not {receipt.shown}"


def part_line(part: ReceiptPart) -> str:
    maker = f"{_MAKERS.get(part.made_by, part.made_by)} {one_line(part.name, 60)}".rstrip()
    setting = _setting(part.effort, part.fast, part.sent_as) if part.level_known else "effort not recorded"
    count = plural(part.requests, "request") if part.requests > 1 else ""
    figures = [part.model_name or display_name(part.model), setting, count, _cost_text(part.cost, part.cost_at_most)]
    return f"{maker}: {' · '.join(filter(None, figures))}"


def deviation(receipt: Receipt) -> str:
    """Says how any of the chat's own requests differed from what was shown. Compactions and subagents do not count."""
    own = (part_line(part) for part in receipt.parts if part.made_by in ("chat", "skill"))
    return warning_line(receipt) or next(own, "")
