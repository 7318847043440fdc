"""Lists Claude Code's models by switching to each in turn, to learn what it resolves to and which level it gets."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...catalog.errors import TwodialsError
from ...catalog.json_text import value_at
from ...catalog.levels import known_levels
from ...catalog.models import Listing, Model, Price
from ...catalog.names import bare_id, display_name, real_name, same_model, split_long_context
from ...catalog.text import host_of, one_line
from ..process.stdio import RefusedError
from ..wire import WireModel
from . import gateway
from .control import LOGGED_OUT, ControlClient
from .files import EFFORT_VARIABLE, FAMILIES, TITLE, config_folder, read_settings
from .flags import Flags
from .layers import ClaudeLayer, clamped, has_saved_level
from .modes import MANUAL, offered_modes
from .probe import probing
from .rewrites import id_on_wire, level_on_wire, overridden_id, variable
from .settings_reply import ON_A_PLAN, AppliedSettings, SettingsReply

_ACCEPTED_UNLISTED = {
    "best": "The most capable model that your account has",
    "opusplan": "Plans with Opus, and does the rest with Sonnet",
    "opus[1m]": "Opus with a 1M context",
    "sonnet[1m]": "Sonnet with a 1M context",
}
FAST_FACTOR = 2  # as in Claude Code's own costs
_LOGIN_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
PLAN_MODE_ALIASES = {"opusplan": "opus", "haiku": "sonnet"}


class ModelRow(WireModel):
    value: str
    resolved_model: str | None = None
    description: str = ""
    supported_effort_levels: list[str] = []
    supports_fast_mode: bool = False
    supports_auto_mode: bool = False


class ModelsReply(WireModel):
    models: list[ModelRow]


class Account(WireModel):
    token_source: str | None = None
    api_key_source: str | None = None
    subscription_type: str | None = None
    api_provider: str = "firstParty"


class InitializeReply(ModelsReply):
    account: Account = Account.model_construct()
    claude_code_version: str = ""
    current_permission_mode: str = MANUAL.id


class ContextUsageReply(WireModel):
    max_tokens: int | None = None
    auto_compact_threshold: int | None = None


async def model_rows(probe: ControlClient) -> list[ModelRow]:
    return ModelsReply.read(await probe.request("list_models"), TITLE).models


async def ignores_override(probe: ControlClient, settings: SettingsReply, model_id: str) -> bool:
    """Returns whether modelOverrides names a model that this release does not know. Leaves the probe on that model."""
    override = overridden_id(settings, model_id)
    if override == model_id:
        return False
    await probe.apply({"model": override})  # it is listed under the original's name, if that is known
    rows = await model_rows(probe)
    await probe.apply({"model": model_id})
    return any(row.value == override and row.description == "Custom model" for row in rows)


async def list_models(
    probe: ControlClient, about: object, also: Sequence[str], originals: Sequence[Path] = ()
) -> Listing:
    """`about` is the probe's reply to `initialize`.

    `originals` are the project's settings files, of which the probe has only the parts that are about models.
    """
    initial = InitializeReply.read(about, TITLE)
    settings = await probe.settings()
    configured = variable(settings, "ANTHROPIC_MODEL") or str(settings.effective.get("model") or "default")
    offered = [*(row.value for row in initial.models), *_ACCEPTED_UNLISTED]
    in_force = id_on_wire(
        settings, settings.applied.model, await ignores_override(probe, settings, settings.applied.model)
    )
    survey = ModelSurvey(probe, initial.models, settings)
    for model_id in dict.fromkeys([*offered, configured, *also]):
        await survey.add(model_id, listed=model_id in offered)
    if not any(model.sent_id == in_force for model in survey.models.values()):
        await survey.add(settings.applied.model, listed=False)
    models = [_with_plan_mode(model, survey.models, settings) for model in survey.models.values()]
    default_ids = [model.id for model in models if model.sent_id == in_force]
    overridable = "" if survey.pinned else one_line(variable(settings, EFFORT_VARIABLE), 20)
    logged_out = initial.account.token_source == "none" and not initial.account.api_key_source
    logged_out = logged_out and not any(map(_has_login, originals))
    return Listing(
        "claude",
        TITLE,
        tuple(models),
        default_model=configured if configured in default_ids else next(iter(default_ids), None),
        version=initial.claude_code_version,
        problem=LOGGED_OUT if logged_out else "",
        refused={name: f"Claude Code's settings do not allow {name} here" for name in survey.refused},
        effort_variable=f"{EFFORT_VARIABLE}={overridable}" if overridable else "",
        config_folder=str(config_folder()),
        provider=_provider(initial.account, settings, originals),
        fast_caveat=ON_A_PLAN if initial.account.subscription_type else "",
        starts_in_plan_mode=value_at(settings.effective, ("permissions", "defaultMode")) == "plan",
        modes=offered_modes(initial.current_permission_mode, _has_auto_mode(initial, settings)),
    )


def _has_auto_mode(initial: InitializeReply, settings: SettingsReply) -> bool:
    keys = (("disableAutoMode",), ("permissions", "disableAutoMode"))
    is_disabled = any(value_at(settings.effective, key) == "disable" for key in keys)
    return not is_disabled and any(row.supports_auto_mode for row in initial.models)


def _provider(account: Account, settings: SettingsReply, originals: Sequence[Path]) -> str:
    if account.api_provider != "firstParty":
        return one_line(account.api_provider.capitalize(), 40)
    urls = [value_at(read_settings(path), ("env", "ANTHROPIC_BASE_URL")) for path in originals]
    return next(filter(None, map(host_of, [*urls, variable(settings, "ANTHROPIC_BASE_URL")])), "Anthropic")


def _has_login(settings_file: Path) -> bool:
    settings = read_settings(settings_file)
    return bool(settings.get("apiKeyHelper")) or any(value_at(settings, ("env", name)) for name in _LOGIN_VARIABLES)


async def list_for_gateway(folder: Path, ids: Sequence[str]) -> Listing:
    """Lists the ids that Claude Code sends unchanged. A gateway's model called `sonnet` must stay `sonnet`."""
    env = gateway.DIRECT | gateway.WIDEST_WINDOW | {EFFORT_VARIABLE: ""}
    env |= {f"ANTHROPIC_DEFAULT_{family.upper()}_MODEL": family for family in FAMILIES if family in ids}
    async with probing(folder, Flags(settings={"env": env})) as probe:
        initial = InitializeReply.read(await probe.initialize(), TITLE)
        settings = await probe.settings()
        try:
            gateway.check_policy(source.settings for source in settings.sources if source.source == "policySettings")
        except TwodialsError as problem:
            return Listing("claude", TITLE, problem=str(problem))
        survey = ModelSurvey(probe, await model_rows(probe), settings)
        for model_id in ids:
            await survey.add(model_id, listed=True)
    models = tuple(model for model in survey.models.values() if same_model(model.id, model.sent_id))
    refused = {name: f"Claude Code does not send {name} here" for name in set(ids) - {model.id for model in models}}
    modes = offered_modes(initial.current_permission_mode, has_auto=False)  # its check runs on Anthropic's servers
    return Listing("claude", TITLE, models, refused=refused, config_folder=str(config_folder()), modes=modes)


class ModelSurvey:
    """Switches a probe to one model after another, and collects the models that it accepts and refuses."""

    def __init__(self, probe: ControlClient, rows: list[ModelRow], settings: SettingsReply) -> None:
        self.models: dict[str, Model] = {}
        self.refused: list[str] = []
        self._windows: dict[str, ContextUsageReply] = {}
        blocks = [source.settings.get("env") for source in settings.sources if source.source == "policySettings"]
        managed = {name: value for block in blocks if isinstance(block, dict) for name, value in block.items()}
        self.pinned = bool(managed.get(EFFORT_VARIABLE))  # a policy, which no pick beats
        self._probe, self._rows, self._settings, self._current = probe, rows, settings, settings.applied.model

    async def add(self, model_id: str, listed: bool) -> None:
        applied = await self._accepted(model_id)
        if not applied or self._slips_past_the_allowlist(model_id, applied.model):
            self.refused.append(model_id)
            return
        # While an unlisted model is in force, the list has a row for it or for an equivalent model.
        has_row = any(row.value == model_id for row in self._rows)
        row = row_for(self._rows if has_row else await model_rows(self._probe), model_id, applied.model)
        offered = [applied.level] if self.pinned else row.supported_effort_levels
        levels = known_levels(level_on_wire(self._settings, applied.model, level)[0] for level in offered)
        is_override_ignored = await ignores_override(self._probe, self._settings, applied.model)
        resolved = id_on_wire(self._settings, applied.model, is_override_ignored)
        overrides = self._settings.effective.get("modelOverrides")
        pairs = overrides.items() if isinstance(overrides, dict) else ()
        original = next((key for key, value in pairs if same_model(str(value), resolved)), None)
        name = display_name(model_id, original or resolved)
        window = await self._window_of(applied.model)
        rates = re.search(r" · \$(\d+(?:\.\d+)?)/\$(\d+(?:\.\d+)?) per Mtok.*", row.description)
        description = row.description[: rates.start()] if rates else row.description
        self.models[model_id] = Model(
            "claude",
            model_id,
            name,
            levels=levels,
            default_level=level_on_wire(self._settings, applied.model, applied.level)[0],
            resolved=resolved,
            description=_ACCEPTED_UNLISTED.get(model_id) or one_line(description, 200),
            context=window.max_tokens,
            compacts_at=window.auto_compact_threshold,
            price=Price(float(rates[1]), float(rates[2])) if rates else None,
            listed=listed,
            real_name=real_name(name, resolved),
            also_answers_as=(original,) if original else (),
            ignores_override=is_override_ignored,
            fast_factors=(FAST_FACTOR, FAST_FACTOR) if row.supports_fast_mode else (),
            fast_by_default=saves_fast(self._settings),
        )

    async def _window_of(self, model_in_force: str) -> ContextUsageReply:
        """It is the slowest question, and several aliases lead to one model."""
        if model_in_force not in self._windows:
            self._windows[model_in_force] = ContextUsageReply.model_construct()
            with suppress(RefusedError):
                reply = await self._probe.request("get_context_usage", detail="summary")
                self._windows[model_in_force] = ContextUsageReply.read(reply, TITLE)
        return self._windows[model_in_force]

    def _slips_past_the_allowlist(self, model_id: str, resolved: str) -> bool:
        """Detects a blocked alias that older releases accept as Default (which is exempt) if both mean one model."""
        if "availableModels" not in self._settings.effective or bare_id(model_id) not in FAMILIES:
            return False
        return [row.value for row in self._rows if same_model(row.resolved_model or "", resolved)] == ["default"]

    async def _switch(self, model_id: str) -> AppliedSettings:
        await self._probe.apply({"model": model_id})
        applied = (await self._probe.settings()).applied
        self._current = applied.model
        return applied

    async def _accepted(self, model_id: str) -> AppliedSettings | None:
        """Returns None for a blocked model. That succeeds but changes nothing, so it is retried from another one."""
        before = self._current
        applied = await self._switch(model_id)
        if applied.model != before or any(row.value == model_id for row in self._rows):
            return applied
        other_id = next((row.value for row in self._rows if row.resolved_model != before), None)
        if not other_id:
            family = split_long_context(model_id)[0]
            return applied if family in before or same_model(model_id, before) else None
        other = await self._switch(other_id)
        applied = await self._switch(model_id)
        return None if applied.model == other.model else applied


def family_of(alias: str) -> str:
    """Returns the family that an alias usually stands for outside plan mode, such as sonnet for opusplan."""
    return {"opusplan": "sonnet", "default": "opus", "best": "opus"}.get(bare_id(alias), bare_id(alias))


def saves_fast(settings: SettingsReply) -> bool:
    """Returns whether the user's settings keep Fast on from one session to the next."""
    return settings.effective.get("fastMode") is True and not settings.effective.get("fastModePerSessionOptIn")


def row_for(rows: Sequence[ModelRow], model_id: str, resolved: str) -> ModelRow:
    matches = [row for row in rows if row.value == model_id]
    matches += [row for row in reversed(rows) if same_model(row.resolved_model or row.value, resolved)]
    return matches[0] if matches else ModelRow.model_construct(value=model_id)


def _with_plan_mode(model: Model, models: dict[str, Model], settings: SettingsReply) -> Model:
    alias = PLAN_MODE_ALIASES.get(model.id)
    if not alias:
        return model
    if not (planner := models.get(alias)):
        return replace(model, plan_model=display_name(alias))
    expected = (*model.also_answers_as, *planner.also_answers_as)
    lowers = tuple((level, clamped(level, planner.levels)) for level in model.levels if level not in planner.levels)
    model = replace(model, plan_model=planner.full_name, plan_id=planner.sent_id, plan_lowers=lowers)
    layers = [ClaudeLayer("", "user", each.settings, source=each.source) for each in settings.sources]
    model = replace(model, also_answers_as=expected)
    if has_saved_level(layers, model.sent_id, family_of(model.id)):
        return model
    if has_saved_level(layers, planner.sent_id, alias):  # which plan mode does not use, and which hides its default
        return replace(model, plan_default_is_unknown=True)
    return replace(model, plan_default=planner.default_level)
