"""The arguments of a `codex` command. One that is not in the table here leaves an explanation unsure."""

from collections.abc import Sequence

from ..arguments import CommandLine, option_table, read_command_line

OPTIONS = option_table(
    harmless={
        "none": """--approve-for-me --yolo|--dangerously-bypass-approvals-and-sandbox --dangerously-bypass-hook-trust
            --search --no-alt-screen --no-daemon --skip-git-repo-check --ephemeral --ignore-rules --json --last --all
            --include-non-interactive --uncommitted""",
        "one": """-s|--sandbox -a|--ask-for-approval --add-dir --thread-source --output-schema --color --base --commit
            -o|--output-last-message --title""",
        "many": "-i|--image",
    },
    moving={
        "none": "--trust --ignore-user-config --strict-config",
        "one": "-c|--config --enable --disable -m|--model -p|--profile -C|--cd",
    },
)
_EXEC = ("exec", "e")
_CHATS = ("review", "resume", "fork")
_OTHERS = """a agents app app-server apply archive cloud completion debug delete doctor exec-server features help login
    logout mcp mcp-server migrate-nfs-db migrate-rollouts plugin queue remote-control sandbox unarchive update"""
_SUBCOMMANDS = {"": (*_EXEC, *_CHATS, *_OTHERS.split())} | dict.fromkeys(_EXEC, (*_CHATS, "help"))


def read_arguments(args: Sequence[str]) -> CommandLine:
    line = read_command_line(args, OPTIONS, _SUBCOMMANDS)
    line.unknown += [f"the subcommand {name}" for name in line.subcommands if name not in (*_EXEC, *_CHATS)]
    return line


def is_interactive(line: CommandLine) -> bool:
    return not {*_EXEC, "review"} & set(line.subcommands)


def moving_arguments(args: Sequence[str]) -> list[str]:
    """Returns the arguments that are not known to leave the dials alone."""
    line = read_arguments(args)
    return [*line.moving, *(name for name in line.subcommands if name in _CHATS)]
