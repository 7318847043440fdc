"""Temporary folders that are removed however we end."""

import json
import os
import shutil
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import Popen
from tempfile import gettempdir, mkdtemp

from ..locks import try_lock
from .guard import Guard

_folders: set[ScratchFolder] = set()


class ScratchFolder:
    """A temporary folder, kept while any process uses it: Claude Code cannot save a login once its folder is gone."""

    def __init__(self, prefix: str) -> None:
        self.path = Path(mkdtemp(prefix=prefix)).resolve()
        self._users: list[Popen[bytes]] = []
        self._lock = os.open(self.path, os.O_RDONLY)
        try_lock(self._lock)
        self._guard = Guard(__name__, str(self.path), holds=[self._lock])
        _folders.add(self)

    def close(self) -> None:
        _folders.discard(self)
        if any(process.returncode is None for process in self._users):
            self._guard.trigger()
        else:
            remove_folder(self.path)
            self._guard.dismiss()
        os.close(self._lock)

    def keep_past_exec(self) -> None:
        """Leaves the folder to the program that is about to replace this process. It goes when that has ended."""
        os.set_inheritable(self._guard.pipe.fileno(), True)

    def add_user(self, process: Popen[bytes]) -> int:
        """Returns a descriptor for the process's guard to hold. The folder is removed only once nobody holds it."""
        self._users.append(process)
        return self._guard.pipe.fileno()


def folders_named_in(words: Sequence[str]) -> list[ScratchFolder]:
    return [folder for folder in list(_folders) if any(str(folder.path) in word for word in words)]


def remove_abandoned(prefix: str) -> None:
    """Removes folders whose guard died too, as in a power cut. Skips empty ones, which may be about to be locked."""
    for folder in Path(gettempdir()).glob(f"{prefix}*"):
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if os.fstat(descriptor).st_uid == os.getuid() and any(folder.iterdir()) and try_lock(descriptor):
                    remove_folder(folder)
            finally:
                os.close(descriptor)


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # some tools make their folders read-only
        for parent, subfolders, _ in os.walk(folder):
            for path in (Path(parent), *(Path(parent, name) for name in subfolders)):
                if not path.is_symlink():
                    with suppress(OSError):
                        path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    remove_folder(Path(json.loads(sys.argv[1])))
