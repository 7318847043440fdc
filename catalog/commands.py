"""Slash commands: what a draft asks for, which commands match it, and which dials one runs with."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from .levels import Level, as_level, nearest
from .models import Model

_COMMAND = re.compile(r"/(\w[^\s/]{0,200})(?:\s|$)")


class Command(Struct, frozen=True):
    """A command or a skill, named without its slash."""

    name: str
    description: str = ""
    hint: str = ""  # its arguments, such as "[issue]"
    aliases: tuple[str, ...] = ()
    model: str = ""  # its own, which beats the chat's for one turn
    effort: str = ""  # likewise
    doubt: str = ""  # why it may run with other dials than those
    needs_interface: bool = False  # it runs only in the harness's own interface
    path: str = ""  # of its file, if the harness needs that to run it
    spelling: str = ""  # the name that the harness must be sent, if it is another
    level_words: tuple[tuple[str, str], ...] = ()  # first arguments that set its effort, each with its level
    takes_arguments: bool = True
    keeps_level: bool = False  # on a model whose effort keeps the cache, it runs at the level of the turn before
    subagent: str = ""  # the one that runs it, whose dials count where the command has none
    drops_level: bool = False  # it runs at the model's own level, whatever is picked or configured

    def with_arguments(self, arguments: str) -> Command:
        """Returns the command with the effort that its first argument names, options aside."""
        first = next((word for word in arguments.lower().split() if not word.startswith("-")), "")
        return replace(self, effort=level) if (level := dict(self.level_words).get(first)) else self

    @property
    def has_own_dials(self) -> bool:
        return bool(self.model or self.effort or self.drops_level)


# These always run in twodials. The harness's own would write its files, or leave the composer behind.
OWN_COMMANDS = (
    Command("model", "Pick a model", "[model] [level]"),
    Command("effort", "Set the reasoning effort", "[level]"),
    Command("fast", "Turn Fast on or off", "[on|off]"),
    Command("clear", "Start a new chat with these dials", "[title]"),
    Command("resume", "Pick up a chat or a conversation", "[search]"),
    Command("usage", "Show the plan's limits, and what was used"),
    Command("quit", "Quit twodials"),
)
# And these do, unless the harness has a command or a skill of that name.
SPARE_COMMANDS = (
    Command("plan", "Switch to plan mode", "[message]"),
    Command("rename", "Rename this chat", "[title]"),
    Command("help", "Show every key"),
    Command("new", "The same as /clear"),
    Command("cost", "The same as /usage"),
    Command("limits", "The same as /usage"),
    Command("exit", "The same as /quit"),
)


def is_ours(command: Command) -> bool:
    return any(command is ours for ours in (*OWN_COMMANDS, *SPARE_COMMANDS))


def command_name(draft: str) -> str | None:
    """Returns the first word without its slash, if it could name a command. A path such as /usr/bin cannot."""
    found = _COMMAND.match(draft)
    return found[1] if found else None


def arguments_of(draft: str) -> str:
    return "".join(draft.split(maxsplit=1)[1:]).strip()


def with_ours(listed: Sequence[Command]) -> list[Command]:
    """Returns the commands on offer, each name once. What runs here comes before what needs the harness's interface."""
    runnable = [command for command in listed if not command.needs_interface]
    by_name: dict[str, Command] = {}
    for command in (*OWN_COMMANDS, *runnable, *SPARE_COMMANDS, *listed):
        by_name.setdefault(command.name, command)
    return list(by_name.values())


def find_command(commands: Sequence[Command], name: str | None) -> Command | None:
    named = (command for command in commands if command.name == name and not command.needs_interface)
    aliased = (command for command in commands if name in (command.name, *command.aliases))
    return next(named, None) or next(aliased, None)


def matching_commands(commands: Sequence[Command], query: str) -> list[Command]:
    """Ranks by name: the very name, then its start, the start of one of its words, and any part of it.

    One that needs the harness's interface is offered only by its start.
    """
    query = query.lower()

    def rank(command: Command) -> int:
        names = [name.lower() for name in (command.name, *command.aliases)]
        tests = (
            query in names,
            names[0].startswith(query),
            any(word.startswith(query) for name in names for word in (name, *re.split(r"[-_:]", name))),
            any(query in name for name in names),
        )
        return tests.index(True) if any(tests[:2] if command.needs_interface else tests) else -1

    ranked = [(rank(command), command) for command in commands]
    return [command for place, command in sorted(ranked, key=lambda pair: pair[0]) if place >= 0]


def closest_command(commands: Sequence[Command], name: str) -> Command | None:
    """Returns the command that a mistyped or unfinished name most likely means."""
    from difflib import get_close_matches

    names = [each for command in commands for each in (command.name, *command.aliases)]
    word = re.split(r"[=,;]", name.lower())[0]
    unfinished = [each for each in names if each.startswith(word) or each.endswith(f":{word}")] if word else []
    alike = [each for each in names if each[:1] == word[:1]]  # a slip is seldom in the first letter
    close = get_close_matches(word, names, 1, 0.8) or get_close_matches(word, alike, 1, 0.65)
    return find_command(commands, next(iter(close or unfinished), None))


def command_dials(
    command: Command, model: Model, own_model: Model | None, effort: Level | None, planning: bool, variable_wins: bool
) -> tuple[Model, Level | None]:
    """Returns the model and the effort that a command runs with, in a chat on `model` at `effort`.

    `own_model` is the command's, if the harness allows it. With `variable_wins`, a variable beats the command's level.
    """
    if own_model and planning and model.plan_model and not command.subagent:
        # Plan mode's model beats it, but Default is still the command's.
        model = replace(model, plan_default=own_model.default_level)
    elif own_model:  # plan mode does not see a command's alias
        model = replace(own_model, plan_model=None, plan_id=None, plan_default=None, plan_lowers=())
    if command.drops_level:
        return replace(model, default_level=model.own_level), None
    wanted = effort if variable_wins else as_level(command.effort) or effort
    return model, wanted and nearest(wanted, model.levels)
