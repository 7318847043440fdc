"""Works out which model and effort a Claude Code subagent runs at."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...catalog.explanation import Explanation, Ignored, Resolution, Source, sources_in
from ...catalog.json_text import value_at
from ...catalog.models import Listing, Model
from ...catalog.names import bare_id, same_model, split_long_context
from ...catalog.subagents import Finding, Subagent, find_subagent, unknown_subagent
from ..contract import AppliedChoice, Workdir
from . import files
from .files import FAMILIES
from .flags import Flags
from .layers import Variables, as_level_source, clamped, level_named, read_layers, skill_alias_doubt, variable_level
from .plugins import find_plugins
from .subagent_files import agents_under, find_agents
from .subagent_format import FILE_FORMAT, INHERIT, check_model_id

if TYPE_CHECKING:
    from .explainer import SettingsExplainer

_MODEL, _FORCE, _EFFORT = (f"CLAUDE_CODE_SUBAGENT_{name}" for name in ("MODEL", "MODEL_FORCE", "EFFORT"))
_READS_CRLF_LENIENTLY = (2, 1, 358)  # 2.1.328 does not; the releases between were not measured
# In a subagent's file `default` is an unknown id, but a probe would read it as the alias. So this is probed instead.
_ANY_UNKNOWN_ID = "unknown-model"
_UNKNOWN_MODEL_DESCRIPTION = "Custom model"


class ClaudeSubagents:
    file_format = FILE_FORMAT

    def __init__(self, agents: list[Subagent], variables: Variables | None = None, picked: bool = False) -> None:
        """`picked` means that twodials sets the chat's level, which blanks the effort variable for that chat."""
        self.agents, self._picked = agents, picked
        self._model, self._effort = (variables and variables.winner(name) for name in (_MODEL, _EFFORT))
        self._remapped = lambda alias: variables and variables.winner(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL")
        self._layers = variables.layers if variables else []
        self._forced = variables and variables.is_on(_FORCE)
        variable = variables.winner(files.EFFORT_VARIABLE) if variables and not picked else None
        self._effort_variable = variable and variable_level(variable)

    @classmethod
    def read(cls, folder: Path, paths: Sequence[Path], picked: bool) -> ClaudeSubagents:
        layers = read_layers(folder)
        if paths:
            return cls(agents_under(paths), Variables(layers), picked)
        from .skills import find_skills

        plugins = find_plugins(folder, Flags(), layers).plugins
        definitions = (skill.definition for skill in find_skills(folder, Flags(), plugins))
        skills = [skill for skill in definitions if skill.pinned_model or skill.effort]
        return cls([*find_agents(folder, Flags(), plugins), *skills], Variables(layers), picked)

    def model_ids_in_use(self, agents: Sequence[Subagent]) -> list[str]:
        written = [*(agent.pinned_model for agent in agents), self._model and self._model.value, "opus"]
        return list(dict.fromkeys(_id_to_probe(name) for name in written if name and name.lower() != "inherit"))

    def review(self, agent: Subagent, listing: Listing) -> None:
        if agent.needs_new_release and () < _release(listing.version) < _READS_CRLF_LENIENTLY:
            why = f"Claude Code {listing.version} refuses an unquoted value like this one in a file with CRLF"
            agent.never_loads(why, "Put the value in quotes", agent.lines.get("description", 1))
        found = agent.findings
        if self._effort_variable and not self._effort_variable.ignored and agent.effort:
            message = f"{self._effort_variable} overrides the effort of every file"
            found.append(Finding("overridden", message, f"Unset it, or use {_EFFORT}", agent.lines.get("effort", 1)))
        if self._forced and (agent.model if self._model else agent.pinned_model) and not agent.is_prompt:
            message = f"{self._model or self._forced} overrides the model of every file"
            found.append(Finding("overridden", message, f"Unset {_FORCE}", agent.lines.get("model", 1)))

    def check_model_id(self, model_id: str, listing: Listing, line: int) -> Finding | None:
        return check_model_id(model_id, listing, line)

    def is_model_recognized(self, model: Model) -> bool:
        return model.description not in ("", _UNKNOWN_MODEL_DESCRIPTION)

    def parse_agent(self, agent: Subagent, content: bytes) -> Subagent | None:
        from .subagent_reading import parse_definition

        return parse_definition(agent, content.decode(errors="replace"))

    async def fetch_load_errors(self, workdir: Workdir, contents: Sequence[bytes]) -> dict[int, str]:
        """Claude Code ignores unknown keys, so `parse_agent` is sufficient."""
        return {}

    def explain_run(
        self, agent: Subagent, chat: AppliedChoice, listing: Listing, outside_plan_mode: str | None = None
    ) -> tuple[Explanation, Model | None]:
        """The chat's model outside plan mode still decides its family."""
        result = Explanation(self._model_of(agent, chat, listing, outside_plan_mode or chat.model))
        sent = str(result.model.sent)
        known = listing.find(_id_to_probe(sent)) if sent == "default" else None
        known = known or next((model for model in listing.models if same_model(model.sent_id, sent)), None)
        sources = [self._effort_variable] if self._effort_variable else []
        for source in (agent.source("effort", agent.effort), None if agent.is_prompt else self._effort):
            if source and source.value.isdecimal():
                sources.append(source)
            elif source:
                sources.append(as_level_source(source, level_named(source.value)))
        on_chats_model = same_model(sent, chat.model)
        takes_chats_level = on_chats_model or (agent.is_prompt and self._picked and bool(chat.level))
        if takes_chats_level:
            otherwise = Source.chat(chat.level)
        else:
            otherwise = Source.default("that model's saved or own level", known and known.default_level)
        result.effort = Resolution.first_active(sources, otherwise)
        result.follows = takes_chats_level and result.effort.source is otherwise
        wanted = str(result.effort.sent)
        if result.effort.source is otherwise and (on_chats_model or not takes_chats_level):
            result.effort.sent = None if wanted == "none" else wanted
        else:
            is_level = level_named(wanted)
            why = "capped, or not a level of that model" if is_level else "this value means that none is sent"
            result.effort.change_to(clamped(wanted, known.levels if known else FILE_FORMAT.levels), why)
        alias = result.model.source.value.lower() if result.model.source else ""
        if "fable" in chat.model and alias in FAMILIES and self._remapped(alias):
            doubt = "Under Fable, a subagent has been seen to pass over the variable that remaps its alias"
            result.doubts.append(doubt)
        if agent.is_prompt and result.model.source and (doubt := skill_alias_doubt(result.model.source, self._layers)):
            result.doubts.append(doubt)
        if not known:
            result.doubts.append(f"Claude Code has not said what {sent} is")
        if self._effort and self._effort.value.isdecimal() and result.effort.source == self._effort:
            result.doubts.append(f"What a number in {_EFFORT} does has not been measured")
        return result, known

    def _model_of(self, agent: Subagent, chat: AppliedChoice, listing: Listing, own_model: str) -> Resolution:
        from_file = agent.source("model", agent.model)
        if agent.is_prompt:
            ordered = [from_file]
        elif self._forced and agent.pinned_model:  # even if the variable's model is refused
            ordered = [self._model, replace(self._forced, value=INHERIT), from_file]
        else:
            ordered = [self._model, from_file] if self._forced else [from_file, self._model]
        sources = [
            replace(source, ignored=Ignored.NOT_ALLOWED) if _id_to_probe(source.value) in listing.refused else source
            for source in ordered
            if source
        ]
        model = Resolution.first_active(sources, Source.chat(chat.model))
        requested = str(model.sent)
        alias, chat_words = requested.lower(), bare_id(own_model).split("-")
        if alias == "inherit" and agent.name == "Explore" and not agent.path and "fable" in chat_words:
            opus = listing.find("opus")
            model.change_to(opus.sent_id if opus else "opus", "Explore goes no higher than Opus")
        elif alias == "inherit":
            model.change_to(chat.model, "the chat's model")
        elif alias in FAMILIES and alias in chat_words and model.source is from_file and not agent.is_prompt:
            model.change_to(own_model, "the chat's own family means the chat's exact model")
        elif (
            alias != "default" and model.source and model.source.rank != "below" and (known := listing.find(requested))
        ):
            model.change_to(known.sent_id, "what it resolves to")
        model.sent = split_long_context(str(model.sent))[0]
        return model


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


def _id_to_probe(written: str) -> str:
    return _ANY_UNKNOWN_ID if written.lower() == "default" else written


def _doubts_about_the_call(explainer: SettingsExplainer) -> list[str]:
    """Names what may stop or rewrite the tool call that starts a subagent."""
    causes = [*filter(explainer.flags.line.has, ("--tools", "--disallowed-tools")), explainer.pins.lean_start]
    for layer in explainer.layers:
        hooks = value_at(layer.settings, ("hooks", "PreToolUse"))
        matchers = [str(value_at(hook, ("matcher",))) for hook in hooks] if isinstance(hooks, list) else []
        if any(re.search(r"\b(Agent|Task)\b", matcher) for matcher in matchers):
            causes.append(f"A PreToolUse hook in {layer.where}")
    return [f"{cause} may stop or change the call that starts it" for cause in causes if cause]


async def explain_subagent(folder: Path, name: str, explainer: SettingsExplainer, chat: Explanation) -> Explanation:
    import asyncio

    from .fast import subagent_fast
    from .listing import list_models
    from .probe import probing

    flags, applied = explainer.flags, explainer.settings.applied
    in_force = explainer.planned or AppliedChoice(applied.model, applied.level)
    agents = await asyncio.to_thread(find_agents, folder, flags, explainer.pins.plugins)
    subagent_set = ClaudeSubagents(agents, explainer.variables)
    agent = find_subagent(name, subagent_set.agents)
    if not agent:
        result = unknown_subagent(name, subagent_set.agents)
        result.doubts += chat.doubts
        if flags.line.has("--add-dir") or any(other.name.endswith(f":{name}") for other in agents):
            result.doubts.append("It may be in an added folder, or be short for a plugin's subagent")
        return result
    # Without the chat's own model and level, so that each model shows the level that it gets by itself.
    plain = Flags(settings=flags.settings, setting_sources=flags.setting_sources)
    async with probing(folder, plain) as probe:
        ids = [applied.model, in_force.model, *subagent_set.model_ids_in_use([agent])]
        listing = await list_models(probe, await probe.initialize(), ids)
    subagent_set.review(agent, listing)
    if not agent.loads:
        return unknown_subagent(name, subagent_set.agents)
    result, known = subagent_set.explain_run(agent, in_force, listing, applied.model)
    if explainer.planning:
        own = [layer for layer in explainer.layers if layer.source != "projectSettings"]
        if all(source.value != "false" for source in sources_in(own, "useAutoModeDuringPlan")):
            result.doubts.append("In plan mode, Claude Code may refuse to start it")
    source, caps = result.effort.source, sources_in(explainer.layers, "maxEffortLevel")
    if caps and source and source.rank != "below" and not level_named(source.value):
        result.doubts.append(f"Under {caps[0].where}, a subagent can be sent a level in spite of {source}")
    result.fast = subagent_fast(chat.fast, in_force.model, known)
    explainer.apply_rewrites(result, skip_override=bool(known))  # the listing has applied it to a model that it has
    result.doubts += [*chat.doubts, *filter(None, [agent.doubt]), *_doubts_about_the_call(explainer)]
    result.problems = agent.format_findings(agent.findings) + chat.problems
    result.notes.append("A model or effort in the call that starts the subagent beats its file")
    return result
