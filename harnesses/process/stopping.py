"""Stops a child process and all that it started. A guard runs this, so nobody has to wait for it.

A refresh token can be used once. A harness that is stopped before it has saved the next one leaves the user logged
out, so a harness that may be refreshing its login is given time.
"""

import json
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

State = Literal["unused", "idle", "working"]  # before its first turn, between turns, in one

REFRESH_SECONDS = 30.0
_STARTING_SECONDS = 1.5  # Claude Code begins a refresh within this time of its start
_EXIT_SECONDS = {"unused": 2.0, "idle": 0.5, "working": 0.1}  # from the end of input until SIGTERM
_BEFORE_TOOLS_SECONDS = 0.5  # from the harness's SIGTERM until that of its tools
_TERMINATE_SECONDS = 2.5  # from SIGTERM until SIGKILL


def is_refreshing(marker: Path | str | None) -> bool:
    """Returns whether the marker file of a login refresh exists and is recent. An old one was left by a crash."""
    try:
        return marker is not None and time.time() - Path(marker).stat().st_mtime < REFRESH_SECONDS
    except OSError:
        return False


def descendants_of(pid: int) -> str:
    """Returns the descendants as `pid:start_time` words, since a pid alone can be reused."""
    import psutil

    with suppress(psutil.Error):
        return " ".join(f"{child.pid}:{child.create_time()}" for child in psutil.Process(pid).children(recursive=True))
    return ""


def get_descendant_names(pid: int, started_since: float) -> list[str]:
    """Return the distinct names of the live descendants of `pid` that started at `started_since` or later."""
    import psutil

    names: set[str] = set()
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                if child.create_time() >= started_since and child.status() != psutil.STATUS_ZOMBIE:
                    names.add(child.name())
    return sorted(names)


def _wait_while(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and condition():
        time.sleep(0.01)


def _group_of(pid: int) -> int | None:
    with suppress(OSError):
        return os.getpgid(pid)
    return None


def _stop(pid: int, started: float, marker: str | None, state: str, descendants: list[str]) -> None:
    import psutil

    group, family = _group_of(pid), set[psutil.Process]()
    with suppress(psutil.Error):
        family.add(psutil.Process(pid))
    for known_pid, _, created in (entry.partition(":") for entry in descendants):
        with suppress(psutil.Error):
            if abs((process := psutil.Process(int(known_pid))).create_time() - float(created)) < 2:
                family.add(process)

    def living() -> list[psutil.Process]:
        """Returns the live processes. Also collects tools, which have their own sessions, while their parent lives."""

        def is_alive(process: psutil.Process) -> bool:
            with suppress(psutil.Error):
                return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
            return False

        for process in list(filter(is_alive, family)):
            with suppress(psutil.Error):
                if process.ppid() not in {member.pid for member in family}:
                    family.update(process.children(recursive=True))
        return list(filter(is_alive, family))

    def harness() -> list[psutil.Process]:
        """With any wrapper around it. Its tools have process groups of their own."""
        return [process for process in living() if _group_of(process.pid) == group]

    def tools() -> list[psutil.Process]:
        return [process for process in living() if _group_of(process.pid) != group]

    def send(processes: list[psutil.Process], *numbers: int, to_group: bool = True) -> None:
        for number in numbers:
            for process in processes:
                with suppress(psutil.Error):
                    process.send_signal(number)
            if to_group:
                with suppress(OSError):
                    os.killpg(pid, number)

    def is_online() -> bool:
        """Returns whether it has a connection to elsewhere. A port that it listens on does not count."""
        with suppress(psutil.Error):
            sockets = [each for process in living() for each in process.net_connections()]
            own_ports = {each.laddr for each in sockets if each.status == psutil.CONN_LISTEN}
            return any(own_ports.isdisjoint((each.laddr, each.raddr)) for each in sockets)
        return False

    if marker and state == "unused":
        _wait_while(lambda: bool(living()), started + _STARTING_SECONDS - time.time())
    _wait_while(lambda: bool(living()) and is_refreshing(marker), REFRESH_SECONDS)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # our stdout is its stdin, and closing that asks it to exit
    _wait_while(lambda: bool(living()), _EXIT_SECONDS[state])
    if state == "unused":  # Codex shows its refresh only by its connection, and exits once that is done
        _wait_while(is_online, REFRESH_SECONDS)
        _wait_while(lambda: bool(living()), _EXIT_SECONDS["idle"])
    # The harness goes first. If it saw its tool die, it would tell the model, in one more paid request.
    send(harness(), signal.SIGTERM, signal.SIGCONT)
    _wait_while(lambda: bool(harness()), _BEFORE_TOOLS_SECONDS)
    send(tools(), signal.SIGTERM, signal.SIGCONT, to_group=False)
    _wait_while(lambda: bool(living()), _TERMINATE_SECONDS)
    send(living(), signal.SIGKILL)


if __name__ == "__main__":
    last_state, *last_seen = sys.argv[2].split() or ["unused"]
    _stop(**json.loads(sys.argv[1]), state=last_state, descendants=last_seen)
