"""A `codex` command that is being explained."""

from pathlib import Path

from msgspec import Struct

from ...catalog.explanation import SettingsLayer
from ..arguments import CommandLine
from ..contract import Workdir
from . import launch
from .flags import is_interactive


class CodexCommand(Struct):
    """The parts of a `codex` command that affect the dials."""

    line: CommandLine
    folder: Path
    profile: SettingsLayer | None = None
    has_new_thread_policy: bool = False

    @property
    def interactive(self) -> bool:
        return is_interactive(self.line)

    def program(self, trusted: bool) -> list[str]:
        """Returns the start of a command whose app-server sees the same config."""
        program = launch.program(Workdir(self.folder, trusted or self.line.has("--trust")))
        if self.profile and isinstance(projects := self.profile.settings.get("projects"), dict):
            program += launch.override("projects", projects)
        program += [word for value in self.line.values("--config") for word in ("-c", value)]
        for option, is_on in (("--enable", True), ("--disable", False)):
            program += [
                word for name in self.line.values(option) for word in launch.override(f"features.{name}", is_on)
            ]
        return program
