"""A program on a pseudo-terminal, as a user would see it. Times are taken when bytes are read."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import suppress
from pathlib import Path

import pyte

from tests.support.machine import PATIENCE

COLS, ROWS = 100, 30
# Queries, and sequences that pyte would misdraw. They are answered and never reach the screen.
SPECIAL = re.compile(
    rb"\x1b\[[<=>?][\d;]*(?:\$p|[cmnqu])|\x1b\[\d*[cnt]|\x1b\[\d* q|\x1b[P_\]].*?(?:\x07|\x1b\\)", re.S
)
UNFINISHED = re.compile(rb"\x1b(?:\[[ -?]*|[P_\]][^\x07\x1b]*\x1b?)?\Z")
ANSWERS = {
    b"[c": "[?62;22c",
    b"[0c": "[?62;22c",
    b"[>c": "[>41;390;0c",
    b"[>0c": "[>41;390;0c",
    b"[5n": "[0n",
    b"[>q": "P>|XTerm(390)\x1b\\",
    b"[>0q": "P>|XTerm(390)\x1b\\",
    b"[?996n": "[?997;1n",
    b"[14t": f"[4;{ROWS * 16};{COLS * 8}t",
    b"[16t": "[6;16;8t",
    b"[18t": f"[8;{ROWS};{COLS}t",
}  # Like xterm, no answer to the kitty keyboard query: programs learn "no" from DA1.


def tree(root):
    found = [root]
    for pid in found:
        with suppress(OSError):
            for task in Path(f"/proc/{pid}/task").iterdir():
                with suppress(OSError):
                    found += map(int, (task / "children").read_text().split())
    return found


def tree_rss_mb(root):
    pages = 0
    for pid in tree(root):
        with suppress(OSError):
            pages += int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


class Terminal:
    def __init__(self, command, env=None, cwd=None):
        self.screen = pyte.Screen(COLS, ROWS)
        self.stream, self.pending, self.raw = pyte.ByteStream(self.screen), b"", bytearray()
        self.fd, tty = os.openpty()
        fcntl.ioctl(tty, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLS, 0, 0))
        self.started = self.read_at = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            stdin=tty,
            stdout=tty,
            stderr=tty,
            env=env,
            cwd=cwd,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(tty)

    def _answer(self, query):
        cursor = self.screen.cursor
        if query in (b"[6n", b"[?6n"):
            return f"{query[:-2].decode()}{cursor.y + 1};{cursor.x + 1}R"
        if mode := re.fullmatch(rb"\[\?(\d+)\$p", query):
            return f"[?{int(mode[1])};{2 if int(mode[1]) in (1004, 2004, 2026) else 0}$y"
        if colour := re.match(rb"\](1\d|4;\d+);\?", query):
            return f"]{colour[1].decode()};rgb:{'0000/0000/0000' if colour[1] == b'11' else 'cccc/cccc/cccc'}\x1b\\"
        return "P0+r\x1b\\" if query.startswith(b"P+q") else ANSWERS.get(query)

    def pump(self, timeout):
        """Read and draw what is there; False if nothing came within timeout seconds."""
        if not select.select([self.fd], [], [], max(timeout, 0))[0]:
            return False
        try:
            data = self.pending + os.read(self.fd, 1 << 16)
        except OSError:
            raise EOFError(f"the program exited; its screen:\n{self.text}") from None
        self.read_at = time.perf_counter()
        self.raw += data[len(self.pending) :]
        cut = tail.start() if (tail := UNFINISHED.search(data)) else len(data)
        data, self.pending, done = data[:cut], data[cut:], 0
        for match in SPECIAL.finditer(data):
            self.stream.feed(data[done : match.start()])
            done = match.end()
            if answer := self._answer(match[0][1:]):
                self.send("\x1b" + answer)
        self.stream.feed(data[done:])
        return True

    @property
    def text(self):
        rows = self.screen.buffer
        return "\n".join("".join(rows[y][x].data for x in range(COLS)).rstrip() for y in range(ROWS))

    def send(self, keys):
        os.write(self.fd, keys.encode())

    def wait(self, want, since=None, timeout=PATIENCE):
        """Ms from since (default: launch) until want, a text or a predicate, holds on screen."""
        deadline = time.perf_counter() + timeout
        while not (want() if callable(want) else want in self.text):
            if time.perf_counter() > deadline:
                raise TimeoutError(
                    f"never saw {'the change' if callable(want) else repr(want)}; the screen:\n{self.text}"
                )
            self.pump(min(deadline - time.perf_counter(), 0.02))
        return (self.read_at - (since or self.started)) * 1000

    def press(self, keys, want, timeout=PATIENCE):
        """Ms from sending keys until want holds."""
        sent = time.perf_counter()
        self.send(keys)
        return self.wait(want, sent, timeout)

    def echo(self, key="z", timeout=PATIENCE):
        """Ms from typing key until one more of it is on screen."""
        deadline = time.perf_counter() + timeout
        while termios.tcgetattr(self.fd)[3] & termios.ECHO:  # the kernel's echo is not the program's
            if time.perf_counter() > deadline:
                raise TimeoutError("the program never took over the terminal's echo")
            self.pump(0.001)
        before = self.text.count(key)
        return self.press(key, lambda: self.text.count(key) > before, timeout)

    def idle(self, seconds):
        deadline = time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0:
            self.pump(left)

    def exit_status(self):
        with suppress(EOFError):
            self.wait(lambda: False)
        return self.process.wait()

    def hang_up(self):
        """As when the window is closed."""
        with Path(os.devnull).open() as nothing:
            os.dup2(nothing.fileno(), self.fd)

    @property
    def is_restored(self):
        cooked = termios.ECHO | termios.ICANON
        alternate_screen = self.raw.rfind(b"\x1b[?1049h") > self.raw.rfind(b"\x1b[?1049l")
        return termios.tcgetattr(self.fd)[3] & cooked == cooked and not alternate_screen

    def rss_mb(self):
        return tree_rss_mb(self.process.pid)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # Only our own descendants, by id.
        for pid in tree(self.process.pid) if self.process.poll() is None else ():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.fd)
