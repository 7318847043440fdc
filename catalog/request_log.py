"""Follows a chat's requests in order, to see what each switch cost and how long each turn took."""

from msgspec import Struct

from .names import same_model
from .requests import ModelRequest

_CACHE_SECONDS, _LONG_CACHE_SECONDS = 300, 3600


class LoggedRequest(Struct, gc=False, array_like=True):
    """A request as the usage index keeps it."""

    request: ModelRequest
    is_copy: bool = False  # a fork repeats it from the conversation that made it
    switched: bool = False  # the user gave the chat's request before it another model, level or speed
    lost_cache: int = 0  # the tokens that the switch had to read again
    turn_seconds: float | None = None  # on the last request of a whole turn that ran at one setting
    turn_thinking: int | None = None


class ChatLog(Struct, array_like=True):
    """Is given the chat's own requests, and not those of its subagents."""

    last: LoggedRequest | None = None
    cached_tokens: int = 0
    turn_began: float | None = None  # None once the turn is known to be no fair sample of one setting
    turn_requests: int = 0
    earlier_thinking: int = 0  # of the turn, before its last request

    def begin_turn(self, at: float) -> None:
        self.turn_began, self.turn_requests, self.earlier_thinking = at, 0, 0

    def compacted(self) -> None:
        self.cached_tokens, self.turn_began = 0, None

    def add(self, request: ModelRequest, is_copy: bool = False) -> LoggedRequest:
        logged, before = LoggedRequest(request, is_copy), self.last and self.last.request
        if before and _differ(before, request):
            logged.switched = "skill" not in (before.made_by, request.made_by)  # a skill has a finding of its own
            # After a long pause the cache would have been gone anyway.
            if logged.switched and request.at - before.at < (
                _LONG_CACHE_SECONDS if before.long_cache else _CACHE_SECONDS
            ):
                tokens = request.tokens
                logged.lost_cache = max(min(self.cached_tokens, tokens.prompt) - tokens.cache_read, 0)
        if before and self.turn_requests:
            self.earlier_thinking += before.tokens.thinking or 0
            if _differ(before, request):
                self.turn_began = None
        uses_cache = request.tokens.input < request.tokens.prompt
        self.last, self.cached_tokens = logged, request.tokens.prompt if uses_cache else 0
        self.turn_requests += 1
        return logged

    def end_turn(self, at: float) -> LoggedRequest | None:
        """Returns the turn's last request, if it has gained the turn's figures."""
        if not (self.last and self.turn_requests and self.turn_began and at >= self.turn_began):
            return None
        thinking = self.last.request.tokens.thinking
        self.last.turn_seconds = at - self.turn_began
        self.last.turn_thinking = None if thinking is None else self.earlier_thinking + thinking
        return self.last


def _differ(first: ModelRequest, second: ModelRequest) -> bool:
    """Goes by what was asked for, since a stand-in's answer is no switch of the user's."""
    if (first.effort, first.fast) != (second.effort, second.fast):
        return True
    return not same_model(first.asked or first.model, second.asked or second.model)
