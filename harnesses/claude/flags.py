"""The arguments of a `claude` command. One that is not in the table here leaves an explanation unsure."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from ...catalog.errors import TwodialsError
from ...catalog.json_text import parse_object
from ..arguments import CommandLine, option_table, read_command_line
from ..system import read_file
from . import files

OPTIONS = option_table(
    harmless={
        "none": """-p|--print --verbose --allow-dangerously-skip-permissions --dangerously-skip-permissions --brief
            --ax-screen-reader --chrome --no-chrome --exclude-dynamic-system-prompt-sections --fork-session --ide
            --forward-subagent-text --include-hook-events --include-partial-messages --no-session-persistence
            --replay-user-messages --strict-mcp-config""",
        "one": """--append-system-prompt --append-system-prompt-file --system-prompt --system-prompt-file --autocompact
            --debug-file --input-format --output-format --json-schema --max-budget-usd --max-turns -n|--name --prefill
            --permission-prompts --permission-prompt-tool --session-id --system-prompt-snapshot --thinking-display
            --remote-control-session-name-prefix""",
        "optional": "-d|--debug --prompt-suggestions --remote-control",
        "many": "--add-dir --allowedTools|--allowed-tools --disallowedTools|--disallowed-tools --tools --mcp-config",
    },
    moving={
        "none": "-c|--continue --bare --safe-mode --disable-slash-commands",
        "one": "--model --effort --agent --agents --fallback-model --permission-mode --plugin-dir --setting-sources "
        "--settings",
        "optional": "-r|--resume",
    },
)
_SUBCOMMANDS = """accept-program agents attach auth auto-mode config doctor gateway import install kill logs mcp plugin
    plugins purge remote-control respawn rm setup-token stop ultrareview update upgrade"""


def read_arguments(args: Sequence[str]) -> CommandLine:
    line = read_command_line(args, OPTIONS)
    line.unknown += [f"the subcommand {word}" for word in line.words[:1] if word in _SUBCOMMANDS.split()]
    return line


def command_in(line: CommandLine) -> str | None:
    """Returns the name of the skill or the command that the prompt runs, if it runs one."""
    found = re.match(r"/([^\s/]+)(\s|$)", line.words[0]) if line.words else None
    return found[1] if found else None


def moving_arguments(args: Sequence[str]) -> list[str]:
    """Returns the arguments that are not known to leave the dials alone."""
    line = read_arguments(args)
    return [*line.moving, *(f"/{name}" for name in [command_in(line)] if name)]


class Flags(Struct):
    model: str | None = None
    effort: str | None = None
    agent: str | None = None
    fallback_model: str | None = None
    permission_mode: str | None = None
    setting_sources: str | None = None
    settings: dict[str, Any] = {}
    agents: dict[str, Any] = {}
    line: CommandLine = field(default_factory=CommandLine)

    @classmethod
    def parse(cls, args: Sequence[str], folder: Path) -> Flags:
        """Parses the arguments. If an option is given twice, the last value wins."""
        line = read_arguments(args)
        options: dict[str, Any] = {
            name: value
            for name in cls.__struct_fields__
            if (value := line.last(f"--{name.replace('_', '-')}")) is not None
        }
        if line.has("--dangerously-skip-permissions"):  # it beats any other mode
            options["permission_mode"] = "bypassPermissions"
        for name in {"settings", "agents"} & options.keys():
            inline = options[name].lstrip().startswith("{")
            data = None if inline else read_file(folder / options[name])
            if not inline and data is None:
                raise TwodialsError(f"--{name} names a file that does not exist, so Claude Code would not start")
            try:
                options[name] = parse_object(options[name]) if data is None else files.parse_settings(data)
            except ValueError as error:
                raise TwodialsError(f"--{name} cannot be read ({error}), so Claude Code would not start") from None
        return cls(**options, line=line)

    def reads(self, source: str) -> bool:
        """Returns whether the `user`, `project` or `local` files are read."""
        return self.setting_sources is None or source in self.setting_sources
