"""Saving our files in the background."""

import threading
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from ...catalog.errors import TwodialsError
from .versioned_file import Mutation


class RejectedChangeError(TwodialsError):
    """One change cannot be saved. The other changes to the same file can."""


class Updatable(Protocol):
    path: Path

    def update(self, changes: Iterable[Mutation]) -> None: ...


class Saver:
    """Writes changes at once on a thread, so no key press waits for the disk. Failures retry with the next change."""

    def __init__(self) -> None:
        self.on_problem: Callable[[str], None] = lambda _: None  # called on the saving thread
        self._unsaved: dict[Updatable, dict[Hashable, Mutation]] = {}
        self._failures: dict[Updatable, str] = {}
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._pending = False

    def save(self, file: Updatable, change: Mutation, replaces: Hashable = None) -> None:
        """Queues a change, in place of any unsaved one with the same `replaces` key."""
        with self._lock:
            changes = self._unsaved.setdefault(file, {})
            changes.pop(replaces, None)
            changes[replaces or change] = change
            self._wake()

    def is_saved(self, file: Updatable) -> bool:
        return not self._unsaved.get(file)

    def flush(self) -> list[str]:
        """Waits for all queued writes. Returns an error message for each file that could not be saved."""
        with self._lock:
            self._wake()
            thread = self._thread
        if thread:
            thread.join()
        return list(self._failures.values())

    def _wake(self) -> None:
        self._pending = True
        if not self._thread:
            self._thread = threading.Thread(target=self._run, name="saver")
            self._thread.start()

    def _run(self) -> None:
        while True:
            with self._lock:
                if not self._pending:
                    self._thread = None
                    return
                self._pending = False
                batches = [(file, dict(changes)) for file, changes in self._unsaved.items() if changes]
            for file, changes in batches:
                self._write(file, changes)

    def _write(self, file: Updatable, changes: dict[Hashable, Mutation]) -> None:
        failure = self._try_update(file, changes)
        is_file_error = isinstance(failure, TwodialsError) and not isinstance(failure, RejectedChangeError)
        if failure and not is_file_error and len(changes) > 1:
            # A faulty change must not keep the others from being saved.
            failures = [self._try_update(file, {key: change}) for key, change in changes.items()]
            failure = next(filter(None, failures), None)
        if not failure:
            self._failures.pop(file, None)
            return
        from .log import report_error

        if isinstance(failure, TwodialsError):
            message = str(failure)
        else:
            message = report_error(failure, f"{file.path} was not saved")
        if self._failures.get(file) != message:
            self._failures[file] = message
            with suppress(RuntimeError):  # the screen has closed, and `flush` will report it
                self.on_problem(message)

    def _try_update(self, file: Updatable, changes: dict[Hashable, Mutation]) -> Exception | None:
        try:
            file.update(list(changes.values()))
        except Exception as error:
            return error
        with self._lock:
            for key, change in changes.items():
                if self._unsaved[file].get(key) is change:
                    del self._unsaved[file][key]
        return None
