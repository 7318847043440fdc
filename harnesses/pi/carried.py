"""A conversation from another harness, as a session file that pi can fork."""

import json
import time
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from ...catalog.carry_over import Exchange

_NO_TOKENS = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
_ANSWER = {
    "role": "assistant",
    **dict.fromkeys(("api", "provider", "model"), "carried-over"),
    "usage": _NO_TOKENS | {"totalTokens": 0, "cost": _NO_TOKENS | {"total": 0}},
    "stopReason": "stop",
}


def write_session(path: Path, folder: Path, exchanges: Sequence[Exchange]) -> str:
    """Returns the id of the last of the user's messages."""
    now, stamp = int(time.time() * 1000), {"timestamp": datetime.now(UTC).isoformat(timespec="milliseconds")}
    rows: list[dict[str, object]] = [{"type": "session", "version": 3, "id": str(uuid.uuid4()), "cwd": str(folder)}]
    parent = None
    for exchange in exchanges:
        for fields, text in (({"role": "user"}, exchange.message), (_ANSWER, exchange.answer)):
            message = {**fields, "content": [{"type": "text", "text": text}], "timestamp": now}
            rows.append(
                {"type": "message", "id": (own := uuid.uuid4().hex[:12]), "parentId": parent, "message": message}
            )
            parent = own
    path.write_text("".join(json.dumps(row | stamp) + "\n" for row in rows))
    return str(rows[-2]["id"])
