"""Runs async work so that an error which nobody awaits is still logged, and shown to the user as one line."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from typing import Any

from ...catalog.errors import TwodialsError
from ...catalog.text import printable
from ..storage.log import report_error


def describe_error(error: BaseException) -> str:
    return str(error) if isinstance(error, TwodialsError) else report_error(error)


def report_loop_errors(show: Callable[[str], object]) -> None:
    def handle(_: object, details: dict[str, Any]) -> None:
        if error := details.get("exception"):
            show(report_error(error, details["message"]) if "shows_message" in details else describe_error(error))

    asyncio.get_running_loop().set_exception_handler(handle)


def spawn(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """Starts a task and reports failure at once. asyncio does so only on collection, and never after `gather`."""

    def report_failure(task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            task.get_loop().call_exception_handler({"message": "A task failed", "exception": error})

    task = asyncio.create_task(work)
    task.add_done_callback(report_failure)
    return task


async def run_stoppable[Result](
    work: Callable[[Callable[[float], None]], Result], on_progress: Callable[[float], object] = lambda _: None
) -> Result:
    """Runs long work on a thread. Once the wait is cancelled, the work's next report of progress stops it."""
    loop, waiting = asyncio.get_running_loop(), True

    def report(share: float) -> None:
        if not waiting:
            raise asyncio.CancelledError
        loop.call_soon_threadsafe(on_progress, share)

    try:
        return await asyncio.to_thread(work, report)
    finally:
        waiting = False


def run_async[Result](work: Coroutine[Any, Any, Result]) -> Result:
    """Like `asyncio.run`, but prints background errors to standard error. For commands."""

    async def main() -> Result:
        report_loop_errors(lambda line: print(f"twodials: {printable(line)}", file=sys.stderr))
        return await work

    return asyncio.run(main())
