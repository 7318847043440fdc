"""Every command's arguments."""

import argparse
from argparse import ArgumentParser
from collections.abc import Callable

from ..version import VERSION

AddCommand = Callable[..., ArgumentParser]

_MODEL = "an id or alias, optionally as HARNESS:ID"
_HARNESS = "a harness or a gateway, as `twodials models` names it"
_EFFORT = "default, minimal, low, medium, high, xhigh, max or ultra"


def build_parser(words: list[str] | None = None) -> ArgumentParser:
    """Given `words`, builds only the commands that they name: building all takes as long as running `name`."""
    parser = ArgumentParser(
        prog="twodials",
        description="Pick the model and the reasoning effort for your coding agents. "
        "With no command, opens the screen.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"twodials {VERSION}")
    _add_dial_flags(parser, default=None)
    _add_fast_flag(parser, default=None)
    parser.add_argument("--template", metavar="T", help="a model and effort saved under this name")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--chat", metavar="ID", help="open this chat or conversation (`twodials chats` lists them)")
    which.add_argument("--continue", dest="resume", action="store_true", help="open this folder's newest conversation")
    parser.add_argument("--demo", action="store_true", help="use scripted harnesses, and touch no settings")
    add = _add_subcommands(parser, "command")
    named = _COMMANDS.keys() if words is None else _COMMANDS.keys() & words
    lists_all = words and (not named or "-h" in words or "--help" in words)
    for name, (add_arguments, summary) in _COMMANDS.items():
        if name in named:
            add_arguments(add(name, summary, json=name not in _WITHOUT_JSON))
        elif lists_all:
            add(name, summary, json=False)
    return parser


def _add_subcommands(parser: ArgumentParser, dest: str, required: bool = False) -> AddCommand:
    commands = parser.add_subparsers(dest=dest, metavar=None if required else dest.upper(), required=required)

    def add(name: str, summary: str, json: bool = True) -> ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if json:
            command.add_argument("--json", action="store_true", help="print the result as JSON")
        return command

    return add


def _add_dial_flags(parser: ArgumentParser, default: object = argparse.SUPPRESS) -> None:
    """Subcommands suppress the default, so that the same flag before the command's name still counts."""
    parser.add_argument("--model", metavar="M", default=default, help=_MODEL)
    parser.add_argument("--effort", metavar="E", default=default, help=_EFFORT)


def _add_fast_flag(parser: ArgumentParser, default: object = argparse.SUPPRESS) -> None:
    about = "quicker answers at about twice the price, where the model has it"
    parser.add_argument("--fast", action=argparse.BooleanOptionalAction, default=default, help=about)


def _name(command: ArgumentParser) -> None:
    command.add_argument("ids", metavar="ID", nargs="+", help="a model id, or - to read ids from standard input")


def _models(command: ArgumentParser) -> None:
    command.add_argument("query", metavar="QUERY", nargs="*", help="search as in the picker")
    command.add_argument("--harness", metavar="H", help="only this harness or gateway")
    command.add_argument("--refresh", action="store_true", help="ask again, whatever the cache holds")


def _preview(command: ArgumentParser) -> None:
    command.add_argument("model", metavar="M", help=_MODEL)
    command.add_argument("--effort", metavar="E", default=argparse.SUPPRESS, help="the level to switch from")
    command.add_argument("--chat", metavar="ID", default=argparse.SUPPRESS, help="the chat to switch")
    _add_fast_flag(command)


def _run(command: ArgumentParser) -> None:
    _add_dial_flags(command)
    _add_fast_flag(command)
    command.add_argument("--template", metavar="T", default=argparse.SUPPRESS, help="a saved model and effort")
    command.add_argument("--dry-run", action="store_true", help="print the command instead")
    command.add_argument("--trust", action="store_true", help="trust this folder, for a harness that would not ask")


def _explain(command: ArgumentParser) -> None:
    command.add_argument("harness", metavar="H", help=_HARNESS)
    command.add_argument("--subagent", metavar="NAME", help="explain this subagent instead of the chat")


def _defaults(parent: ArgumentParser) -> None:
    action = _add_subcommands(parent, "action", True)
    action("show", "each harness's default for new chats, beside its own default")
    action("undo", "take back the last write to a default or a subagent's file")
    command = action("set", "make a plain start of the harness use this choice")
    command.add_argument("harness", metavar="H", help=_HARNESS)
    _add_dial_flags(command)
    _add_fast_flag(command)
    scopes = ("twodials", "user", "project", "local")
    command.add_argument("--scope", choices=scopes, help="whose file to write (user; twodials if it has none)")
    command.add_argument("--dry-run", action="store_true", help="show the diff and write nothing")
    command.add_argument("--yes", action="store_true", help="write without asking")


def _agents(command: ArgumentParser) -> None:
    command.add_argument("paths", metavar="PATH", nargs="*", help="these files and folders, not those that apply here")
    command.add_argument("--check", action="store_true", help="exit with 1 if there are findings")
    command.add_argument("--fix", action="store_true", help="make the repairs that have one right answer")
    command.add_argument("--effort", metavar="E", default=argparse.SUPPRESS, help="the level that --fix adds (medium)")
    command.add_argument("--dry-run", action="store_true", help="with --fix, show the diff and write nothing")
    command.add_argument("--yes", action="store_true", help="write without asking")


def _gateway(parent: ArgumentParser) -> None:
    from ...harnesses.registry import gateway_runners

    action = _add_subcommands(parent, "action", True)
    action("list", "the gateways, and the models chosen for each")
    action("remove", "forget a gateway").add_argument("name", metavar="H")
    command = action("models", "test the connection, and list all that the gateway has")
    command.add_argument("name", metavar="H")
    command.add_argument("query", metavar="QUERY", nargs="*", help="search as in the picker")
    command = action("add", "add a gateway, or change one")
    command.add_argument("name", metavar="NAME")
    command.add_argument("--url", required=True, help="its address, with or without /v1")
    runners = list(gateway_runners())
    command.add_argument("--runs-on", required=True, choices=runners, help="the harness that runs its chats")
    command.add_argument("--key-env", metavar="VAR", help="the variable that holds its key")
    command.add_argument("--model", dest="models", metavar="ID", action="append", help="offer this one (default: all)")
    command.add_argument("--levels", metavar="LEVELS", help="the levels of these models, such as low,high, or none")
    command.add_argument("--context", metavar="TOKENS", help="their context window, such as 65536 or 200k, or auto")
    command = action("levels", "set the levels of a gateway's model, or of one from a harness's custom provider")
    command.add_argument("model", metavar="H:ID")
    command.add_argument("levels", metavar="LEVELS", help="such as low,high, or none, or auto")


def _compare(command: ArgumentParser) -> None:
    command.add_argument("prompt", metavar="PROMPT")
    command.add_argument("--model", dest="models", metavar="M", action="append", help="default: the current one")
    command.add_argument("--effort", dest="efforts", metavar="E", action="append", help="default: each of its levels")
    command.add_argument("--trials", metavar="N", type=int, default=3, help="runs of each setting (3)")
    command.add_argument("--expect", metavar="TEXT", help="an answer passes if it holds this")
    command.add_argument("--check", metavar="CMD", help="judge each run's copy of the tree with this command")
    command.add_argument("--network", action="store_true", help="let the check use the network")
    command.add_argument("--check-env", metavar="NAME", action="append", default=[], help="pass the check a variable")
    command.add_argument("--check-read", metavar="PATH", action="append", default=[], help="let the check read a path")
    command.add_argument("--no-sandbox", action="store_true", help="run the check with all your rights")
    command.add_argument("--jobs", metavar="N", type=int, default=1, help="runs at a time (1)")
    command.add_argument("--max-cost", metavar="USD", type=float, help="stop once this much is spent")
    command.add_argument("--timeout", metavar="SECONDS", type=float, default=600, help="for each run (600)")
    command.add_argument("--markdown", action="store_true", help="print the table as Markdown")
    command.add_argument("--answers", action="store_true", help="print the answers side by side too")
    command.add_argument("--trust", action="store_true", help="trust this folder without asking")
    command.add_argument("--yes", action="store_true", help="spend without asking")


def _chats(command: ArgumentParser) -> None:
    command.add_argument("query", metavar="QUERY", nargs="*", help="words of a title, a harness or a model")
    command.add_argument("--all", action="store_true", help="those of every folder")


def _usage(command: ArgumentParser) -> None:
    day = "a day such as 2027-01-31, today or yesterday"
    command.add_argument("--since", metavar="D", help=f"{day}, a span such as 30d, or all (default: 7d)")
    command.add_argument("--until", metavar="D", help="the last day to count (default: today)")
    command.add_argument("--here", action="store_true", help="only this folder and those inside it")
    command.add_argument("--by", choices=("model", "day", "folder", "chat", "agent"), help="default: model")


def _completion(command: ArgumentParser) -> None:
    command.add_argument("shell", choices=("bash", "zsh", "fish"))


_COMMANDS = {
    "name": (_name, "print the display name of each model id"),
    "models": (_models, "list the models on offer in this folder"),
    "preview": (_preview, "say what switching to a model would do"),
    "run": (_run, "start the harness with a model and an effort; arguments after -- are its own"),
    "explain": (_explain, "show what a harness would send from here, and why; arguments after -- are its own"),
    "defaults": (_defaults, "show, set or undo what a harness starts with"),
    "agents": (_agents, "show what each subagent would run at, and what is wrong with it"),
    "gateway": (_gateway, "list, add or remove gateways"),
    "compare": (_compare, "run one prompt over several models and levels, and measure each"),
    "chats": (_chats, "list this folder's chats and the harnesses' own conversations"),
    "limits": (lambda _: None, "show how much of each subscription's limits is used, and when they reset"),
    "usage": (_usage, "show the tokens and the cost of each model and level, from the harnesses' own records"),
    "completion": (_completion, "print the script that makes a shell complete commands, models and levels"),
}
_WITHOUT_JSON = ("defaults", "gateway", "completion")  # the first two have it on their actions
