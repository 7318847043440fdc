"""The demo's models. They are made up to show every case, and say nothing of any real harness."""

from msgspec.structs import replace

from ...catalog.commands import Command
from ...catalog.levels import LEVELS, Level
from ...catalog.models import Model, Price
from ...catalog.modes import Mode
from ...catalog.names import display_name

_FIVE = LEVELS[1:6]
_WITH_GAP: tuple[Level, ...] = ("low", "medium", "high", "max")


def _price(input_rate: float, output_rate: float) -> Price:
    return Price(input_rate, output_rate, input_rate / 10, input_rate * 1.25)


def _with_details(model: Model, context: int, price: Price, about: str) -> Model:
    return replace(model, description=about, context=context, compacts_at=context * 9 // 10, price=price)


def _claude(model_id: str, resolved: str, levels: tuple[Level, ...], context: int, price: Price, about: str) -> Model:
    default = "medium" if levels else None
    plan_model = "Claude Opus 5.5" if model_id == "opusplan" else None
    name = display_name(model_id, resolved)
    model = Model("claude", model_id, name, levels, default, resolved=resolved, plan_model=plan_model)
    model = replace(model, fast_factors=(2, 2) if model_id in ("opus", "fable") else ())
    return _with_details(model, context, price, about)


def _codex(model_id: str, levels: tuple[Level, ...], default: Level, context: int, price: Price, about: str) -> Model:
    model = Model("codex", model_id, display_name(model_id), levels, default, ultra_sends="xhigh")
    model = replace(model, fast_factors=() if "oss" in model_id else (2, 2.5))
    return _with_details(model, context, price, about)


CLAUDE_MODELS = (
    _claude("opus", "claude-opus-5-5", _FIVE, 1_000_000, _price(4, 20), "For most work"),
    _claude("fable", "claude-fable-5-2", _FIVE, 1_000_000, _price(8, 40), "The largest here"),
    _claude("sonnet", "claude-sonnet-4-6", _WITH_GAP, 200_000, _price(3, 15), "Has a gap: no Extra high"),
    _claude("sonnet[1m]", "claude-sonnet-4-6[1m]", _WITH_GAP, 1_000_000, _price(3, 15), "With a long context"),
    _claude("haiku", "claude-haiku-4-5", (), 200_000, _price(1, 5), "Has no levels"),
    _claude("opusplan", "claude-sonnet-4-6", _WITH_GAP, 200_000, _price(3, 15), "Stands for two models"),
    _claude("claude-opus-4-5", "claude-opus-4-5", LEVELS[1:4], 200_000, _price(5, 25), "Stops at High"),
)
CODEX_MODELS = (
    _codex("gpt-6-sol", LEVELS, "medium", 400_000, _price(2, 10), "Has all seven levels"),
    _codex("gpt-5.5", LEVELS[1:5], "medium", 272_000, _price(5, 30), "Stops at Extra high"),
    _codex("gpt-5-pro", ("high",), "high", 272_000, _price(15, 120), "Has one level"),
    _codex("gpt-oss-20b", ("low", "high"), "low", 64_000, _price(0.1, 0.5), "Has two levels and a small context"),
)
MANUAL = Mode("manual", "Manual", "Asks before edits and commands")
ACCEPT_EDITS = Mode("edits", "Accept edits", "Edits the project's files without asking. Commands still ask")
MODES = (MANUAL, ACCEPT_EDITS, Mode("plan", "Plan", "Plans, and changes nothing until you approve", plans=True))
COMMANDS = (
    Command("compact", "Summarize the chat so far, to free its context"),
    Command("fix", "Fix an issue (project)", "[issue]"),
    Command("deep-review", "Review the changes with care (project)", effort="max"),
    Command("permissions", needs_interface=True),
)
