"""A session on a real harness, without the screen."""

import asyncio
import json

from tests.support.screen import until
from twodials.app.services.context import Context
from twodials.app.services.session import Session
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.conversation import ToolCall
from twodials.harnesses.contract import Prompt


class PlainChat:
    async def open(self, machine, model, effort):
        self.context, self.entries = Context.real(machine.project), []
        choice = await asyncio.to_thread(self.context.choose_blocking, ChoiceRequest(model, effort))
        harness = self.context.lists.harness(choice.harness)
        self.session = Session(harness, self.context.lists, self.entries.append, lambda: None)
        await self.pick(model, effort)

    async def pick(self, model, effort=None):
        self.setup = self.context.setup(self.context.choose(ChoiceRequest(model, effort or "default")))
        self.resume_id = await self.session.apply_choice(self.setup)

    async def say(self, text, **extras):
        return await self.session.run_turn(Prompt(text, **extras))

    async def answering(self, saying, answer):
        """Runs a turn, and returns the request that got this answer. With None, nothing may be asked."""
        turn, request = asyncio.create_task(saying), None
        if answer is not None:
            await until(lambda: self.session.agent_requests, lambda: self.entries)
            request_id, request = next(iter(self.session.agent_requests.items()))
            self.session.answer(request_id, answer(request) if callable(answer) else answer)
        await until(turn.done, lambda: self.entries)
        await turn
        return request

    async def use_tool(self, name, arguments, answer=None):
        """Returns the call as it ended, and its permission request."""
        request = await self.answering(self.say(f"TOOL {name} {json.dumps(arguments)}"), answer)
        return next(entry for entry in reversed(self.entries) if isinstance(entry, ToolCall)), request
