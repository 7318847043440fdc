"""Advisory `flock` locks, which the kernel releases when their holder exits.

The filelock package is not used: it is too slow to import at start-up, and cannot lock a directory.
"""

import fcntl
import os
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path

POLL_INTERVAL_SECONDS = 0.005


class LockTimeoutError(Exception):
    """Another process held the lock for longer than the timeout."""


def try_lock(descriptor: int) -> bool:
    """Lock the file or directory `descriptor` without blocking. Return True on a file system that has no locks."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


def unlock(descriptor: int) -> None:
    """Release the lock on `descriptor`, also for any child process that inherited it."""
    with suppress(OSError):  # a file system without locks fails LOCK_UN too
        fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def hold_file_lock(path: Path, timeout_seconds: float) -> Generator[None]:
    """Create and lock `path` for the block. Raise `LockTimeoutError` after `timeout_seconds`."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + timeout_seconds
        while not try_lock(descriptor):
            if time.monotonic() > deadline:
                raise LockTimeoutError(path)
            time.sleep(POLL_INTERVAL_SECONDS)
        yield
    finally:
        unlock(descriptor)
        os.close(descriptor)
