"""The user's check command, and the copies of the working tree that it judges."""

import asyncio
import os
import re
import subprocess
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec import Struct

from ....catalog.errors import TwodialsError
from ....harnesses.contract import TrialScope
from ....harnesses.process.child import Child
from ....harnesses.process.scratch import ScratchFolder, remove_abandoned, remove_folder
from .access import CheckGrants
from .sandbox import SCRATCH_PREFIX, Sandbox
from .working_tree import copy_tree, detach_copy

MAX_OUTPUT_BYTES = 2**20  # the end of it is kept
# Errors from shells and test runners that mean a command is missing, or that the sandbox blocked it.
_CANNOT_RUN = re.compile(
    r"^(\S*/)?(ba|da|z)?sh: .*(not found$|[Ss]yntax error|can't cd|cd: |cannot open .*No such file)"
    r"|^bwrap: |^sandbox-exec: |Read-only file system|Value too large for defined data type"
    r"|^g?make.*(Error 12[67]|No rule to make target|no makefile found)|Missing script|enoent Could not read package"
    r"|python[\d.]*: (No module named|can't open file)|requireStack: \[\]",
    re.MULTILINE,
)


class CheckResult(Struct, frozen=True):
    status: int | None  # None if it ran out of time
    output: str

    @property
    def passed(self) -> bool:
        return self.status == 0

    @property
    def could_not_run(self) -> bool:
        """Whether the check failed to run at all. Only its last lines tell that from an ordinary failure."""
        return self.status in (None, 126, 127) or bool(_CANNOT_RUN.search("\n".join(self.output.splitlines()[-10:])))


class Checker:
    """Runs the check on copies of one snapshot, so that the user's edits during a comparison do not affect it."""

    def __init__(
        self,
        command: str,
        root: Path,
        folder: Path,
        sandbox: Sandbox,
        seconds: float,
        grants: CheckGrants,
        private_paths: Sequence[Path],
    ) -> None:
        self._command, self._root, self._folder = command, root, folder
        self._sandbox, self._seconds = sandbox, seconds
        self._grants = grants
        self._private_paths = private_paths
        remove_abandoned(SCRATCH_PREFIX)
        self._snapshot = ScratchFolder(SCRATCH_PREFIX)

    def close(self) -> None:
        self._snapshot.close()

    async def take_snapshot(self) -> None:
        await copy_tree(self._root, self._snapshot.path / "tree")

    @asynccontextmanager
    async def fresh_copy(self) -> AsyncGenerator[Path]:
        scratch = ScratchFolder(SCRATCH_PREFIX)
        copy = scratch.path / self._root.name
        try:
            await copy_tree(self._snapshot.path / "tree", copy)
            if not self._sandbox.mounts_copy:
                await asyncio.to_thread(detach_copy, self._root, copy)
            yield copy
        finally:
            await asyncio.to_thread(scratch.close)

    def trial_in(self, copy: Path, login_folder: Path | None) -> tuple[TrialScope, Path]:
        """Returns the scope of a trial in this copy, and the folder that its harness starts in."""
        hides_login = login_folder and login_folder.resolve().is_relative_to(self._root)  # a new token would be lost
        if not hides_login and (prefix := self._sandbox.harness_prefix(self._root, copy, self._folder)):
            return TrialScope(self._root, copy, tuple(prefix)), self._folder
        return TrialScope(copy, copy), self._folder_in(copy)

    def _folder_in(self, copy: Path) -> Path:
        return copy / self._folder.relative_to(self._root)

    def _remove_private_paths(self, copy: Path) -> None:
        """Delete from `copy` the login and data directories that the user keeps inside the working tree."""
        for path in map(Path.resolve, self._private_paths):
            if self._root in path.parents:
                copied_path = copy / path.relative_to(self._root)
                if (
                    Path(os.path.realpath(copied_path)) == copied_path
                ):  # a trial can insert a symlink that leaves `copy`
                    remove_folder(copied_path)

    async def run(self, copy: Path) -> CheckResult:
        folder = self._folder if self._sandbox.mounts_copy else self._folder_in(copy)
        shell = ["/bin/sh", "-c", 'cd "$1" && exec /bin/sh -c "$2"', "sh", str(folder), self._command]
        # The sandbox program gets the filtered environment too, because the check can read it in /proc/1/environ.
        environment = dict.fromkeys(os.environ) | self._grants.build_environment(os.environ)
        try:
            await asyncio.to_thread(self._remove_private_paths, copy)
            prefix = await asyncio.to_thread(self._sandbox.check_prefix, self._root, copy)
            streams = (subprocess.DEVNULL, subprocess.PIPE, subprocess.STDOUT)
            child = Child([*prefix, *shell], Path("/"), environment, streams)
        except OSError as error:
            raise TwodialsError(f"The check could not be started: {error.strerror}") from None
        output = _OutputTail()
        reader, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: output, child.process.stdout)
        try:
            async with asyncio.timeout(self._seconds):
                status = await child.run_to_end()
        except TimeoutError:
            text = self._grants.redact_output(str(output), os.environ)
            return CheckResult(None, f"{text}\nThe check was stopped after {self._seconds:g} seconds".lstrip())
        else:
            await asyncio.wait([output.closed], timeout=1)
            return CheckResult(status, self._grants.redact_output(str(output), os.environ))
        finally:
            reader.close()


class _OutputTail(asyncio.Protocol):
    def __init__(self) -> None:
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._data = bytearray()

    def data_received(self, data: bytes) -> None:
        self._data += data
        del self._data[:-MAX_OUTPUT_BYTES]

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set_result(None)

    def __str__(self) -> str:
        return re.sub(r"\x1b\[[\d;]*m", "", self._data.decode(errors="replace")).rstrip()
