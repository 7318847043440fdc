"""One run of a comparison: the prompt at one setting, in a fresh harness."""

import asyncio
import re
from contextlib import suppress

from msgspec.structs import replace

from ....catalog.comparison import Run
from ....catalog.conversation import Entry, Receipt, Reply
from ....catalog.errors import TwodialsError
from ....catalog.names import display_name
from ....catalog.receipts import deviation
from ....harnesses.contract import Harness, SessionSetup
from ....harnesses.events import CostAdded, ToolOutput
from ....harnesses.process.child import running_time
from ..model_lists import ModelLists
from ..session import Session
from ..turn import Activity, Turn
from .budget import Budget

_FINISH_SECONDS = 1.0  # for an answer that is being written when the cost limit is reached
_SANDBOX_REFUSAL = re.compile(
    r"read-only file system|operation not permitted|network is unreachable|could not resolve host"
    r"|temporary failure in name resolution|failed to write file|patch rejected",
    re.IGNORECASE,
)
_UNCONFIRMED = "The harness did not report the effort that it sent"
_RECEIPT_FIELDS = ("answered", "substituted", "seconds", "tool_calls", "thinking_tokens", "output_tokens")


class OverBudget(TwodialsError):
    """The run was stopped before its end, and is to be made again when the comparison resumes."""


class TrialRunner:
    def __init__(self, harness: Harness, lists: ModelLists, setup: SessionSetup, budget: Budget) -> None:
        self._setup, self._budget = setup, budget
        self._entries: list[Entry] = []
        self._denied = 0
        self._cost = 0.0
        self._changed = asyncio.Event()
        self._session = Session(harness, lists, self._entries.append, self._on_change)
        self._session.on_trial_event = self._on_trial_event

    async def start(self) -> None:
        await self._session.apply_choice(self._setup)

    async def close(self) -> None:
        await self._session.close()

    def notify(self) -> None:
        """Wakes the runner, so that it checks the budget again."""
        self._changed.set()

    async def ask(self, prompt: str, seconds: float, run: Run) -> Run:
        """Sends the prompt, and returns `run` with its answer and figures filled in. Raises OverBudget."""
        turn_task = asyncio.ensure_future(self._session.run_turn(prompt))
        turn_task.add_done_callback(lambda _: self.notify())
        try:
            await self._wait_within_limits(turn_task, running_time() + seconds)
            error = self._settle_cost(turn_task.result())
        except TimeoutError:
            error = f"It took more than {seconds:g} seconds"
            if self._session.turn and self._session.turn.activity is not Activity.USING_A_TOOL:
                self._budget.charge_cut_off_request()
        finally:
            turn_task.cancel()
            await self._interrupt()
        answer = next((entry.text for entry in reversed(self._entries) if isinstance(entry, Reply)), "")
        run = replace(run, error=error, answer=answer, denied=self._denied, cost=self._cost or None)
        if receipt := next((entry for entry in self._entries if isinstance(entry, Receipt)), None):
            run = replace(run, **{name: getattr(receipt, name) for name in _RECEIPT_FIELDS})
            run = replace(run, deviation=deviation(receipt) or (None if receipt.level_known else _UNCONFIRMED))
            if receipt.substituted and receipt.cost is None:
                self._budget.charge_unknown(f"{display_name(receipt.answered)} answered at an unknown price")
                run = replace(run, cost=None)
        return run

    async def _wait_within_limits(self, turn_task: asyncio.Future[Turn], deadline: float) -> None:
        while not (turn_task.done() or self._budget.exhausted):
            if running_time() >= deadline:
                raise TimeoutError
            with suppress(TimeoutError):  # time in suspension does not count, so the deadline is looked at again
                await asyncio.wait_for(self._wait_for_change(), deadline - running_time())
        with suppress(TimeoutError):
            async with asyncio.timeout(_FINISH_SECONDS):
                # A tool call leads to another request, so do not wait for the answer then.
                while not turn_task.done():
                    if self._session.turn and self._session.turn.activity is Activity.USING_A_TOOL:
                        break
                    await self._wait_for_change()
        if not turn_task.done():
            raise OverBudget(self._budget.exhausted)

    async def _wait_for_change(self) -> None:
        await self._changed.wait()
        self._changed.clear()

    async def _interrupt(self) -> None:
        """Interrupts the turn. That is quicker than stopping the process, and its cost may still be reported."""
        if turn := self._session.turn:
            await self._session.interrupt()
            self._charge_up_to((turn.receipt and turn.receipt.cost) or 0)

    def _settle_cost(self, turn: Turn) -> str | None:
        """Adopts the harness's total cost, which includes requests not in the stream. Returns the turn's error."""
        ending, cost = turn.ended.result(), turn.receipt and turn.receipt.cost
        if not ending.error and cost is not None:
            self._charge(round(cost - self._cost, 9))
        self._charge_up_to(cost or 0)
        if ending.error and turn.activity is Activity.WRITING:
            self._budget.charge_cut_off_request()
        return ending.error or None

    def _charge_up_to(self, total: float) -> None:
        self._charge(max(round(total - self._cost, 9), 0))

    def _charge(self, cost: float) -> None:
        self._cost += cost
        self._budget.charge(cost)

    def _on_trial_event(self, event: CostAdded | ToolOutput) -> None:
        if isinstance(event, CostAdded):
            self._charge(event.cost)
        elif _SANDBOX_REFUSAL.search(event.text):
            self._denied += 1

    def _on_change(self) -> None:
        for request_id in list(self._session.agent_requests):
            self._denied += 1
            self._session.answer(request_id, False)
        self.notify()
