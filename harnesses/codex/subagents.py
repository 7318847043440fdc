"""Codex's subagents, which it calls roles: where they are, whether they load, and their model and effort."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ...catalog.errors import TwodialsError
from ...catalog.explanation import Explanation, Rank, Resolution, SettingsLayer, Source, sources_in, unknown_setting
from ...catalog.levels import LEVELS
from ...catalog.models import Listing, Model
from ...catalog.subagents import (
    Finding,
    Subagent,
    SubagentFormat,
    find_subagent,
    mark_duplicates,
    misspelt_keys,
    model_id_finding,
    unknown_subagent,
)
from ..contract import AppliedChoice, Workdir
from ..system import MAX_AGENT_BYTES, files_under, read_file
from . import files
from .files import EFFORT, MODEL
from .launch import override, program
from .rewrites import apply_rewrites

FILE_FORMAT = SubagentFormat("toml", EFFORT, LEVELS)
BUILT_IN = ("default", "explorer", "worker")
_REQUIRED = ("name", "description", "developer_instructions")


def read_role(path: str, declared_as: str | None = None, content: bytes | None = None) -> Subagent | None:
    """Reads a role's file, or returns None if it is no role. `declared_as` is its name in config.toml, if any.

    `content`, if given, is parsed in place of the file's.
    """
    agent = Subagent("codex", declared_as or Path(path).stem, path, declared_as=declared_as)
    meant_as_role = declared_as or f"{os.sep}agents{os.sep}" in path
    try:
        data = read_file(path, MAX_AGENT_BYTES) if content is None else content
        config = files.parse_config(data or b"")
    except (ValueError, TwodialsError) as error:
        why = f"it cannot be read ({error})"
        return agent.never_loads(why, "Fix the TOML", getattr(error, "lineno", 1)) if meant_as_role else None
    if not (meant_as_role or "developer_instructions" in config):
        return None
    if data is None:
        return agent.never_loads("there is no such file", "Fix config_file")
    for number, line in reversed(list(enumerate(data.decode("utf-8-sig").split("\n"), 1))):
        if key := re.match(r"\s*(\w+)\s*=", line):
            agent.lines[key[1]] = number
    texts = {key: value for key, value in config.items() if isinstance(value, str) and value.strip()}
    agent.name, agent.model, agent.effort = texts.get("name", agent.name), texts.get(MODEL), texts.get(EFFORT)
    for key in (*(() if declared_as else _REQUIRED), *config.keys() & {MODEL, EFFORT}):
        if key not in texts:
            agent.never_loads(f"it has no {key} that is text", f'Set {key} = "…"', agent.lines.get(key, 1))
    for finding in misspelt_keys(config, agent.lines, FILE_FORMAT):  # Codex drops a role with any unknown key
        agent.findings.append(finding)
        agent.never_loads("Codex refuses a role with an unknown key", finding.fix, finding.line)
    return agent


def _roles_under(paths: Sequence[Path]) -> list[Subagent]:
    return [role for path in files_under(paths, (".toml",)) if (role := read_role(path))]


def find_roles(layers: Sequence[SettingsLayer]) -> list[Subagent]:
    groups: list[list[Subagent]] = []
    for layer in layers:
        if not layer.path or Path(layer.path).name != "config.toml":
            continue
        folder, declared = Path(layer.path).parent, layer.settings.get("agents")
        roles = [
            read_role(str(folder / os.path.expanduser(str(file))), name)  # noqa: PTH111 (pathlib's raises)
            if (file := table.get("config_file"))
            else Subagent("codex", name)
            for name, table in (declared.items() if isinstance(declared, dict) else ())
            if isinstance(table, dict)
        ]
        group = [role for role in roles if role]
        group += [role for role in _roles_under([folder / "agents"]) if all(role.path != other.path for other in group)]
        for role in group if layer.ignored else ():
            role.never_loads(str(layer.ignored), "Start `codex` in the folder and trust it")
        groups.append(group)
    groups.append([Subagent("codex", name, kind="built-in") for name in BUILT_IN])
    mark_duplicates(groups)
    return [role for group in groups for role in group]


class CodexSubagents:
    file_format = FILE_FORMAT

    def __init__(self, agents: list[Subagent], layers: Sequence[SettingsLayer]) -> None:
        self.agents = agents
        self._model, self._effort = (
            next((source for source in sources_in(layers, "agents", key) if not source.ignored), None)
            for key in ("default_subagent_model", "default_subagent_reasoning_effort")
        )

    @classmethod
    def read(cls, workdir: Workdir, paths: Sequence[Path]) -> CodexSubagents:
        """Reads from the files alone, for an audit. A project's files count as they will once it is trusted."""
        projects = map(files.project_file, files.project_folders(workdir.folder))
        configs: list[tuple[Path, Rank]] = [(path, "project") for path in projects]
        configs.extend([(files.user_file(), "user"), (files.SYSTEM_FOLDER / "config.toml", "below")])
        layers = [SettingsLayer(str(path), rank, files.read_config(path), str(path)) for path, rank in configs]
        return cls(_roles_under(paths) if paths else find_roles(layers), layers)

    def model_ids_in_use(self, agents: Sequence[Subagent]) -> list[str]:
        ids = [*(agent.model for agent in agents), self._model and self._model.value]
        return list(dict.fromkeys(filter(None, ids)))

    def review(self, agent: Subagent, listing: Listing) -> None:
        """Nothing to add: a role's file beats every other source."""

    def check_model_id(self, model_id: str, listing: Listing, line: int) -> Finding | None:
        return model_id_finding(model_id, listing, line)

    def is_model_recognized(self, model: Model) -> bool:
        """A hidden model of Codex's catalog has a description; an id outside the catalog has none."""
        return bool(model.description)

    def parse_agent(self, agent: Subagent, content: bytes) -> Subagent | None:
        return read_role(agent.path or "", agent.declared_as, content)

    async def fetch_load_errors(self, workdir: Workdir, contents: Sequence[bytes]) -> dict[int, str]:
        """Have Codex load temporary copies of `contents`: only it knows which keys and value types a role may have."""
        from tempfile import TemporaryDirectory

        from .server import serving

        with TemporaryDirectory(prefix="twodials-roles-") as temporary_directory:
            paths = [Path(temporary_directory).resolve() / f"{index}.toml" for index in range(len(contents))]
            command = program(workdir)
            for path, content in zip(paths, contents, strict=True):
                path.write_bytes(content)
                declaration = {"config_file": str(path), "description": "Repair candidate"}
                command += override(f"agents.twodials-repair-{path.stem}", declaration)
            async with serving(command, workdir.folder) as server:
                await server.config(workdir.folder)  # the configuration warnings precede this reply
        return {
            index: warning.partition(str(path))[2].lstrip(": ") or warning
            for index, path in enumerate(paths)
            for warning in server.warnings
            if str(path) in warning
        }

    def explain_run(
        self, agent: Subagent, chat: AppliedChoice, listing: Listing, outside_plan_mode: str | None = None
    ) -> tuple[Explanation, Model | None]:
        def sources(key: str, value: str | None, default: Source | None) -> list[Source]:
            return [source for source in (agent.source(key, value), default) if source]

        # [agents] applies first, and its model brings its own default level. The role's file comes on top.
        base = listing.find(self._model.value if self._model else chat.model)
        inherited, otherwise = chat.level, Source.chat(chat.level)
        if self._model:
            inherited = base.own_level if base else None
            otherwise = Source.default("that model's own default", inherited)
        model = Resolution.first_active(sources(MODEL, agent.model, self._model), Source.chat(chat.model))
        effort = Resolution.first_active(sources(EFFORT, agent.effort, self._effort), otherwise)
        effort.sent = inherited if effort.source is otherwise else effort.sent
        known = listing.find(str(model.sent))
        result = Explanation(model, effort, follows=effort.source is otherwise and not self._model)
        # Codex validates the role's model and effort only if they differ from those that it has by then.
        changed = known is not base or effort.sent != (self._effort.value if self._effort else inherited)
        if not known:
            result.doubts.append(f"Codex has not said what {model.sent} is")
        elif refusal := self._refusal(base, known if changed else None, effort):
            return Explanation(problems=[f"Codex refuses to start it: {refusal}"], follows=False), known
        else:
            apply_rewrites(effort, known)
        return result, known

    def _refusal(self, base: Model | None, changed_to: Model | None, effort: Resolution) -> str | None:
        if self._model and base and not base.description and not base.listed:
            return f"{self._model} is not a model that it lists"
        for model, level in ((base, self._effort and self._effort.value), (changed_to, effort.sent)):
            if model and level and model.levels and level not in (*model.levels, *model.off_scale_levels):
                return f"{model.name} has no level {level}"
        return None


def explain_subagent(
    name: str, layers: Sequence[SettingsLayer], listing: Listing, chat: Explanation, warnings: Sequence[str]
) -> Explanation:
    subagent_set = CodexSubagents(find_roles(layers), layers)
    for agent in subagent_set.agents:
        if dropped := next((warning for warning in warnings if agent.path and agent.path in warning), None):
            agent.never_loads(dropped, "Fix the file")
    agent = find_subagent(name, subagent_set.agents)
    if not agent:
        return unknown_subagent(name, subagent_set.agents)
    level = chat.effort.source.value if chat.effort.source and chat.effort.sent is not None else None
    result, known = subagent_set.explain_run(agent, AppliedChoice(str(chat.model.sent), level), listing)
    if result.model.source:
        result.fast = Resolution(chat.fast.sent, Source.chat(str(chat.fast.sent or "default")))
        if chat.is_fast and not (known and known.fast_factors):
            result.fast.change_to(None, "the model does not list that tier")
        if agent.path and files.TIER in agent.lines:
            result.doubts.append(unknown_setting(f"{agent.path}: {files.TIER}"))
    result.doubts += [*chat.doubts, *filter(None, [agent.doubt])]
    result.problems += chat.problems
    result.notes.append("A model or effort in the call that starts it beats [agents], but not the role's file")
    return result
