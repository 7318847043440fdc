"""Gives a session a conversation from another harness. Only `opencode import` can add an answer."""

import json
import secrets
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ...catalog.carry_over import Exchange
from ..process.scratch import ScratchFolder
from ..process.stdio import printed_by
from .files import TITLE
from .listing import QUIET
from .server import retrying_if_locked

_NO_USAGE = {"cost": 0, "tokens": {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}}


def _new_id(prefix: str, milliseconds: int) -> str:
    """OpenCode orders messages by their ids, which begin with the time."""
    return f"{prefix}_{milliseconds * 4096 % 2**48:012x}{secrets.token_hex(7)}"


async def import_history(
    session: dict[str, Any], folder: Path, model: dict[str, str], exchanges: Sequence[Exchange]
) -> str:
    """Returns the id of the last of the user's messages."""
    messages: list[dict[str, Any]] = []
    start = int(time.time() * 1000) - 2 * len(exchanges)

    def add(text: str, **fields: object) -> str:
        at = start + len(messages)
        own, part = _new_id("msg", at), {"id": _new_id("prt", at), "type": "text", "text": text}
        info = {"id": own, "sessionID": session["id"], "agent": "build", "time": {"created": at, "completed": at}}
        messages.append({"info": info | fields, "parts": [part | {"sessionID": session["id"], "messageID": own}]})
        return own

    asked = ""
    answer = {
        "mode": "build",
        "path": {"cwd": str(folder), "root": str(folder)},
        "finish": "stop",
        **model,
        **_NO_USAGE,
    }
    for exchange in exchanges:
        asked = add(exchange.message, role="user", model=model)
        add(exchange.answer, role="assistant", parentID=asked, **answer)
    await import_session(session, folder, messages)
    return asked


async def import_session(session: dict[str, Any], folder: Path, messages: Sequence[object] = ()) -> None:
    """Adds the messages to a session, and makes this its folder."""
    with closing(ScratchFolder("twodials-carry-")) as scratch:
        (path := scratch.path / "carried.json").write_text(json.dumps({"info": session, "messages": messages}))
        env = QUIET | {"XDG_STATE_HOME": str(scratch.path)}
        await retrying_if_locked(lambda: printed_by(TITLE, ["opencode", "import", str(path), "--pure"], folder, env))
