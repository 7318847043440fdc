"""`opencode acp`: the Agent Client Protocol on its standard streams, and its HTTP port for what that cannot do."""

import asyncio
import json
import os
import re
import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx2

from ...catalog.errors import TwodialsError
from ...catalog.text import one_line
from ..process.stdio import REPLY_SECONDS, ExitedError, JsonProcess, Message, RefusedError
from ..providers import readable_error
from .files import TITLE

_DATABASE_FAILURE = re.compile(rb"database is locked|Failed query:")  # the second when two make the same table
_RETRY_SECONDS = (0.1, 0.5, 1.0)
_HOST = "127.0.0.1"
_PRELOAD_SCRIPT = Path(__file__).with_name("port_password.js")
_PRELOAD_OPTION = "--twodials-preload"  # `_PRELOAD_SCRIPT` removes it; otherwise OpenCode prints its usage and exits
_USAGE_TEXT = b"start ACP (Agent Client Protocol) server"


async def retrying_if_locked[T](start: Callable[[], Awaitable[T]]) -> T:
    """OpenCode exits, and does not wait, if it starts while another one creates, upgrades or closes the database."""
    for pause in _RETRY_SECONDS:
        try:
            return await start()
        except ExitedError as error:
            if not _DATABASE_FAILURE.search(error.stderr):
                raise
        await asyncio.sleep(pause)
    return await start()


class LocalPort:
    """OpenCode's HTTP port. Without a password, it gives the user's keys to any process on the machine."""

    def __init__(self, folder: Path) -> None:
        with socket.create_server((_HOST, 0)) as free:
            self.number: int = free.getsockname()[1]
        self.password = secrets.token_urlsafe(32)
        self._client = httpx2.AsyncClient(
            base_url=f"http://{_HOST}:{self.number}",
            auth=("opencode", self.password),
            headers={"x-opencode-directory": quote(os.fsencode(folder))},
            timeout=REPLY_SECONDS,
            trust_env=False,
            verify=False,  # there is no TLS here, and loading the certificates is slow
        )

    @property
    def options(self) -> list[str]:
        """The user's config may open the port to the whole network, and these overrule it."""
        return [f"--hostname={_HOST}", f"--port={self.number}", "--mdns=false", _PRELOAD_OPTION]

    @property
    def env(self) -> dict[str, str | None]:
        # OpenCode calls its own port, and would hand the password to a proxy.
        direct = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), _HOST]))
        # BUN_OPTIONS=--preload has no effect on OpenCode's executable.
        return {"BUN_INSPECT_PRELOAD": str(_PRELOAD_SCRIPT), "NO_PROXY": direct, "no_proxy": direct}

    async def verify_password_required(self) -> None:
        """Raises TwodialsError unless the port rejects a request that has no password."""
        try:
            reply = await self._client.get("/global/health", auth=httpx2.Auth())
        except httpx2.HTTPError as error:
            raise TwodialsError(f"{TITLE} did not answer on its local port ({type(error).__name__})") from None
        if reply.status_code != httpx2.codes.UNAUTHORIZED:
            raise TwodialsError(
                f"{TITLE} was stopped: its local port returned HTTP {reply.status_code}, not 401, "
                "to a request without the password"
            )

    async def request(self, method: str, path: str, body: object = None) -> Any:
        try:
            content = None if body is None else json.dumps(body)
            reply = await self._client.request(
                method, path, content=content, headers={"content-type": "application/json"}
            )
            if reply.is_error:
                raise RefusedError(f"{TITLE} failed: {one_line(reply.text, 300) or reply.status_code}")
            return await asyncio.to_thread(reply.json) if reply.content else None
        except (httpx2.HTTPError, ValueError) as error:
            raise TwodialsError(f"{TITLE} did not answer on its local port ({type(error).__name__})") from None

    async def events(self) -> AsyncIterator[Message]:
        """Yields its events until it ends. The first one says that it is connected."""
        try:
            async with self._client.stream("GET", "/event", timeout=None) as reply:
                pending = bytearray()
                async for data in reply.aiter_bytes():
                    pending += data
                    if b"\n" in data:  # httpx2's own lines also break at U+2028
                        *lines, pending = pending.split(b"\n")
                        for line in lines:
                            if line.startswith(b"data:"):
                                yield json.loads(line[5:])
        except httpx2.HTTPError:
            return

    async def close(self) -> None:
        await self._client.aclose()


class AcpProcess(JsonProcess):
    def __init__(self, folder: Path) -> None:
        super().__init__(TITLE)
        self.port, self.folder = LocalPort(folder), folder

    async def open(self) -> None:
        """Once it answers, it has the port, so the password goes to nobody else."""
        env = self.port.env | {"OPENCODE_DISABLE_AUTOUPDATE": "1"}
        await self.start(["opencode", "acp", *self.port.options], self.folder, env)
        self.send({"password": self.port.password})  # for `_PRELOAD_SCRIPT`, which consumes the first line
        try:
            await self.request("initialize", protocolVersion=1, clientCapabilities={})
        except ExitedError as error:
            if _USAGE_TEXT not in error.stderr:
                raise
            raise TwodialsError(
                f"{TITLE} did not load the script that sets its port password, so it was not started. "
                "`opencode` must be a compiled release, and a wrapper must pass on BUN_INSPECT_PRELOAD"
            ) from None
        await self.port.verify_password_required()

    def received(self, message: Message) -> None:
        if "method" in message:  # it numbers its own requests, so an id alone proves nothing
            self.on_message(message)
        else:
            self.settle(message.get("id"), message)

    def post(self, **fields: object) -> None:
        self.send({"jsonrpc": "2.0", **fields})

    async def request(self, method: str, is_slow: bool = False, **params: object) -> Message:
        reply = await self.call(lambda id: {"jsonrpc": "2.0", "id": id, "method": method, "params": params}, is_slow)
        if error := reply.get("error"):
            reason = str(error.get("message")).removeprefix("Internal error: ")
            raise RefusedError(f"{TITLE} failed: {readable_error(reason)}")
        return reply.get("result") or {}

    async def close(self) -> None:
        await super().close()
        await self.port.close()
