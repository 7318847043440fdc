"""A small process that cleans up after us, however we end.

It is a shell that waits on a pipe from us. When the pipe closes before we have dismissed it, as after a kill, it
becomes a Python module that does the cleaning. Until then it costs about a megabyte.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Collection
from contextlib import suppress
from typing import IO, Any

# The command is in variables, so that `pkill -f twodials` does not match the guard too.
_SCRIPT = """
while read -r line; do
    case $line in dismiss) exit ;; close-output) exec >/dev/null ;; *) state=$line ;; esac
done
exec "$GUARD_PYTHON" -P -m "$GUARD_MODULE" "$GUARD_ORDERS" "$state"
"""


class Guard:
    def __init__(self, module: str, orders: object, output: IO[Any] | None = None, holds: Collection[int] = ()) -> None:
        """`module` is run with `orders` (JSON) and the last state. `output` and `holds` stay open until it ends."""
        command = {"GUARD_PYTHON": sys.executable, "GUARD_MODULE": module, "GUARD_ORDERS": json.dumps(orders)}
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=output or subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=holds,
            cwd="/",
            env=os.environ | command,
            start_new_session=True,  # out of reach of the terminal's signals
        )
        assert self._process.stdin
        self.pipe = self._process.stdin

    def set_state(self, state: str) -> None:
        self._send(state)

    def close_output(self) -> None:
        self._send("close-output")

    def dismiss(self) -> None:
        """Ends the guard without cleaning up."""
        self._send("dismiss")
        self.trigger()

    def trigger(self) -> None:
        """Starts the clean-up now, in the background."""
        if not self.pipe.closed:
            self.pipe.close()
            threading.Thread(target=self.wait, daemon=True).start()

    def wait(self) -> None:
        self._process.wait()

    def _send(self, line: str) -> None:
        with suppress(BrokenPipeError, ValueError):  # it was killed, or has been triggered
            self.pipe.write(f"{line}\n".encode())
