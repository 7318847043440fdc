"""Tells a gateway that has stopped from one that is only busy. The harnesses retry both for minutes."""

import asyncio
import re
from collections.abc import Mapping
from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import httpx2

from ...catalog.gateways import Gateway

CONNECT_SECONDS = 4.0
_NO_ANSWER_BEHIND_PROXY = (502, 504)


def stopped_message(gateway: Gateway) -> str:
    return f"{gateway.name} is not answering at {gateway.url}. Start it, or check its URL and your connection"


async def is_reachable(gateway: Gateway, variables: Mapping[str, str]) -> bool:
    """Returns whether anything is there, be it with an error. `variables` are the harness's. No key is sent.

    The harnesses differ in which proxy they take for which address, so every way that one of them might go counts.
    """
    url = urlsplit(gateway.url)
    host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    ways = [
        _accepts(host, port),
        *(_answers_through(proxy, gateway, host) for proxy in _proxies(url.netloc, variables)),
    ]
    attempts = [asyncio.ensure_future(way) for way in ways]
    try:
        for attempt in asyncio.as_completed(attempts, timeout=CONNECT_SECONDS):
            if await attempt:
                return True
    except TimeoutError:
        pass
    finally:
        for attempt in attempts:
            attempt.cancel()
    return False


def _proxies(address: str, variables: Mapping[str, str]) -> set[str]:
    named = [(name.lower(), value) for name, value in variables.items() if value]
    exempt = ",".join(value for name, value in named if name == "no_proxy")
    if proxy_bypass_environment(address, {"no": exempt}):
        return set()
    proxies = (value for name, value in named if name in ("https_proxy", "http_proxy", "all_proxy"))
    return {proxy if "://" in proxy else f"http://{proxy}" for proxy in proxies}


async def _accepts(host: str, port: int) -> bool:
    try:
        _, writer = await asyncio.open_connection(host, port, happy_eyeballs_delay=0.25)
    except OSError, UnicodeError:
        return False
    writer.close()
    return True


async def _answers_through(proxy: str, gateway: Gateway, host: str) -> bool:
    try:
        client = await asyncio.to_thread(httpx2.AsyncClient, proxy=proxy, trust_env=False, timeout=None)
        async with client, client.stream("GET", f"{gateway.api}/models") as response:
            status, from_squid = response.status_code, "x-squid-error" in response.headers
    except httpx2.ProxyError as refusal:  # of a tunnel
        return not str(refusal).startswith("5")
    except httpx2.ConnectError as error:  # the harness may trust a certificate that we do not
        return "SSL" in str(error)
    except httpx2.HTTPError, httpx2.InvalidURL, ImportError, ValueError:  # the harness may manage this proxy
        return True
    if re.fullmatch(r"localhost|127(\.\d+){3}|::1", host):  # a proxy elsewhere refuses these, or has its own
        return status not in (403, 407) and status < 500
    return not (from_squid or status in _NO_ANSWER_BEHIND_PROXY)
