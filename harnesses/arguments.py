"""Reads the arguments that a user passes through to a harness."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from ..catalog.errors import UsageError
from ..catalog.text import one_line

Arity = Literal["none", "one", "optional", "many"]  # how many values an option takes


class KnownOption(Struct, frozen=True):
    name: str  # the last of its spellings
    arity: Arity
    moves_dials: bool


def option_table(harmless: Mapping[Arity, str], moving: Mapping[Arity, str]) -> dict[str, KnownOption]:
    """Builds a table by spelling, from texts such as `-p|--print --verbose`."""
    return {
        spelling: KnownOption(spellings.rpartition("|")[2], arity, texts is moving)
        for texts in (harmless, moving)
        for arity, text in texts.items()
        for spellings in text.split()
        for spelling in spellings.split("|")
    }


class CommandLine(Struct):
    """A harness's arguments, each accounted for once."""

    options: list[tuple[KnownOption, str]] = []  # in order, once for each value
    subcommands: list[str] = []
    words: list[str] = []  # the prompt, and whatever else is no option
    unknown: list[str] = []  # options that are not in the table, or that lack their value

    def values(self, name: str) -> list[str]:
        return [value for option, value in self.options if option.name == name]

    def last(self, name: str) -> str | None:
        return next(reversed(self.values(name)), None)

    def has(self, *names: str) -> bool:
        return any(option.name in names for option, _ in self.options)

    @property
    def moving(self) -> list[str]:
        """The options that are not known to leave the dials alone."""
        return [*(option.name for option, _ in self.options if option.moves_dials), *self.unknown]

    @property
    def doubts(self) -> list[str]:
        return [f"twodials does not know what {one_line(name, 60)} does" for name in dict.fromkeys(self.unknown)]


def read_command_line(
    args: Sequence[str], table: Mapping[str, KnownOption], subcommands: Mapping[str, Collection[str]] | None = None
) -> CommandLine:
    """Reads arguments as the harnesses do. `subcommands` has those that can follow each one, and "" has the first."""
    line, rest = CommandLine(), list(reversed(args))
    while rest:
        arg = rest.pop()
        if arg == "--":
            line.words += reversed(rest)
            break
        if _is_option(arg):
            _read_option(arg, rest, table, line)
        elif not line.words and arg in (subcommands or {}).get(line.subcommands[-1] if line.subcommands else "", ()):
            line.subcommands.append(arg)
        else:
            line.words.append(arg)
    return line


def _is_option(arg: str) -> bool:
    return arg.startswith("-") and arg != "-"


def _read_option(arg: str, rest: list[str], table: Mapping[str, KnownOption], line: CommandLine) -> None:
    """Adds one option to `line`, and takes its values off the end of `rest`."""
    is_long = arg.startswith("--")
    name = arg.partition("=")[0] if is_long else arg[:2]
    attached, option = arg[len(name) :], table.get(name)
    if not option:
        line.unknown.append(name)  # without its value, which may be a secret
    elif option.arity == "none":
        if attached and (is_long or attached[0] in "-="):
            line.unknown.append(name + attached[0])
            return
        line.options.append((option, ""))
        if attached:  # -pc is -p -c
            rest.append(f"-{attached}")
    elif attached:
        line.options.append((option, attached.removeprefix("=")))
    elif option.arity == "optional":
        line.options.append((option, rest.pop() if rest and not _is_option(rest[-1]) else ""))
    elif not rest:
        line.unknown.append(f"{name} without a value")
    else:
        line.options.append((option, rest.pop()))
        while option.arity == "many" and rest and not _is_option(rest[-1]):
            line.options.append((option, rest.pop()))


def options_in(args: Sequence[str], *names: str) -> list[str]:
    """Returns an option's values in order, whether written `--name value`, `--name=value` or `-nvalue`."""
    args = args[: args.index("--")] if "--" in args else args
    values: list[str] = []
    for index, arg in enumerate(args):
        for name in names:
            if arg == name:
                values.append(args[index + 1] if index + 1 < len(args) else "")
            elif arg.startswith(name + "=") or (len(name) == 2 and arg.startswith(name)):
                values.append(arg[len(name) :].removeprefix("="))
    return values


def choice_conflict(option: str) -> UsageError:
    return UsageError(f"{option} after -- would overrule the choice. Give --model and --effort before the --")


def refuse_choice_options(args: Sequence[str], *names: str) -> None:
    for name in names:
        if options_in(args, name):
            raise choice_conflict(name)
