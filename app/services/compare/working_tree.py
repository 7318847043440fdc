"""The user's working tree: a fingerprint of its code, and throw-away copies of it."""

import asyncio
import hashlib
import os
import shutil
import stat
import threading
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ....catalog.errors import TwodialsError

MAX_TREE_BYTES = 5 * 2**30
MAX_TREE_FILES = 500_000
_MAX_LINKED_FILES = 50_000
_NOT_CODE = {".git", "__pycache__"}
_MAX_HASHED_BYTES = 2**20  # a larger file is told apart by its size and time


class TreeTooLarge(TwodialsError):
    def __init__(self, root: Path) -> None:
        limit = f"{MAX_TREE_BYTES // 2**30} GB or {MAX_TREE_FILES:,} files"
        super().__init__(f"{root} holds more than {limit}, too much to copy for each run")


def fingerprint(root: Path, without: Collection[Path] = ()) -> str:
    """Hashes every file's name, content and mode, except git's own files and caches. Raises TreeTooLarge."""
    files: list[tuple[str, os.stat_result, bool]] = []
    size = count = 0
    # Each folder, whether it is left out, and whether it holds installed packages, which are too many to read.
    folders = [(str(root), False, False)]
    while folders:
        folder, left_out, installed = folders.pop()
        entries: list[os.DirEntry[str]] = []
        with suppress(OSError):
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        names = {entry.name for entry in entries}
        installed = installed or "pyvenv.cfg" in names
        left_out = left_out or ("CACHEDIR.TAG" in names and not installed) or Path(folder) in without
        for entry in entries:
            with suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    is_code = entry.name not in _NOT_CODE
                    folders.append((entry.path, left_out or not is_code, installed or entry.name == "node_modules"))
                    continue
                status = entry.stat(follow_symlinks=False)
                if entry.is_symlink() and not (left_out or installed):
                    files += _linked_files(Path(entry.path), root)
                size, count = size + status.st_size, count + 1
                if not left_out:
                    files.append((entry.path, status, installed))
        if size > MAX_TREE_BYTES or count > MAX_TREE_FILES:
            raise TreeTooLarge(root)
    digest, start = hashlib.sha256(), len(str(root))
    for path, status, installed in files:
        digest.update(ascii((path[start:], status.st_mode, _content_stamp(Path(path), status, installed))).encode())
    return digest.hexdigest()


def _linked_files(link: Path, root: Path) -> list[tuple[str, os.stat_result, bool]]:
    """Lists the files that a symlink brings in from outside the tree, up to a limit: it could be a whole disk."""
    if Path(os.path.realpath(link)).is_relative_to(root):
        return []
    below = (Path(folder, name) for folder, _, names in os.walk(link) for name in names)
    paths = sorted(islice(below, _MAX_LINKED_FILES)) if link.is_dir() else [link]
    code = [path for path in paths if path.exists() and not _NOT_CODE & set(path.relative_to(link).parts)]
    return [(str(path), path.stat(), True) for path in code]


def _content_stamp(path: Path, status: os.stat_result, installed: bool) -> object:
    with suppress(OSError):
        if stat.S_ISLNK(status.st_mode):
            return str(path.readlink())
        if stat.S_ISREG(status.st_mode) and not installed and status.st_size <= _MAX_HASHED_BYTES:
            return hashlib.sha256(path.read_bytes()).hexdigest()
    return status.st_size, status.st_mtime_ns


async def copy_tree(source: Path, copy: Path) -> None:
    """Copies the tree, keeping symlinks as they are and skipping sockets, pipes and unreadable files."""
    cancelled = threading.Event()

    def left_out(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if cancelled.is_set() or not _can_copy(Path(folder, name))]

    copying = asyncio.ensure_future(asyncio.to_thread(shutil.copytree, source, copy, symlinks=True, ignore=left_out))
    try:
        await asyncio.shield(copying)
    except OSError as error:
        reason = error.args[0][0][2] if isinstance(error, shutil.Error) else error
        raise TwodialsError(f"The working tree could not be copied: {str(reason)[:300]}") from None
    finally:
        cancelled.set()
        await asyncio.gather(copying, return_exceptions=True)  # or the thread would fill a folder that is being removed


def _can_copy(path: Path) -> bool:
    return path.is_symlink() or ((path.is_file() or path.is_dir()) and os.access(path, os.R_OK))


def detach_copy(root: Path, copy: Path) -> None:
    """Cuts a copy's links back into the user's tree and repository. Needed when it is used at its own path."""
    for folder, subfolders, names in os.walk(copy):
        for path in (Path(folder, name) for name in (*subfolders, *names)):
            if path.name == ".git" and (path.is_symlink() or not path.is_dir()):
                path.unlink()
            elif path.is_symlink():
                target = Path(os.path.realpath(root / path.relative_to(copy)))
                path.unlink()
                path.symlink_to(copy / target.relative_to(root) if target.is_relative_to(root) else target)
