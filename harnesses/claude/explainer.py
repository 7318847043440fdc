"""Explains Claude Code's dials. The values come from Claude Code, and the rules here only name their source.

An answer that the rules cannot account for is kept as it is, with a doubt.
"""

import re
from pathlib import Path

from msgspec.structs import replace

from ...catalog.explanation import Explanation, Ignored, Resolution, Source, sources_in
from ...catalog.json_text import value_at
from ...catalog.names import ALIAS_NAMES, bare_id, same_model, split_long_context
from ..contract import AppliedChoice
from . import files, ineffective_settings
from .fast import explain_fast
from .flags import Flags
from .launch import FAST_KEY
from .layers import (
    LEVELS,
    Variables,
    as_level_source,
    clamped,
    has_saved_level,
    level_named,
    loaded_layers,
    read_layers,
    skill_alias_doubt,
    variable_level,
)
from .listing import PLAN_MODE_ALIASES, ModelsReply, family_of, ignores_override, model_rows, row_for
from .pins import find_pins
from .probe import Probe
from .rewrites import EXTRA_BODY, level_on_wire, model_on_wire, overridden_id, variable
from .settings_reply import SettingsReply, StartReply
from .unmodelled import unmodelled_doubts

_RETIRED = re.compile(r"claude-(opus-4(-[01])?|4-opus)")  # Claude Code sends the newest Opus in their place
_PROVIDERS = {f"CLAUDE_CODE_USE_{name.upper()}": name for name in ("Bedrock", "Vertex", "Foundry")}


class SettingsExplainer:
    """Works out which setting decided the model and the effort, given the settings that Claude Code reported."""

    def __init__(self, probe: Probe, folder: Path, flags: Flags, start: object, settings: SettingsReply) -> None:
        """Reads files, so call it on a thread. `start` is the answer to initialize."""
        self.settings, self.flags = settings, flags
        self._probe, self._start = probe, StartReply.read(start, files.TITLE)
        self._rows = ModelsReply.read(start, files.TITLE).models
        self._all_layers = read_layers(folder, flags.settings)
        self._unreadable = ineffective_settings.unreadable(self._all_layers)
        self.layers = loaded_layers(self._all_layers, settings)
        self.variables = Variables(self.layers)
        commands = [command.name for command in self._start.commands]
        self.pins = find_pins(folder, flags, self.layers, self.variables, commands)
        self._doubts = [*flags.line.doubts, *probe.doubts, *self.pins.doubts]
        self._doubts += unmodelled_doubts(self.layers, self.variables)
        self._restrictions = sources_in(self.layers, "availableModels") + sources_in(self.layers, "deniedModels")
        mode = flags.permission_mode or value_at(settings.effective, ("permissions", "defaultMode"))
        self.planning = mode == "plan"
        self.planned: AppliedChoice | None = None  # after `explain`, if plan mode has switched the model

    async def explain(self) -> Explanation:
        result = Explanation(self._model(), doubts=self._doubts)
        if self.flags.agent and (pinned := self.pins.agent.model):
            result.named_files.append(pinned.path or "")
        is_pinned = await self._apply_pins(result)
        applied = self.settings.applied
        self._resolve_model(result)
        result.doubts += [f"{cause} may change which model is resumed" for cause in self._resuming_hazards(result)]
        aliases = [
            row.value
            for row in self._rows
            if row.value in ALIAS_NAMES and row.resolved_model and same_model(row.resolved_model, applied.model)
        ]
        requested = result.model.source.value if result.model.source else ""
        chosen = bare_id(requested)
        saved_as = self._before_overrides(applied.model)
        aliases += [alias for alias in ALIAS_NAMES if alias in bare_id(saved_as).split("-") and alias == chosen]
        result.effort = self._effort(saved_as, aliases, result.doubts)
        planner = self._planner(result.model.source)
        if planner:
            await self._plan_mode(result, chosen, planner)
        has_fast = row_for(self._rows, "", str(result.model.sent)).supports_fast_mode
        explain_fast(result, self.flags, self.layers, self._start, has_fast)
        if self.flags.settings.get(FAST_KEY) and has_fast and (is_pinned or (planner and self.planning)):
            result.doubts.append("Claude Code does not report Fast for a model that it switches to after starting")
        is_ignored = await ignores_override(self._probe, self.settings, str(result.model.sent))
        self.apply_rewrites(result, skip_override=is_ignored, remapped=bool(self._remap(requested, applied.model)))
        if chain := self.flags.fallback_model or self.settings.effective.get("fallbackModel"):
            names = ", then ".join(map(str, chain if isinstance(chain, list) else str(chain).split(",")))
            result.notes.append(f"When the model is overloaded it falls back to {names}, each at its own saved level")
        ineffective_settings.add_bad_values(result, self.settings.errors, self._all_layers, self.layers)
        result.problems += ineffective_settings.ignored_values(result, bare_id(saved_as))
        result.problems += ineffective_settings.outdated_levels(self.layers, saved_as, chosen or "default")
        result.problems[:0] = [problem for _, problem in self._unreadable]
        result.ignored_files |= {layer.where: problem for layer, problem in self._unreadable}
        return result

    def _model(self) -> Resolution:
        keys, pins = sources_in(self.layers, "model"), self.pins
        flag = Source("flag", "--model", self.flags.model) if self.flags.model else None
        ranked = [
            flag,
            pins.agent.model,
            *self.variables.sources("ANTHROPIC_MODEL"),
            pins.resumed.model,
        ]
        sources = [source for source in ranked if source]
        sources += [replace(key, ignored=Ignored.HIDDEN_BY_EMPTY_MODEL) if not keys[0].value else key for key in keys]
        for source in self.variables.sources("ANTHROPIC_DEFAULT_MODEL", "below"):
            refused = bare_id(source.value) in PLAN_MODE_ALIASES
            sources.append(replace(source, ignored=Ignored.NOT_ALLOWED) if refused else source)
        default = Source.default("Claude Code's own default", "default")
        if skills := pins.skill.model:
            is_replaced = self.planning and self._planner(Resolution.first_active(sources, default).source)
            sources.insert(0, replace(skills, ignored=Ignored.BY_PLAN_MODE) if is_replaced else skills)
        return Resolution.first_active(sources, default)

    def _planner(self, source: Source | None) -> str | None:
        """Returns the alias that plan mode uses in place of this model, if it uses another.

        An agent's or a skill's alias is turned into an id first, so plan mode does not see it.
        """
        if not source or source in (self.pins.agent.model, self.pins.skill.model):
            return None
        return PLAN_MODE_ALIASES.get(bare_id(source.value))

    async def _apply_pins(self, result: Explanation) -> bool:
        """Tells the probe, which loads no skill, agent or conversation, what they fix. Returns whether the model is."""
        pins, winner = self.pins, result.model.source
        changes: dict[str, str] = {}
        if winner and winner in (pins.skill.model, pins.agent.model, pins.resumed.model):
            changes["model"] = winner.value
            if bare_id(winner.value) == "default":
                result.doubts.append(f"{winner} may be sent as if it were an id")
            elif winner is pins.skill.model and (doubt := skill_alias_doubt(winner, self.layers)):
                result.doubts.append(doubt)
            elif self.planning and winner is pins.resumed.model and "haiku" in winner.value.lower():
                result.doubts.append(f"Plan mode may replace {winner}")
        if pins.skill.effort and not pins.skill.effort.ignored:
            changes["effortLevel"] = pins.skill.effort.value
        if changes:
            await self._probe.apply(changes)
            self.settings, self._rows = await self._probe.settings(), await model_rows(self._probe)
        return "model" in changes

    def _resuming_hazards(self, result: Explanation) -> list[str]:
        """Returns the settings beside which Claude Code has its own, unreported, rules for a resumed model."""
        resumed, winner = self.pins.resumed.model, result.model.source
        if not resumed or resumed.ignored or not winner:
            return []
        sent = self.settings.applied.model
        sources = [] if self._leads_to(winner.value, sent, sent) else [*self._restrictions]  # the winner is refused
        if winner is resumed:
            sources += [*filter(None, map(self.variables.is_on, _PROVIDERS)), *self._overrides().values()]
            sources += [source for source in result.model.active_sources if bare_id(source.value) in PLAN_MODE_ALIASES]
            sources += [source for source in result.model.active_sources[1:2] if source.rank == "below"]
            sources += [] if bare_id(resumed.value).startswith("claude-") else [resumed]
        elif winner is self.pins.agent.model or bare_id(winner.value) == "default":
            sources.append(winner)
        return list(map(str, sources))

    def _resolve_model(self, result: Explanation) -> None:
        model, resolved = result.model, self.settings.applied.model
        if model.sent == resolved:
            return
        if why := self._why_resolved(str(model.sent), resolved):
            model.change_to(resolved, why)
        else:
            result.doubts.append(f"Claude Code reports the model {resolved}, which does not follow from {model.source}")
            model.sent = resolved

    def _remap(self, requested: str, resolved: str) -> Source | None:
        """Returns the variable that remapped the alias to this id, if one did."""
        remap = self.variables.winner(f"ANTHROPIC_DEFAULT_{family_of(requested).upper()}_MODEL")
        return remap if remap and requested != resolved and same_model(remap.value, resolved) else None

    def _why_resolved(self, requested: str, resolved: str) -> str | None:
        """Returns None if no rule that we know leads from the one to the other."""
        alias = bare_id(requested)
        if remap := self._remap(requested, resolved):
            return f"{remap.where} remaps the alias"
        for key, override in self._overrides().items():
            if same_model(override.value, resolved) and self._leads_to(requested, key, resolved):
                return f"{override.where} rewrites it"
        limited = " and ".join(map(str, self._restrictions))
        if not self._leads_to(requested, resolved, resolved):
            if limited and self._is_listed_as("default", resolved):
                return f"not allowed by {limited}, so Default is used"
            is_replaced = _RETIRED.fullmatch(alias) and self._leads_to("opus", resolved, resolved)
            return "Claude Code replaces this retired model" if is_replaced else None
        if alias not in ALIAS_NAMES:
            return "Claude Code's spelling of it"
        enabled = (f" on {name} ({on.where})" for key, name in _PROVIDERS.items() if (on := self.variables.is_on(key)))
        reason = f"what the alias means{next(enabled, '')}"
        if self._start.fast_mode_state == "on":
            reason += " with Fast on"
        return f"{reason}, within {limited}" if limited else reason

    def _leads_to(self, requested: str, model_id: str, listed_as: str) -> bool:
        """Returns whether an id or an alias stands for the model. Claude Code's list calls that model `listed_as`."""
        alias = bare_id(requested)
        if alias not in ALIAS_NAMES:
            return same_model(requested, model_id)
        if alias == "default":
            return self._is_listed_as(alias, listed_as) or (self._alias_may_differ and "opus" in model_id)
        families = ("opus", "fable") if alias == "best" else (family_of(alias),)
        return any(
            family in model_id.lower()
            and (
                self._is_listed_as(family, listed_as)
                or self._alias_may_differ
                or all(row.value != family for row in self._rows)
            )
            for family in families
        )

    def _is_listed_as(self, alias: str, resolved: str) -> bool:
        return any(row.value == alias and same_model(row.resolved_model or "", resolved) for row in self._rows)

    @property
    def _alias_may_differ(self) -> bool:
        """Whether an alias can mean another version than the list gives: the newest that is allowed, or has Fast."""
        return bool(self._restrictions) or self._start.fast_mode_state == "on"

    def _overrides(self) -> dict[str, Source]:
        tables = [(layer, layer.settings.get("modelOverrides")) for layer in reversed(self.layers)]
        return {
            key: source
            for layer, table in tables
            if isinstance(table, dict)
            for key in table
            for source in layer.sources_for("modelOverrides", key)
        }

    def _before_overrides(self, resolved: str) -> str:
        """Returns the id before modelOverrides rewrote it, since a level is saved under the original id."""
        return next((key for key, source in self._overrides().items() if same_model(source.value, resolved)), resolved)

    def _effort(self, model_id: str, aliases: list[str], doubts: list[str]) -> Resolution:
        applied, flag = self.settings.applied, self.flags.effort
        sources = [variable_level(source) for source in self.variables.sources(files.EFFORT_VARIABLE)]
        if self.pins.skill.effort:
            sources.append(self.pins.skill.effort)
        if flag:
            level = "xhigh" if flag.lower() == "ultracode" else level_named(flag)
            sources.append(as_level_source(Source("flag", "--effort", flag), level))
        for layer in self.layers:
            sources += layer.effort_sources(model_id, aliases)
        effort = Resolution.first_active(sources, Source.default("the model's own default", applied.level))
        cap = self._cap(model_id, aliases)
        if effort.sent not in LEVELS:
            effort.change_to(None, "this value means that no effort is sent")
        elif cap and LEVELS.index(cap.value) < LEVELS.index(effort.sent):
            effort.change_to(cap.value, f"capped by {cap.where}")
        elif cap and cap.value == effort.sent and effort.source and effort.source.rank == "below":
            effort.steps.append(f"at most {cap.value}: capped by {cap.where}")
        levels = row_for(self._rows, applied.model, applied.model).supported_effort_levels
        if effort.sent != applied.level and clamped(str(effort.sent), levels) == applied.level:
            effort.change_to(applied.level, "the model lacks that level" if levels else "the model has no levels")
        elif effort.sent != applied.level:
            doubts.append(f"Claude Code reports the level {applied.level}, which does not follow from {effort.source}")
            effort.sent = applied.level
        if effort.source and effort.source.rank == "below" and not applied.level:
            effort.steps = ["the model has no levels"]
        return effort

    def _cap(self, model_id: str, aliases: list[str]) -> Source | None:
        """Returns the lowest maxEffortLevel of any file. Within a file, a model's own cap replaces the general one."""
        caps: list[Source] = []
        for layer in self.layers:
            found = layer.model_sources(model_id, aliases, "maxEffortLevel") + layer.sources_for("maxEffortLevel")
            caps += [source for source in found if source.value in LEVELS][:1]
        return min(caps, key=lambda cap: LEVELS.index(cap.value), default=None)

    async def _plan_mode(self, result: Explanation, chosen: str, planner: str) -> None:
        before = self.settings.applied.model
        await self._probe.apply({"model": planner})
        planner_applied = (await self._probe.settings()).applied
        model_id = planner_applied.model
        no_level_is_set = not result.effort.source or result.effort.source.kind == "default"
        if not self.planning:
            level = "its own default level" if no_level_is_set else "this same level"
            result.notes.append(f"In plan mode it sends {split_long_context(model_id)[0]}, at {level}")
            return
        rows = await model_rows(self._probe)
        change = result.model.rename_to if chosen == "opusplan" else result.model.change_to  # opusplan asks for it
        change(model_id, f"in plan mode, {chosen} is {planner}")
        if no_level_is_set and not has_saved_level(self.layers, self._before_overrides(model_id), planner):
            is_reported = not result.effort.steps
            result.effort.change_to(planner_applied.level, "the planning model's own default")
        else:  # a level saved for the planning model is not used, and hides its own default from us
            level = clamped(self.settings.applied.level, row_for(rows, planner, model_id).supported_effort_levels)
            result.effort.change_to(level, "the planning model lacks that level")
            is_reported = not (no_level_is_set or result.effort.steps)
        self.planned = AppliedChoice(model_id, None if result.effort.sent is None else str(result.effort.sent))
        if self.settings.effective.get("availableModels") is not None or self.settings.effective.get("deniedModels"):
            result.doubts.append("Plan mode under an allowlist may fall back to another model")
        elif not self.settings.applied.level or not is_reported or model_id == before:
            result.doubts.append("Claude Code does not report the level that plan mode's model gets")

    def apply_rewrites(self, result: Explanation, skip_override: bool, remapped: bool = False) -> None:
        """Applies the last changes before sending. `remapped` means that an alias variable gave the id."""
        model = result.model
        level = None if result.effort.sent is None else str(result.effort.sent)
        result.effort.change_to(*level_on_wire(self.settings, str(model.sent), level))
        base_id, _ = split_long_context(str(model.sent))
        model.change_to(base_id, "[1m] asks for the long context, and is not part of the id")
        provider = next((name for key, name in _PROVIDERS.items() if self.variables.is_on(key)), None)
        is_overridden = not skip_override and overridden_id(self.settings, base_id) != base_id
        if is_overridden and (override := self._overrides().get(base_id.lower())):
            model.rename_to(override.value, f"{override.where} rewrites it")
        elif str(model.sent).startswith("claude-") and not remapped and provider:
            provider_ids = [split_long_context(row.resolved_model or "")[0] for row in self._rows]
            spelling = next((candidate for candidate in provider_ids if same_model(candidate, str(model.sent))), None)
            if spelling != model.sent and not model.steps:
                model.change_to(spelling or model.sent, f"its id on {provider}")
                doubt = f"Claude Code turns the id into {provider}'s own as it sends, and does not report that"
                result.doubts.append(doubt)
        model.change_to(model_on_wire(self.settings, str(model.sent)), f"{EXTRA_BODY} rewrites the request")
        if (extra := self.variables.winner(EXTRA_BODY)) and re.search(
            '"(speed|service_tier)"', variable(self.settings, EXTRA_BODY)
        ):
            result.doubts.append(f"{extra.where} may set the speed")
