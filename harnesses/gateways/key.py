"""A gateway's key, which lives only in the user's environment."""

import os

from ...catalog.errors import TwodialsError
from ...catalog.gateways import Gateway

NO_KEY = "twodials-no-key"  # with no key at all, a harness would fall back on the user's login


def key_of(gateway: Gateway) -> str | None:
    if not gateway.key_env:
        return None
    key = os.environ.get(gateway.key_env, "").strip()
    if not key:
        raise TwodialsError(
            f"{gateway.name} needs its key in {gateway.key_env}, which is not set. Export it, and start again"
        )
    if not (key.isascii() and key.isprintable()):
        raise TwodialsError(f"{gateway.key_env} holds a line break or another character that a key cannot have")
    return key
