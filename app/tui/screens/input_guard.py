"""Keeps a dialog that opens unprompted from taking a key or a click that was meant for the composer."""

import time
from math import inf

GUARD_SECONDS = 0.5


class InputGuard:
    """Rejects input until the dialog has been displayed for `GUARD_SECONDS` without any.

    Each rejected event restarts the interval, so neither continued typing nor a held key outlasts it.
    """

    def __init__(self) -> None:
        self._expires_at = inf

    def start(self) -> None:
        """Call this once the dialog has been painted."""
        self._expires_at = time.monotonic() + GUARD_SECONDS

    @property
    def remaining_seconds(self) -> float:
        return max(self._expires_at - time.monotonic(), 0)

    def reject_input(self, event_time: float) -> bool:
        """Return True if input read at `event_time` must be ignored, however late it is delivered."""
        if event_time >= self._expires_at:
            return False
        self._expires_at = max(self._expires_at, event_time + GUARD_SECONDS)
        return True
