"""The loopback mock, with what OpenCode and pi need beside it: Gemini's API, and OpenAI's Chat Completions."""

import json
import re

from tests.support.mock import Handler, Mock, Seen

_IN_PATH = re.compile(r"/models/([^:]+):streamGenerateContent")


class ProviderRequest(Seen):
    @property
    def model(self):
        return found[1] if (found := _IN_PATH.search(self.path)) else super().model

    @property
    def items(self):
        if "contents" not in self.body:
            return super().items
        roles = {"model": "assistant", "user": "user"}
        return [{"role": roles[each["role"]], "content": each["parts"]} for each in self.body["contents"]]

    @property
    def effort(self):
        """A level's name, or else a budget as twodials words it."""
        body = self.body
        gemini = body.get("generationConfig", {}).get("thinkingConfig", {})
        in_turns = [item["output_config"]["effort"] for item in self.items if "output_config" in item]
        others = [body.get("reasoning_effort"), body.get("reasoning", {}).get("effort"), gemini.get("thinkingLevel")]
        level = next(filter(None, [*reversed(in_turns), super().effort, *others]), None)
        budget = gemini.get("thinkingBudget") or body.get("thinking", {}).get("budget_tokens")
        budget = budget or body.get("reasoning", {}).get("max_tokens")
        return level.lower() if level else f"{budget} tokens" if budget else None


class ProviderHandler(Handler):
    def look(self):
        seen = super().look()
        seen.__class__ = ProviderRequest
        return seen

    def chunks(self, *chunks):
        self.begin(200, "text/event-stream")
        for chunk in chunks:
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def messages(self, seen, behaviour, stand_in):
        if not self.path.endswith("/chat/completions"):
            return super().messages(seen, behaviour, stand_in)
        choice = {"index": 0, "delta": {"role": "assistant", "content": behaviour.text}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 900, "completion_tokens": 12, "total_tokens": 912}
        self.chunks({"id": "chat", "model": seen.model, "choices": [choice], "usage": usage})

    def response(self, seen, behaviour, stand_in):
        if "contents" not in seen.body:
            return super().response(seen, behaviour, stand_in)
        candidate = {"content": {"role": "model", "parts": [{"text": behaviour.text}]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 900, "candidatesTokenCount": 12, "totalTokenCount": 912}
        self.chunks({"candidates": [candidate], "usageMetadata": usage})


class Providers(Mock):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = ProviderHandler
