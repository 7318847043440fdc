"""The demo's scripted replies. A keyword in the message chooses the scenario."""

import asyncio
import os
import re
from collections.abc import Sequence

from ...catalog.carry_over import Exchange
from ...catalog.conversation import (
    SUBAGENT,
    AgentRequest,
    Answer,
    PermissionChoice,
    PermissionRequest,
    Question,
    SystemMessage,
    ToolCall,
)
from ...catalog.levels import LEVELS
from ...catalog.models import Tokens
from ...catalog.modes import Mode
from ...catalog.requests import ModelRequest
from .. import events
from ..contract import AppliedChoice, Conversation, Prompt, SessionSetup
from .catalog import ACCEPT_EDITS, MANUAL

_REPLY = """The loop retries **every** error, so a `400` is sent five times. Only some are worth another try:

```python
if response.status not in (429, 502, 503):
    raise
```

This reply is scripted. Put one of these words in a message to see more: *run*, *edit*, *question*, *plan*, \
*skill*, *subagent*, *fallback*, *fail*."""
_SHALLOW_REPLY = "The loop looks fine to me. This reply is scripted: at a higher effort, the demo finds the fault."
_DIFF = "shop/retry.py\n except HTTPError:\n-    continue\n+    if not worth_retrying(response):\n+        raise"
_COMMAND = "pytest tests/test_retry.py -x"
_TEST_OUTPUT = "\n".join([*(f"test_retry.py::test_status[{code}] PASSED" for code in (429, 502, 503, 400)), "4 passed"])
_ACCEPT_EDITS = PermissionChoice("edits", "Allow for the rest of this chat", "Switches this chat to Accept edits mode")
_REQUESTS: dict[str, AgentRequest] = {
    "run": PermissionRequest("The demo wants to run a command", _COMMAND, reason="Check that the retries still work"),
    "edit": PermissionRequest("The demo wants to edit a file", _DIFF, diff=True, choices=(_ACCEPT_EDITS,)),
    "plan": PermissionRequest(
        "The demo has a plan",
        "## Retry less\n\n1. Retry only `429`, `502` and `503`.\n2. Double the wait each time.\n3. Test each.",
        yes="Approve the plan",
        no="Keep planning",
        markdown=True,
    ),
    "question": (
        Question("How long may a retry wait?", (("Seconds", "For a checkout"), ("Minutes", "For a batch job"))),
    ),
}
_FALLBACK_MODEL = "claude-sonnet-4-5"


class DemoConversation(Conversation):
    def __init__(self, setup: SessionSetup, emit: events.Emit, pace: float, resume_id: str) -> None:
        self.resume_id = resume_id
        self._model, self._level, self._emit, self._pace = setup.model, setup.level, emit, pace
        self._fast, self._tokens = setup.fast, 0
        self._mode = MANUAL
        self._requests: list[ModelRequest] = []
        self._first_turn_tokens = 9_000 if setup.trial else 84_000
        self._answers: asyncio.Queue[Answer] = asyncio.Queue()
        self._playing: asyncio.Task[None] | None = None

    async def apply_choice(self, setup: SessionSetup) -> AppliedChoice:
        self._model, self._level, self._fast = setup.model, setup.level, setup.fast
        return AppliedChoice(setup.model.sent_id, setup.level, setup.fast)

    async def requests_made(self) -> list[ModelRequest]:
        requests, self._requests = self._requests, []
        return requests

    async def set_mode(self, mode: Mode) -> None:
        self._mode = mode

    async def send(self, text: str) -> str:
        return await self.send_prompt(Prompt(text))

    async def send_prompt(self, prompt: Prompt) -> str:
        if prompt.command and prompt.command.name == "compact":
            self._emit(SystemMessage("The demo compacted the chat"))
            self._emit(events.TurnEnded())
        else:
            self._level = prompt.level if prompt.command and prompt.command.effort else self._level
            self._playing = asyncio.create_task(self._play(set(re.findall(r"[a-z]+", prompt.text.lower()))))
        return os.urandom(4).hex()

    async def take_back(self, message_id: str) -> bool:
        return True

    async def add_history(self, exchanges: Sequence[Exchange]) -> str:
        return ""

    async def interrupt(self) -> None:
        await self.close()
        self._emit(events.RequestWithdrawn("demo"))
        self._emit(events.TurnEnded(interrupted=True))

    def answer(self, request_id: str, answer: Answer) -> None:
        self._answers.put_nowait(answer)

    async def close(self) -> None:
        if self._playing:
            self._playing.cancel()

    async def _ask(self, topic: str) -> Answer:
        """Plays a tool call, a plan or a question, with the request that the mode calls for."""
        if topic in ("run", "edit"):
            self._emit(ToolCall.clipped(*(("Bash", _COMMAND) if topic == "run" else ("Edit", "shop/retry.py")), topic))
        answer: Answer = True
        if not (topic == "edit" and self._mode == ACCEPT_EDITS):
            self._emit(events.RequestOpened("demo", _REQUESTS[topic], topic))
            answer = await self._answers.get()
        if answer == _ACCEPT_EDITS or (answer and self._mode.plans):
            self._mode = ACCEPT_EDITS if answer == _ACCEPT_EDITS else MANUAL
            self._emit(events.ModeChanged(self._mode))
        output, diff = (_TEST_OUTPUT, "") if topic == "run" else ("", _DIFF.partition("\n")[2])
        self._emit(events.ToolUpdate(topic, "done", output, diff) if answer else events.ToolUpdate(topic, "denied"))
        return answer

    async def _play(self, words: set[str]) -> None:
        depth = LEVELS.index(self._level) + 1 if self._level in LEVELS else 0
        self._emit(events.Thinking())
        await asyncio.sleep(0.25 * (depth + 1) * self._pace / (2 if self._fast else 1))
        if "fail" in words:
            return self._emit(events.TurnEnded(error="The demo failed, as it was asked to"))
        self._emit(ToolCall("Read", "shop/retry.py", state="done"))
        reply = _REPLY if depth >= 3 else _SHALLOW_REPLY
        if "subagent" in words:
            self._emit(
                ToolCall(SUBAGENT, "Explore: find the callers", state="done", dials="Claude Haiku 4.5 · no effort")
            )
        if topic := "plan" if self._mode.plans else next((word for word in _REQUESTS if word in words), None):
            answer = await self._ask(topic)
            shown = "yes" if answer else "no"
            if isinstance(answer, list):
                shown = f"*{', '.join(answer[0])}*"
            reply = f"You said {shown}. The demo runs nothing and changes nothing."
        for index, word in enumerate(re.findall(r"\S+\s*", reply)):
            self._emit(events.TextDelta(word, opens_reply=index == 0))
            await asyncio.sleep(0.015 * self._pace)
        thinking, cached = 60 * depth**2, self._tokens
        self._tokens = cached + (3_000 + thinking if cached else self._first_turn_tokens)
        answered = _FALLBACK_MODEL if "fallback" in words else self._model.sent_id
        tokens = Tokens(0, cached, self._tokens - cached - thinking - 90, thinking + 90, thinking)
        self._requests = [ModelRequest("demo", answered, self._level, tokens, self._fast)]
        if "skill" in words:
            deep = Tokens(0, self._tokens, 0, 2400, 2100)
            self._requests.append(ModelRequest("skill", answered, "max", deep, self._fast, "skill", "deep-review"))
        self._emit(events.TurnEnded(answered))
