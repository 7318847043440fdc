"""Codex's app-server protocol. It does not load pydantic at once, so that Codex can start meanwhile."""

import asyncio
import os
import re
import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ...catalog.errors import TwodialsError
from ...catalog.json_text import value_at
from ...catalog.text import one_line
from ..locks import POLL_INTERVAL_SECONDS, try_lock, unlock
from ..process.stdio import JsonProcess, Message, RefusedError
from ..process.stopping import REFRESH_SECONDS
from ..releases import require_release
from .files import CONFIG_FOLDER, home_folder
from .launch import OLDEST_RELEASE, TITLE

if TYPE_CHECKING:
    from .replies import ConfigReply

LOGGED_OUT = "Codex is not logged in. Run `codex login`"


@asynccontextmanager
async def _login_lock() -> AsyncGenerator[list[int]]:
    """Codex refreshes an expired login as it starts. Two that start together spend one single-use token twice.

    The lock is on Codex's own folder, so it holds across windows and leaves no file.
    """
    try:
        descriptor = os.open(home_folder(), os.O_RDONLY)
    except OSError:  # no folder, so no login
        yield []
        return
    try:
        deadline = time.monotonic() + 2 * REFRESH_SECONDS
        while not try_lock(descriptor):
            if time.monotonic() > deadline:
                raise TwodialsError(f"Another twodials has been starting {TITLE} for {2 * REFRESH_SECONDS:g} seconds")
            await asyncio.sleep(POLL_INTERVAL_SECONDS)
        yield [descriptor]
        unlock(descriptor)  # not after a failure: then the process keeps the lock until it has ended
    finally:
        os.close(descriptor)


class AppServer(JsonProcess):
    def __init__(self) -> None:
        super().__init__(TITLE)
        self.version = ""
        self.has_api_key = False  # known once `logged_out` has been asked
        self.warnings: list[str] = []

    async def open(
        self,
        program: Sequence[str],
        folder: Path,
        env: Mapping[str, str | None] | None = None,
        prefix: Sequence[str] = (),
    ) -> None:
        """Starts the server. Once this returns, an expired login has been refreshed and another Codex may start."""
        async with _login_lock() as locks:
            await self.start([*program, "app-server"], folder, env, locks, prefix)
            client = {"name": "twodials", "version": "1"}
            reply = await self.request("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        self.version = str(reply.get("userAgent", "")).partition("/")[2].partition(" ")[0]
        require_release(TITLE, self.version, OLDEST_RELEASE)
        if isinstance(home := reply.get("codexHome"), str) and "CODEX_HOME" not in (env or {}):
            CONFIG_FOLDER.report(Path(home))
        self.send({"method": "initialized"})

    def is_log_line(self, line: str) -> bool:
        return bool(re.match(r"WARNING|\d{4}-\d\d-\d\dT", line))

    def received(self, message: Message) -> None:
        if message.get("method") == "configWarning":
            self.warnings.append(one_line(str(value_at(message, ("params", "summary"))), 600))
        elif "method" in message:
            self.on_message(message)
        else:
            self.settle(message.get("id"), message)

    async def request(self, method: str, **params: object) -> Message:
        reply = await self.call(lambda call_id: {"id": call_id, "method": method, "params": params})
        if isinstance(result := reply.get("result"), dict):
            return result
        error = reply.get("error")
        reason = error.get("message") if isinstance(error, dict) else error
        raise RefusedError(f"{TITLE} says: {one_line(str(reason), 400)}")

    async def logged_out(self) -> bool:
        from .replies import AccountReply

        try:
            login = AccountReply.read(await self.request("account/read"), TITLE)
        except RefusedError:  # on a ChatGPT login this needs the network, and models and turns may still work
            return False
        self.has_api_key = value_at(login.account, ("type",)) == "apiKey"
        return login.requires_openai_auth and not login.account

    async def config(self, folder: Path, layers: bool = False) -> ConfigReply:
        from .replies import ConfigReply

        return ConfigReply.read(await self.request("config/read", cwd=str(folder), includeLayers=layers), TITLE)


@asynccontextmanager
async def serving(
    program: Sequence[str], folder: Path, env: Mapping[str, str | None] | None = None
) -> AsyncGenerator[AppServer]:
    """Runs an app-server for the block. Until a thread is started, Codex runs no hook and no MCP server."""
    server = AppServer()
    try:
        await server.open(program, folder, env)
        yield server
    finally:
        await server.close()
