"""A child process that does not outlive us."""

import asyncio
import atexit
import os
import signal
import subprocess
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from ..system import environment, find_program
from . import stopping
from .guard import Guard
from .scratch import folders_named_in
from .stopping import State

Stream = int | IO[Any] | None

_TRACK_SECONDS = 0.25

_working: set[Child] = set()
_stopping: set[Child] = set()
_paused_seconds = 0.0


class Child:
    """A guarded subprocess. asyncio's own is killed when the loop closes, but a harness may need to finish after us."""

    def __init__(
        self,
        argv: Sequence[str],
        folder: Path,
        env: Mapping[str, str | None],
        streams: tuple[Stream, Stream, Stream] | None,
        refresh_marker: Path | None = None,
        locks: Collection[int] = (),
    ) -> None:
        """With no `streams` it gets the terminal. If we die, `locks` stay held until it has ended. Raises OSError."""
        stdin, stdout, stderr = streams or (None, None, None)
        self.process = process = subprocess.Popen(
            [find_program(argv[0]) or argv[0], *argv[1:]],
            bufsize=0,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            cwd=folder,
            env=environment(env),
            start_new_session=streams is not None,  # so that the terminal's signals miss it
        )
        self.state: State = "unused"
        self.exited: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._is_stopping, self._has_terminal = False, streams is None
        # The guard holds its pipes too: Claude Code exits as soon as one of them breaks.
        holds = [*(pipe.fileno() for pipe in (process.stdout, process.stderr) if pipe), *locks]
        holds += [scratch.add_user(process) for scratch in folders_named_in([str(folder), *argv])]
        orders = {"pid": process.pid, "started": time.time(), "marker": refresh_marker and str(refresh_marker)}
        try:
            self._guard = Guard(stopping.__name__, orders, process.stdin, holds)
        except OSError:
            process.kill()
            raise
        threading.Thread(target=self._wait_for_exit, daemon=True).start()

    def set_state(self, state: State) -> None:
        """Records the state, which decides how much time the process gets when it is stopped."""
        self.state = state
        self._guard.set_state(state)
        if state == "working" and not self.exited.done():
            _working.add(self)
        else:
            _working.discard(self)

    def release_input(self) -> None:
        """Closes the guard's copy of stdin. The process sees end of input once the caller has closed its copy too."""
        self._guard.close_output()

    def stop_in_background(self) -> None:
        self._is_stopping = True
        if not self.exited.done():
            _stopping.add(self)
        _working.discard(self)
        self._guard.trigger()

    async def stop(self) -> None:
        self.stop_in_background()
        await asyncio.to_thread(self._guard.wait)
        self.signal_group(signal.SIGKILL)  # in case somebody killed the guard
        await asyncio.wait([self.exited], timeout=1)

    async def run_to_end(self) -> int:
        """Waits for the process and returns its exit status. Stops the process if the wait is cancelled."""
        self.set_state("working")
        try:
            # A harness on the terminal can die with us, before the guard has seen which tools it was running.
            while self._has_terminal and not self.exited.done():
                self._guard.set_state(f"working {await asyncio.to_thread(stopping.descendants_of, self.process.pid)}")
                await asyncio.wait([self.exited], timeout=_TRACK_SECONDS)
            return await asyncio.shield(self.exited)
        finally:
            if not self.exited.done():
                await self.stop()

    def signal_group(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)

    def _wait_for_exit(self) -> None:
        self.process.wait()
        with suppress(RuntimeError):  # the loop has closed
            self.exited.get_loop().call_soon_threadsafe(self._on_exit)

    def _on_exit(self) -> None:
        _stopping.discard(self)
        _working.discard(self)
        if not self._is_stopping:
            self.signal_group(signal.SIGKILL)
            self._guard.dismiss()
        self.exited.set_result(self.process.returncode)


def is_any_stopping() -> bool:
    """Returns whether a child that was left to end in the background is still running."""
    return any(child.process.returncode is None for child in _stopping)


async def wait_for_stopping() -> None:
    """Waits for the children that were left to end in the background, and may still hold a lock."""
    for child in list(_stopping):
        while child.process.returncode is None:
            await asyncio.sleep(0.01)


@atexit.register
def _hold_terminal_past_exit() -> None:
    """Keeps the terminal open for a moment after we exit, if a child is still finishing.

    The terminal closes just before the system detaches our children. A host that kills our process tree when it
    closes would hit a harness in the middle of its login refresh.
    """
    if os.isatty(1) and is_any_stopping():
        our_exit, _ = os.pipe()
        with suppress(OSError):
            subprocess.Popen(["/bin/sh", "-c", "read _; exec sleep 0.1"], stdin=our_exit, start_new_session=True)


def suspend() -> None:
    """Stops our job as Ctrl+Z does, with every child that is at work, so that no agent edits or spends unseen."""
    global _paused_seconds
    paused, began = list(_working), time.monotonic()
    # A handler would need the terminal, which a stopped job does not have. The guards clean up instead.
    handlers = {number: signal.signal(number, signal.SIG_DFL) for number in (signal.SIGTERM, signal.SIGHUP)}
    for child in paused:
        child.signal_group(signal.SIGSTOP)
    os.kill(0 if os.isatty(0) else os.getpid(), signal.SIGSTOP)
    for child in paused:
        child.signal_group(signal.SIGCONT)
    for number, handler in handlers.items():
        signal.signal(number, handler)
    _paused_seconds += time.monotonic() - began


def running_time() -> float:
    """Returns a monotonic time that leaves out the time spent suspended."""
    return time.monotonic() - _paused_seconds
