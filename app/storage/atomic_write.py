"""Atomic, locked file writes. Every write, to our files or a harness's, goes through this module."""

import os
import stat
import zlib
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from ...catalog.errors import TwodialsError
from ...harnesses.locks import LockTimeoutError, hold_file_lock
from ...harnesses.system import MAX_SETTINGS_BYTES, read_file
from .home import Home

Rewrite = Callable[[bytes | None], bytes | None]  # None is a file that does not exist
_LOCK_SECONDS = 10
_START_BYTES = 4096
_PRIVATE = 0o600


def update_file(
    home: Home,
    path: Path,
    rewrite: Rewrite,
    limit: int = MAX_SETTINGS_BYTES,
    mode: int = _PRIVATE,
    users_own: bool = False,
) -> None:
    """Replaces the file's content with `rewrite(content)`. A kill at any point leaves the old file or the new.

    `mode` is for a new file. An existing file keeps its mode and owner, and any symlinks to it. `users_own` marks a
    file that people edit and link to, whose hard links must not be broken.
    """
    with _locked(home, path) as real:
        while not _try_replace(real, rewrite, limit, mode, users_own):
            pass


def append_lines(home: Home, path: Path, lines: bytes, check_start: Callable[[bytes], bool], limit: int) -> bool:
    """Adds to a file of ours without rewriting it. A kill can cut only the new lines short; a failure adds none.

    `check_start` is given the file's beginning. If it says no, or there is no file, this returns False.
    """
    with _locked(home, path) as real:
        if not real.is_file():
            return False
        check_writable(real, users_own=False)
        with real.open("r+b", buffering=0) as file:
            if not check_start(file.read(_START_BYTES)):
                return False
            size = file.seek(-1, os.SEEK_END) + 1
            _check_size(real, size + len(lines), limit)
            rest = memoryview(lines if file.read(1) == b"\n" else b"\n" + lines)
            try:
                while rest:
                    rest = rest[file.write(rest) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)  # the saver will try them again
                raise
        return True


@contextmanager
def _locked(home: Home, path: Path) -> Generator[Path]:
    """Yields the file's real path, and words any failure to write it."""
    real = Path(os.path.realpath(path))
    try:
        home.locks.mkdir(parents=True, exist_ok=True, mode=0o700)
        # A few locks serve all files, so that they do not pile up.
        with hold_file_lock(home.locks / f"{zlib.crc32(os.fsencode(real)) % 64}.lock", _LOCK_SECONDS):
            yield real
    except LockTimeoutError:
        raise TwodialsError(
            f"{path} was not saved: another twodials has held its lock for {_LOCK_SECONDS} seconds"
        ) from None
    except OSError as error:
        raise TwodialsError(f"{path} was not saved: {error.strerror}") from None


def _check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise TwodialsError(f"{path} was not saved: it would be larger than {limit // 2**20} MB")


def check_writable(path: Path, users_own: bool = True) -> None:
    """Raises for a read-only or hard-linked file, even as root. A rename checks only the folder's permission."""
    if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise TwodialsError(f"{path} is read-only, so it was left alone")
    if users_own and path.exists() and path.stat().st_nlink > 1:
        raise TwodialsError(
            f"{path} has hard links, which a safe write would break, so it was left alone. "
            "Edit it yourself, or use a symbolic link"
        )


def _try_replace(real: Path, rewrite: Rewrite, limit: int, mode: int, users_own: bool) -> bool:
    """Returns False if another program, which does not take our lock, wrote the file meanwhile."""
    old = read_file(real, limit)
    new = rewrite(old)
    if new == old:
        return True
    check_writable(real, users_own)
    if new is None:
        real.unlink()
        return True
    _check_size(real, len(new), limit)
    real.parent.mkdir(parents=True, exist_ok=True)
    temporary = real.with_name(f".{real.name}.twodials")  # a fixed name, so leftovers get cleared
    temporary.unlink(missing_ok=True)
    opener = partial(os.open, mode=mode if old is None else _PRIVATE)
    try:
        with open(temporary, "xb", opener=opener) as file:
            file.write(new)
            file.flush()
            if old is not None:
                _copy_access(real, temporary)
            os.fsync(file.fileno())
        if read_file(real, limit) != old:
            return False
        temporary.replace(real)
        _sync_folder(real.parent)
        return True
    finally:
        temporary.unlink(missing_ok=True)


def _sync_folder(folder: Path) -> None:
    """Keeps our writes in order across a power cut: an undo record must land before its change."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _copy_access(source: Path, target: Path) -> None:
    status = source.stat()
    with suppress(PermissionError):
        os.chown(target, status.st_uid, status.st_gid)
    target.chmod(stat.S_IMODE(status.st_mode))
