"""pi in its RPC mode: commands go in and events come out, one JSON object a line."""

from typing import Any

from ...catalog.text import one_line
from ..process.stdio import JsonProcess, Message, RefusedError
from .files import TITLE


class PiProcess(JsonProcess):
    def __init__(self) -> None:
        super().__init__(TITLE)

    def received(self, message: Message) -> None:
        if message.get("type") == "response":
            self.settle(message.get("id"), message)
        else:
            self.on_message(message)

    async def request(self, command: str, is_slow: bool = False, **fields: object) -> Any:
        reply = await self.call(lambda call_id: {"id": call_id, "type": command, **fields}, is_slow)
        if not reply.get("success"):
            raise RefusedError(f"{TITLE} failed: {one_line(str(reply.get('error')), 500)}")
        return reply.get("data") or {}
