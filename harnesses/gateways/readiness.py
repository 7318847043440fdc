"""What is checked before anything is sent to a gateway: that it is running, and that its window is large enough."""

import asyncio
import os
from pathlib import Path

from ...catalog.errors import TwodialsError
from ...catalog.gateways import Gateway, GatewayModel
from ..capabilities import RunsGateways
from .key import key_of
from .reach import is_reachable, stopped_message
from .window import ServedWindow, served_window


class Readiness:
    def __init__(self, gateway: Gateway, runner: RunsGateways, folder: Path) -> None:
        self.gateway, self._runner, self._folder = gateway, runner, folder

    async def is_running(self) -> bool:
        configured = await asyncio.to_thread(self._runner.configured_variables, self._folder)
        return await is_reachable(self.gateway, {**os.environ, **configured})

    async def _check_key_variable(self) -> None:
        """Raises TwodialsError if the harness's config, which overrides the environment, replaces the gateway's key."""
        name = self.gateway.key_env
        configured = await asyncio.to_thread(self._runner.configured_variables, self._folder)
        if name in configured and configured[name].strip() != key_of(self.gateway):
            raise TwodialsError(
                f"{self._runner.title}'s configuration sets {name} to another value than the environment does, and "
                f"{self.gateway.name} would receive that value. Remove it there, or use another variable for the key"
            )

    async def require(self, stored: GatewayModel) -> ServedWindow:
        """Returns the model's window, or raises an error that says what to do."""
        await self._check_key_variable()
        if not await self.is_running():
            raise TwodialsError(stopped_message(self.gateway))
        window, least = await served_window(self.gateway, stored), self._runner.least_window
        if window.tokens and window.tokens < least:
            raise TwodialsError(
                f"{stored.id} on {self.gateway.name} has a context window of {window.tokens:,} tokens, and "
                f"{self._runner.title} needs at least {least:,} for its own prompt and a reply, so nothing was sent. "
                f"{window.how_to_raise}"
            )
        return window
