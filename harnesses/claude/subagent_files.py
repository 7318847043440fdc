"""Finding Claude Code's subagent files."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...catalog.subagents import Subagent, mark_duplicates
from ..system import files_under
from . import files
from .flags import Flags
from .plugins import Plugin
from .subagent_format import with_choice

BUILT_IN = {
    "general-purpose": None,
    "claude": None,
    "Explore": "inherit",
    "Plan": "inherit",
    "statusline-setup": "sonnet",
}

_SUFFIXES = (".md", ".markdown", ".txt")


def find_agents(folder: Path, flags: Flags, plugins: Sequence[Plugin]) -> list[Subagent]:
    """Returns every subagent that applies in the folder, highest priority first."""
    folders = files.project_folders(folder, "agents") if flags.reads("project") else []
    if flags.reads("user"):
        folders.append(files.config_folder() / "agents")
    from_flag = []
    for name, spec in flags.agents.items():
        if isinstance(spec, dict):
            agent = Subagent("claude", name, defined_by="--agents")
            from_flag.append(with_choice(agent, str(spec.get("model") or ""), str(spec.get("effort") or "")))
    built_in = [with_choice(Subagent("claude", name, kind="built-in"), model) for name, model in BUILT_IN.items()]
    managed = _read_all([files.managed_folder() / ".claude/agents"])
    groups = [managed, from_flag, *(_read_all([path]) for path in folders), *map(_read_plugin, plugins), built_in]
    mark_duplicates(groups)
    return [agent for group in groups for agent in group]


def agents_under(paths: Sequence[Path]) -> list[Subagent]:
    agents = _read_all(paths)
    # Two projects, or two plugins, may well each have an agent of one name.
    by_folder: dict[str, list[Subagent]] = {}
    for agent in agents:
        by_folder.setdefault((agent.path or "").rpartition(f"{os.sep}agents{os.sep}")[0], []).append(agent)
    for group in by_folder.values():
        mark_duplicates([group])
    return agents


def _read_plugin(plugin: Plugin) -> list[Subagent]:
    from .subagent_reading import read_plugin_agents

    found = {
        top: [path for path in files_under([top], (".md",)) if path.endswith(".md")] for top in plugin.paths("agents")
    }
    return [agent for top, paths in found.items() for agent in read_plugin_agents(plugin.name, top, paths)]


def _read_all(paths: Iterable[Path]) -> list[Subagent]:
    if not (found := files_under(paths, _SUFFIXES)):
        return []
    from .subagent_reading import read_agents

    return read_agents(found)
