"""Lists Claude Code's commands and skills. It names them, but only their files have their own model and effort."""

import asyncio
import re
import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...catalog.commands import Command
from ...catalog.explanation import sources_in
from ..process.stdio import RefusedError
from ..wire import WireModel
from .control import ControlClient
from .files import TITLE
from .flags import Flags
from .layers import ClaudeLayer, level_named, read_layers, skill_alias_doubt
from .plugins import find_plugins
from .probe import probing
from .skills import Skill, find_skills, skill_in_subfolder, skill_pin

# Its own would change a dial or the conversation behind the composer's back, so twodials has commands of these names.
_REPLACED = ("model", "effort", "fast", "clear", "usage", "rename")
_NOT_FOR_PEOPLE = ("__remote-workflow", "workflow-launch-exec")
_FROM_A_SERVER, _FROM_A_SUBFOLDER = " (MCP)", re.compile(r"\(from (.+?)/\.claude/skills")
# Over stdio it does not list those that open a screen. Being here only spares the user a "no such command".
_INTERFACE_ONLY = """add-dir background branch btw bug cd changelog copy diff export feedback fork hooks ide keybindings
login logout memory permissions plugin rewind sandbox skills status statusline subtask tasks terminal-setup theme
workflows"""


class CommandRow(WireModel):
    name: str
    description: str = ""
    menu_description: str = ""
    argument_hint: str = ""
    aliases: list[str] = []
    builtin: bool = False


class CommandsReply(WireModel):
    commands: list[CommandRow] = []


def _in_files(folder: Path) -> list[Command]:
    layers = read_layers(folder)
    skills = find_skills(folder, Flags(), find_plugins(folder, Flags(), layers).plugins)
    commands: list[Command] = []
    for skill in skills:
        is_off = any(source.value == "off" for source in sources_in(layers, "skillOverrides", skill.names[0])[:1])
        if skill.definition.shadowed or not skill.user_may_run or is_off:
            continue
        commands.append(_command_of(skill, layers))
    return commands


def _command_of(skill: Skill, layers: list[ClaudeLayer]) -> Command:
    name, *aliases = dict.fromkeys(skill.names)
    pin = skill_pin(name, [skill])
    doubt = next(iter(pin.doubts), "") or (pin.model and skill_alias_doubt(pin.model, layers)) or ""
    model = pin.model.value if pin.model else ""
    effort = pin.effort.value if pin.effort and not pin.effort.ignored else ""
    path = skill.definition.path or ""
    return Command(
        name, skill.description, skill.hint, tuple(aliases), model, effort, doubt, path=path, subagent=skill.subagent
    )


def _in_its_file(row: CommandRow, by_name: dict[str, Command], folder: Path) -> Command:
    if row.builtin or row.name.endswith(_FROM_A_SERVER):
        return Command(row.name)
    nested = _FROM_A_SUBFOLDER.search(row.description)
    if nested and (skill := skill_in_subfolder(folder / nested[1], row.name.rpartition(":")[2])):
        return _command_of(skill, read_layers(folder))
    return (not nested and by_name.get(row.name)) or Command(row.name, doubt=skill_pin(row.name, []).doubts[0])


def _with_built_in_dials(command: Command, row: CommandRow) -> Command:
    """Its list does not say which of its own commands move a dial. These do, as measured."""
    if row.builtin and (levels := re.match(r"\[(low(?:\|\w+)+)\]", row.argument_hint)):  # /code-review
        words = (*levels[1].split("|"), "med")
        return replace(command, level_words=tuple((word, level) for word in words if (level := level_named(word))))
    if row.builtin and row.name == "insights":
        return replace(command, doubt="it also makes many requests of its own, to a model that it chooses")
    return command


def _listed(reply: object, in_files: list[Command], folder: Path) -> list[Command]:
    by_name = {name: command for command in reversed(in_files) for name in (*command.aliases, command.name)}
    commands: list[Command] = []
    for row in CommandsReply.read(reply, TITLE).commands:
        if not (row.builtin and row.name in (*_REPLACED, *_NOT_FOR_PEOPLE)):
            found = _in_its_file(row, by_name, folder)
            name, description = row.name.removesuffix(_FROM_A_SERVER), row.menu_description or row.description
            found = replace(found, name=name, spelling=row.name, aliases=tuple(row.aliases))
            commands.append(_with_built_in_dials(replace(found, description=description, hint=row.argument_hint), row))
    return [*commands, *(Command(name, needs_interface=True) for name in _INTERFACE_ONLY.split())]


async def commands_without_chat(folder: Path) -> list[Command]:
    """The probe loads no command from a file, since with those it would load the folder's hooks and servers."""
    async with probing(folder) as probe:
        reply = await probe.initialize()
    in_files = await asyncio.to_thread(_in_files, folder)
    return [*in_files, *_listed(reply, [], folder)]


class LiveCommands:
    """The commands of a running Claude Code, which is told to read their files again if those have changed."""

    def __init__(self, client: ControlClient, folder: Path, started_at: float) -> None:
        self._client, self._folder = client, folder
        self._loaded_at = started_at
        self._paths: set[str] | None = None

    async def list(self) -> list[Command]:
        now, in_files = time.time(), await asyncio.to_thread(_in_files, self._folder)
        paths = {command.path for command in in_files}
        if self._paths not in (None, paths) or await asyncio.to_thread(self._has_changed, paths):
            with suppress(RefusedError):
                await self._client.request("reload_skills")
        self._loaded_at, self._paths = now, paths
        return await asyncio.to_thread(_listed, await self._client.initialize(), in_files, self._folder)

    def _has_changed(self, paths: set[str]) -> bool:
        with suppress(OSError):
            return any(Path(path).stat().st_ctime >= self._loaded_at for path in paths)
        return True
