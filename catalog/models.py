"""Models, their prices, and the listing of what a harness offers in one folder."""

from msgspec import Struct

from .levels import Level, label
from .modes import Mode

FAST = "Fast"
FLEX = "flex"  # a slower and cheaper service tier, whose price we do not know


class Tokens(Struct, frozen=True, omit_defaults=True, gc=False):
    """The tokens of one request, or a sum of several."""

    input: int = 0  # without the cached ones
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0  # with the thinking
    thinking: int | None = None
    long_cache_write: int = 0  # the part of `cache_write` that is kept for an hour

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write


class Price(Struct, frozen=True, omit_defaults=True):
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    tiers: tuple[tuple[int, Price], ...] = ()  # the price for prompts longer than so many tokens, lowest first
    long_cache_write: float | None = None  # for a write that is kept for an hour

    def at(self, prompt_tokens: int) -> Price:
        return next((price for start, price in reversed(self.tiers) if prompt_tokens > start), self)

    def cost(self, tokens: Tokens) -> float | None:
        """Returns one request's cost, or None if it used the cache at an unknown price."""
        price = self.at(tokens.prompt)
        write_rate = price.cache_write or price.input  # most providers charge nothing extra for a write
        rates = (
            (tokens.input, price.input),
            (tokens.output, price.output),
            (tokens.cache_read, price.cache_read if price.input else 0),
            (tokens.cache_write - tokens.long_cache_write, write_rate),
            (tokens.long_cache_write, price.long_cache_write),
        )
        if any(count and rate is None for count, rate in rates):
            return None
        return sum(count * (rate or 0) for count, rate in rates) / 1e6

    def cost_at_most(self, tokens: Tokens) -> float:
        """For a spending limit: where the cache's price is unknown, its tokens count as any other input."""
        cost = self.cost(tokens)
        return self.cost(Tokens(tokens.prompt, output=tokens.output)) or 0 if cost is None else cost

    def __str__(self) -> str:
        return " / ".join(f"{round(rate, 2):g}" for rate in (self.input, self.output))


class Model(Struct, frozen=True, omit_defaults=True):
    harness: str
    id: str  # what the harness receives
    name: str
    levels: tuple[Level, ...] = ()
    default_level: str | None = None  # what is sent here without a pick; a config can put it off the scale
    own_level: str | None = None  # the default before any config
    resolved: str | None = None  # what the harness sends for an alias
    description: str = ""
    context: int | None = None
    compacts_at: int | None = None
    window_warning: str = ""  # if its window seems too small for the harness's own prompt
    price: Price | None = None
    listed: bool = True  # False for a model that is known only because someone named it
    ultra_sends: str | None = None
    off_scale_levels: tuple[str, ...] = ()  # levels that the model supports beyond the seven; a config may set them
    level_spellings: tuple[tuple[str, str], ...] = ()  # configured levels that are sent as another word
    plan_model: str | None = None  # the name of the model that plan mode uses in its place
    plan_id: str | None = None  # and the id that is sent for it
    plan_lowers: tuple[tuple[str, str | None], ...] = ()  # the levels that it lacks, each with what is sent for it
    plan_default: str | None = None  # the level that Default gives in plan mode, if no setting names one
    plan_default_is_unknown: bool = False  # the harness does not report that level here
    plan_level: str | None = None  # the level that plan mode uses, whatever is picked
    inherited_level: str | None = None  # what the harness's own interface sends in place of no effort
    history_format: str | None = None  # a switch between two formats compacts the chat
    fallback_level: str | None = None  # at which it compacts for a switch to no level, or to one that it lacks
    effort_keeps_cache: bool = False
    upgrade: str | None = None  # the model that the harness would offer in its place
    real_name: str = ""  # of the model that is sent, if a setting leads `id` to one that `name` does not suggest
    also_answers_as: tuple[str, ...] = ()  # the id before the user's own settings rewrote it
    ignores_override: bool = False  # the user's settings rewrite its id, but this release of the harness does not
    fast_factors: tuple[float, ...] = ()  # the least and the most that Fast multiplies the price by; none without Fast
    fast_version_of: str | None = None  # on a harness that lists Fast as a model: the id of the one without it
    fast_by_default: bool = False  # the user's own config turns Fast on
    usual_tier: str | None = None  # the service tier that the user's config names for when Fast is off
    provider: str = ""  # who receives its requests, on a harness that has several providers
    default_setting: str | None = None  # the harness's own word for Default, where that is none of `levels`
    other_settings: tuple[tuple[str, str | None], ...] = ()  # those that are not offered, each with the level it sends
    agent_levels: tuple[tuple[str, str | None], ...] = ()  # by agent or mode: its level when none is set

    @property
    def key(self) -> str:
        return f"{self.harness}:{self.id}"

    @property
    def full_name(self) -> str:
        return f"{self.name} → {self.real_name}" if self.real_name else self.name

    @property
    def sent_id(self) -> str:
        return self.resolved or self.id

    def level_in_force(self, effort: Level | None, planning: bool = False) -> str | None:
        return effort or (self.plan_default if planning else None) or self.default_level

    def default_in(self, mode: Mode | None) -> str | None:
        """Returns what Default means on this model in a mode, which may have a level of its own."""
        if mode and mode.plans and self.plan_level:
            return self.plan_level
        has_saved_level = self.level_of(self.default_setting) != self.own_level  # which beats the mode's
        if mode and not has_saved_level:
            return dict(self.agent_levels).get(mode.id, self.default_level)
        return self.default_level

    def level_in_mode(self, effort: Level | None, mode: Mode | None) -> str | None:
        """Also allows for the other model that plan mode may bring, with a Default of its own."""
        return effort or (self.plan_default if mode and mode.plans else None) or self.default_in(mode)

    def setting_for(self, level: str | None) -> str | None:
        """Returns what the harness must be set to, so that it sends a level that is in force."""
        return level if level in self.levels else self.default_setting

    def level_of(self, setting: str | None) -> str | None:
        return dict(self.other_settings).get(setting or "", setting)

    def sent_as(self, level: str | None, planning: bool = False) -> str | None:
        """Returns the value on the wire for a level that is in force."""
        if level == "ultra":
            return self.ultra_sends or level
        return dict((*self.level_spellings, *(self.plan_lowers if planning else ()))).get(level or "", level)

    def level_sent(self, effort: Level | None, planning: bool) -> str | None:
        """Returns the value on the wire for a pick, where None is Default."""
        return self.sent_as(self.level_in_force(effort, planning), planning)

    def fast_in_force(self, fast: bool | None) -> bool:
        return bool(self.fast_factors) and (self.fast_by_default if fast is None else fast)

    def effort_label(self, effort: Level | None) -> str:
        if effort:
            return label(effort)
        if self.default_level:
            return f"Default ({label(self.default_level)})"
        return "Default (none sent)" if self.levels else "No levels"

    def at(self, effort: Level | None, fast: bool | None = False) -> str:
        return f"{self.full_name} · {self.effort_label(effort)}" + (f" · {FAST}" if self.fast_in_force(fast) else "")


class Listing(Struct, frozen=True, omit_defaults=True):
    harness: str
    title: str
    models: tuple[Model, ...] = ()
    default_model: str | None = None  # the id that the harness starts with here
    own_default: str | None = None  # the same before any config
    version: str = ""
    problem: str = ""  # missing, logged out or broken, with what to do
    refused: dict[str, str] = {}  # ids that were asked about and cannot be used here, with the reason
    effort_variable: str = ""  # NAME=value of a variable that a picked level overrides
    config_folder: str = ""  # where the harness says that its settings and conversations are
    provider: str = ""  # who receives its requests
    provider_id: str = ""  # how the harness's records name that provider, if they do
    doubts: tuple[str, ...] = ()  # what could move a dial here without the harness reporting it
    fast_caveat: str = ""
    starts_in_plan_mode: bool = False
    modes: tuple[Mode, ...] = ()  # in the order of Shift+Tab. A new chat starts in the first
    list_prices: bool = True  # whether the makers' list prices apply to these models
    custom_provider: str = ""  # the user's own provider, whose models can be given levels
    shortlist: tuple[str, ...] = ()  # if it has any, the ids that the picker shows until the user searches

    def find(self, model_id: str | None) -> Model | None:
        return next((model for model in self.models if model.id == model_id), None)

    def fast_twin_of(self, model: Model) -> Model | None:
        """On a harness that lists Fast as a model: returns the one with it for the one without, and the reverse."""
        twins = (each for each in self.models if each.fast_version_of == model.id or each.id == model.fast_version_of)
        return next(twins, None)

    def planner_for(self, model: Model) -> Model:
        """Returns the model that answers for this one in plan mode."""
        return next((each for each in self.models if each.sent_id == model.plan_id), model)

    def covers(self, model_id: str) -> bool:
        return model_id in self.refused or self.find(model_id) is not None
