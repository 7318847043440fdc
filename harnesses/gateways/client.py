"""Requests to a gateway, with its key."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager

import httpx2

from ...catalog.errors import TwodialsError
from ...catalog.gateways import Gateway
from ...catalog.text import one_line
from .key import key_of

MAX_REPLY_BYTES = 64 * 2**20


class GatewayClient:
    def __init__(self, gateway: Gateway, client: httpx2.AsyncClient) -> None:
        self.gateway, self._client = gateway, client

    async def json(self, url: str, body: object = None) -> object:
        """Makes a request and parses its JSON. An error's body is never shown, since it may repeat the key."""
        name, key_env = self.gateway.name, self.gateway.key_env
        data = bytearray()
        async with self._client.stream("POST" if body else "GET", url, json=body) as response:
            status = response.status_code
            if status in (401, 403):
                what = f"refused the key in {key_env}" if key_env else "wants a key. Name the variable that holds it"
                raise TwodialsError(f"{name} {what} (HTTP {status})")
            if 300 <= status < 400:
                raise TwodialsError(
                    f"{name} answered with a redirect, which its key must not follow. Give the final URL"
                )
            if status != 200:
                hint = ". Check the URL" if status == 404 else ""
                raise TwodialsError(f"{name} answered HTTP {status} at {url}{hint}")
            async for piece in response.aiter_bytes():
                data += piece
                if len(data) > MAX_REPLY_BYTES:
                    raise TwodialsError(f"{name}'s reply is larger than {MAX_REPLY_BYTES // 2**20} MB")
        try:
            return json.loads(data)
        except ValueError, RecursionError:
            kind = "a web page (HTML)" if data.lstrip()[:1] == b"<" else "something else"
            raise TwodialsError(f"{name} answered with {kind}, not JSON, at {url}. Check the URL") from None


@asynccontextmanager
async def connected(gateway: Gateway, seconds: float) -> AsyncGenerator[GatewayClient]:
    """Gives a client for so many seconds in all. Any failure of the connection becomes a `TwodialsError`."""
    key = key_of(gateway)
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        # Made on a thread, since it loads the certificates. It follows no redirect, which would carry the key away.
        client = await asyncio.to_thread(httpx2.AsyncClient, headers=headers, timeout=None, follow_redirects=False)
        async with client, asyncio.timeout(seconds):
            yield GatewayClient(gateway, client)
    except TimeoutError:
        raise TwodialsError(f"{gateway.name} did not answer within {seconds:g} seconds at {gateway.url}") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ImportError, ValueError) as error:
        reason = one_line(str(error).replace(key or "\0", "…"), 200) or type(error).__name__
        raise TwodialsError(f"{gateway.name} cannot be reached at {gateway.url}: {reason}. Check the URL") from None
