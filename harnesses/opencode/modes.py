"""OpenCode's modes, which are its primary agents."""

from typing import Any

from msgspec.structs import replace

from ...catalog.modes import Mode
from ...catalog.text import one_line

_BUILT_IN = {
    "build": Mode("build", "Build", "Edits files and runs commands, and asks only where your OpenCode config says so"),
    "plan": Mode("plan", "Plan", "Reads and plans. Its edit tools are off, but it can still run commands", plans=True),
}
_NOT_PRIMARY = ("general", "explore", "title", "summary", "compaction")


def mode_named(name: str, description: object = None) -> Mode:
    return _BUILT_IN.get(name) or Mode(name, one_line(name, 30), one_line(str(description or ""), 200))


def agents_in(config: dict[str, Any], start: str) -> dict[str, dict[str, Any]]:
    return {name: {} for name in (start, *_BUILT_IN, *_NOT_PRIMARY)} | (config.get("agent") or {})


def _mode_for_agent(name: str, agent: dict[str, Any], is_default: bool) -> Mode:
    mode = mode_named(name, agent.get("description"))
    if is_default or not (model := agent.get("model")):
        return mode
    own = f"Its config names {one_line(str(model), 60)}, but the model stays as you picked it"
    return replace(mode, about=". ".join(filter(None, [mode.about.removesuffix("."), own])))


def modes_in(config: dict[str, Any], start: str) -> tuple[Mode, ...]:
    return tuple(
        _mode_for_agent(name, agent, name == start)
        for name, agent in agents_in(config, start).items()
        if not (agent.get("disable") or agent.get("hidden"))
        and agent.get("mode", "subagent" if name in _NOT_PRIMARY else "all") != "subagent"
    )
