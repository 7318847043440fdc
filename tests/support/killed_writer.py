"""Makes every kind of write, and is killed in the middle of one. Prints what each file held after each kill."""

import json
import os
import random
import resource
import signal
import sys
import threading
from pathlib import Path

from twodials.app.services.context import Context
from twodials.app.services.file_edits import last_step, undo, write_edits
from twodials.app.storage import atomic_write
from twodials.app.storage.layout import Chat
from twodials.catalog.choice import Choice
from twodials.catalog.conversation import UserMessage
from twodials.catalog.edits import FileEdit, KeyChange

THEIRS = Path.home() / ".claude/settings.json"


def write_everything(token):
    context = Context.real(Path.cwd())
    context.settings.remember(Choice("claude", token, "high"))
    context.layout.save(Chat(str(Path.cwd()), "chat", draft=f"{token} " * 500))
    context.transcript("chat").append(UserMessage(token))
    context.save_now()
    write_edits(context, [FileEdit(THEIRS, "json", (KeyChange(("model",), token),))])
    write_edits(context, [FileEdit(THEIRS, "json", (KeyChange(("effortLevel",), "low"),))])
    undo(context, last_step(context))


def count_lines(kill_at=None):
    """Those of the one function that writes, on any thread."""
    lines = []

    def trace(frame, event, _):
        if frame.f_code.co_filename != atomic_write.__file__:
            return None
        lines.append(event)
        if len(lines) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    threading.settrace(trace)
    sys.settrace(trace)
    return lines


def killed(token, kill_at):
    if pid := os.fork():
        return os.WIFSIGNALED(os.waitpid(pid, 0)[1])
    if kill_at > 0:
        count_lines(kill_at)
    else:  # in the middle of the bytes, where no line of ours is
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (-kill_at, -kill_at))
    write_everything(token)
    os._exit(0)


if __name__ == "__main__":
    rng, lines = random.Random(1), count_lines()
    write_everything("first")
    sys.settrace(None)
    threading.settrace(None)
    ours, kills = Path(os.environ["TWODIALS_HOME"]), 0
    files = [ours / "settings.json", ours / "layout.toml", ours / "transcripts/chat.jsonl", ours / "undo.json", THEIRS]
    while kills < int(sys.argv[1]):
        token = f"try{rng.getrandbits(32)}"
        kills += killed(token, rng.randrange(1, len(lines)) if rng.random() < 0.8 else -rng.randrange(1, 3000))
        print(json.dumps([token, *(path.read_text() for path in files)]), flush=True)
