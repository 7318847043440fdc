"""Talks to a child process over stdin and stdout, one JSON object per line."""

import asyncio
import json
import re
import signal
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from math import inf
from pathlib import Path
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryFile
from typing import Any

from ...catalog.errors import TwodialsError
from ...catalog.text import one_line
from ..system import find_program
from .child import Child
from .stopping import get_descendant_names, is_refreshing

Message = dict[str, Any]

MAX_LINE_BYTES = 128 * 2**20
REPLY_SECONDS = 30.0
_EXIT_SECONDS = 1.0
# Off where the user is waiting for an answer. The guard gives an unused program the same time to exit.
waits_for_exit = ContextVar("waits_for_exit", default=True)
_START_TIME_ERROR = 1.5  # in seconds. Linux gives the time of its boot only to a second
_VERSION_SECONDS = 2.0


class RefusedError(TwodialsError):
    """The program is running, and answered a request with an error."""


class ExitedError(TwodialsError):
    """The program exited without the answer that was waited for."""

    def __init__(self, reason: str, status: int | None, stderr: bytes) -> None:
        super().__init__(reason)
        self.status, self.stderr = status, stderr


def unreadable_notice(title: str) -> str:
    return f"{title} sent a message that twodials could not read"


class _Reader(asyncio.Protocol):
    def __init__(self, on_data: Callable[[bytes], None]) -> None:
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._on_data = on_data

    def data_received(self, data: bytes) -> None:
        self._on_data(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set_result(None)


class JsonProcess:
    """A process that speaks JSON lines. Each line goes to `on_message`, which passes replies to `settle`."""

    def __init__(self, title: str, refresh_marker: Path | None = None) -> None:
        """`refresh_marker` is a path that exists while the program refreshes the user's login."""
        self.title = title
        self.last_text = ""  # the last line that was not JSON
        self._forget_listeners()
        self.on_unreadable = self._report_unreadable
        self._refresh_marker = refresh_marker
        self._child: Child | None = None
        self._stdin: asyncio.WriteTransport | None = None
        self._outputs: list[asyncio.ReadTransport] = []
        self._line = bytearray()
        self._stderr = b""
        self._waiting: dict[str, asyncio.Future[Message]] = {}
        self._calls = 0
        self._has_answered = False
        self._watcher: asyncio.Task[None] | None = None
        self._ended = asyncio.Event()
        self._reason = ""
        self._status: int | None = None

    def _forget_listeners(self) -> None:
        self.on_message: Callable[[Message], None] = lambda _: None
        self.on_unreadable: Callable[[Exception], None] = lambda _: None
        self.on_exit: Callable[[str], None] = lambda _: None

    def _report_unreadable(self, error: Exception) -> None:
        self.on_unreadable = lambda _: None  # once is enough
        details = {"message": unreadable_notice(self.title), "exception": error, "shows_message": True}
        asyncio.get_running_loop().call_exception_handler(details)

    async def start(
        self,
        argv: Sequence[str],
        folder: Path,
        env: Mapping[str, str | None] | None = None,
        locks: Collection[int] = (),
        prefix: Sequence[str] = (),
    ) -> None:
        """Starts the program. `prefix` is a wrapper command to run it under."""
        argv = [*prefix, find_program(argv[0]) or argv[0], *argv[1:]]
        try:
            self._child = child = Child(argv, folder, env or {}, (PIPE, PIPE, PIPE), self._refresh_marker, locks)
        except OSError as error:
            raise TwodialsError(f"{self.title} could not be started: {error.strerror}") from None
        loop, readers = asyncio.get_running_loop(), [_Reader(self._on_stdout), _Reader(self._on_stderr)]
        self._stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, child.process.stdin)
        for reader, pipe in zip(readers, (child.process.stdout, child.process.stderr), strict=True):
            self._outputs.append((await loop.connect_read_pipe(lambda reader=reader: reader, pipe))[0])
        self._watcher = asyncio.create_task(self._watch(child, readers))

    def set_working(self, working: bool) -> None:
        """Records whether a turn is under way. If we exit during one, the program is stopped at once."""
        if self._child:
            self._child.set_state("working" if working else "idle")

    def list_child_processes(self, started_since: float) -> list[str]:
        """Describe the live descendants that started at `started_since` or later, without their arguments."""
        if not self._child or started_since == inf:
            return []
        names = get_descendant_names(self._child.process.pid, started_since - _START_TIME_ERROR)
        return [f"The process {name}" for name in names]

    def received(self, message: Message) -> None:
        self.on_message(message)

    def is_log_line(self, line: str) -> bool:
        """Returns whether a line of stderr is routine logging, to be left out of the reason for an exit."""
        return False

    def send(self, message: Message) -> None:
        if self._stdin and not self._stdin.is_closing():
            self._stdin.write(json.dumps(message).encode() + b"\n")

    async def call(self, compose: Callable[[str], Message], is_slow: bool = False) -> Message:
        """Sends the message that `compose` builds for a new id, and waits for the reply that `settle` gets for it.

        `is_slow` lifts the time limit, for a reply that comes only at the end of a turn.
        """
        if self._ended.is_set():
            raise ExitedError(self._reason, self._status, self._stderr)
        self._calls += 1
        call_id = f"twodials-{self._calls}"
        self._waiting[call_id] = reply = asyncio.get_running_loop().create_future()
        self.send(compose(call_id))
        try:
            async with asyncio.timeout(None if is_slow else REPLY_SECONDS):
                return await reply
        except TimeoutError:
            raise TwodialsError(f"{self.title} did not answer within {REPLY_SECONDS:g} seconds") from None
        finally:
            del self._waiting[call_id]

    def settle(self, call_id: object, reply: Message) -> None:
        if (waiting := self._waiting.get(str(call_id))) and not waiting.done():
            self._has_answered = True
            waiting.set_result(reply)

    async def close(self) -> None:
        """Ends the program. Waits if it has had a turn; one that may be refreshing a login ends in the background."""
        self._forget_listeners()
        child, task = self._child, asyncio.current_task()
        if not child or self._ended.is_set():
            return
        try:
            if self._has_answered and child.state != "working" and not is_refreshing(self._refresh_marker):
                # The end of input lets a harness save its conversation and end its own children.
                child.release_input()
                self._close_input()
                if waits_for_exit.get() and not (task and task.cancelling()):
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self.ended(), _EXIT_SECONDS)
        finally:
            child.stop_in_background()
            self._finish()
        if child.state != "unused" and not child.exited.done():
            await child.stop()

    async def ended(self) -> None:
        await self._ended.wait()

    async def wait_for_exit(self) -> None:
        """Waits for a closed program that was left to end in the background."""
        if self._child:
            await self._child.stop()

    def _close_input(self) -> None:
        if self._stdin and not self._stdin.is_closing():
            self._stdin.abort()

    def _on_stderr(self, data: bytes) -> None:
        self._stderr = (self._stderr + data)[-4096:]

    def _on_stdout(self, data: bytes) -> None:
        *ends, rest = data.split(b"\n")
        for end in ends:
            line, self._line = self._line + end, bytearray()
            if not line.lstrip().startswith(b"{"):  # a wrapper's banner, or the like
                self.last_text = line[:200].decode(errors="replace")
            else:
                try:
                    self.received(json.loads(line.decode(errors="replace")))
                except Exception as error:  # whatever went wrong, the lines after it must still be read
                    self.on_unreadable(error)
        self._line += rest
        if len(self._line) > MAX_LINE_BYTES and self._child:
            self._line.clear()
            self._reason = f"{self.title} sent a line of more than {MAX_LINE_BYTES // 2**20} MB, and was stopped"
            self._child.signal_group(signal.SIGKILL)

    async def _watch(self, child: Child, readers: list[_Reader]) -> None:
        self._status = status = await asyncio.shield(child.exited)
        # A process that left the group can hold the pipes open for ever.
        await asyncio.wait([reader.closed for reader in readers], timeout=_EXIT_SECONDS / 2)
        self._reason = self._reason or self._exit_reason(status)
        self._finish()

    def _finish(self) -> None:
        if self._ended.is_set():
            return
        self._ended.set()
        self._reason = self._reason or f"{self.title} was stopped"
        self._close_input()
        for output in self._outputs:
            output.close()
        if self._watcher and self._watcher is not asyncio.current_task():
            self._watcher.cancel()
        for waiting in self._waiting.values():
            if not waiting.done():
                waiting.set_exception(ExitedError(self._reason, self._status, self._stderr))
        self.on_exit(self._reason)

    def _exit_reason(self, status: int) -> str:
        return _exit_reason(self.title, status, self._stderr, self.is_log_line)


def _exit_reason(title: str, status: int, stderr: bytes, is_log_line: Callable[[str], bool] = lambda _: False) -> str:
    if status < 0:
        return f"{title} was killed (signal {-status})"
    lines = re.sub(r"\x1b\[[\d;]*m", "", stderr.decode(errors="replace")).splitlines()
    said = one_line(" ".join(line for line in lines[-6:] if not is_log_line(line)), 300)
    return f"{title} exited with status {status}" + (f": {said}" if said else "")


async def printed_by(
    title: str,
    argv: Sequence[str],
    folder: Path,
    env: Mapping[str, str | None] | None = None,
    with_errors: bool = False,
) -> str:
    """Runs a command and returns all that it prints, through a nameless file: some programs cut a pipe short."""
    with TemporaryFile() as output, TemporaryFile() as errors:
        try:
            child = Child(argv, folder, env or {}, (DEVNULL, output, errors))
            async with asyncio.timeout(REPLY_SECONDS):
                status = await child.run_to_end()
        except TimeoutError:
            raise TwodialsError(f"{title} did not answer within {REPLY_SECONDS:g} seconds") from None
        except OSError as error:
            raise TwodialsError(f"{title} could not be started: {error.strerror}") from None
        output.seek(0)
        errors.seek(0)
        if status:
            stderr = errors.read()
            raise ExitedError(_exit_reason(title, status, stderr), status, stderr)
        return (output.read() or (errors.read() if with_errors else b"")).decode(errors="replace")


async def output_of(argv: Sequence[str], folder: Path, env: Mapping[str, str | None] | None = None) -> Message:
    """Runs a short-lived command and returns the JSON object that it prints, or an empty one if it fails."""
    process, printed = JsonProcess(argv[0]), [{}]
    process.on_message = printed.append
    await _run_to_end(process, argv, folder, env)
    return printed[-1]


async def text_output_of(argv: Sequence[str], folder: Path) -> str:
    """Runs a short-lived command and returns the last line that it prints."""
    await _run_to_end(process := JsonProcess(argv[0]), argv, folder, None, _VERSION_SECONDS)
    return process.last_text


async def _run_to_end(
    process: JsonProcess,
    argv: Sequence[str],
    folder: Path,
    env: Mapping[str, str | None] | None,
    seconds: float | None = None,
) -> None:
    try:
        with suppress(TwodialsError, TimeoutError):
            await process.start(argv, folder, env)
            await asyncio.wait_for(process.ended(), seconds or REPLY_SECONDS)
    finally:
        await process.close()
