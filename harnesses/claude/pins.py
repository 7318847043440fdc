"""Gathers what fixes a dial beside the settings: the prompt's skill, the main agent and a resumed conversation."""

from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec import Struct

from ...catalog.explanation import sources_in
from .flags import Flags, command_in
from .layers import ClaudeLayer, Pin, Variables
from .main_agent import main_agent_pin
from .plugins import Plugin, find_plugins


class Pins(Struct):
    skill: Pin
    agent: Pin
    resumed: Pin
    plugins: list[Plugin]
    doubts: list[str]
    lean_start: str | None  # the flag or the variable that keeps Claude Code from loading the user's files


def find_pins(
    folder: Path, flags: Flags, layers: Sequence[ClaudeLayer], variables: Variables, built_in_commands: Collection[str]
) -> Pins:
    line, plugin_set = flags.line, find_plugins(folder, flags, layers)
    switches = [variables.is_on(name) for name in ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")]
    lean_starts = [*filter(line.has, ("--bare", "--safe-mode")), *(switch.where for switch in switches if switch)]
    agent = main_agent_pin(folder, flags, layers, plugin_set.plugins)
    pins = Pins(Pin(), agent, Pin(), plugin_set.plugins, plugin_set.doubts, next(iter(lean_starts), None))
    if pins.lean_start and agent.model:
        pins.doubts.append(f"With {pins.lean_start}, the main agent may not load")
    if name := command_in(line):
        from .skills import find_skills, skill_pin

        skills = find_skills(folder, flags, pins.plugins)
        pins.skill = skill_pin(name, skills)
        is_found = any(name in skill.names for skill in skills)
        if is_found and (pins.lean_start or line.has("--disable-slash-commands")):
            named = line.has("--plugin-dir", "--add-dir")  # --bare still loads what it is pointed at
            pins.skill = Pin(doubts=[f"/{name} may or may not load beside those arguments"] if named else [])
        elif is_found and name in built_in_commands:
            pins.doubts.append(f"Claude Code has a /{name} of its own, and either may run")
        pins.doubts += [f"{source.where} may turn it off" for source in sources_in(layers, "skillOverrides", name)]
    if line.has("--continue", "--resume"):
        from .resumed import resumed_pin

        pins.resumed = resumed_pin(folder, flags, variables)
    pins.doubts += [*pins.skill.doubts, *agent.doubts, *pins.resumed.doubts]
    return pins
