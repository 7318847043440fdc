"""Hands a chat over to the harness's own interface, and takes in what happened there."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import closing

from msgspec.structs import replace

from ...catalog.conversation import Handoff, SystemMessage
from ...catalog.levels import as_level
from ...harnesses.capabilities import HasInterface, KeepsRecords, require
from ...harnesses.contract import LaunchCommand, SessionSetup
from ...harnesses.process.scratch import ScratchFolder
from ..services.context import Context
from ..services.conversation_list import find_conversation
from .controller import ChatController
from .record_sync import Obstacle


async def hand_off(
    context: Context, controller: ChatController, setup: SessionSetup, run: Callable[[LaunchCommand], Awaitable[int]]
) -> str | None:
    """`run` gives the terminal to the command. Returns the conversation that the user ended on, if it is another.

    The draft stays in the composer: it may be unfinished, and any user of the machine can read a process's arguments.
    """
    chat, harness = controller.chat, require(context.lists.harness(setup.model.harness), HasInterface)
    with closing(ScratchFolder("twodials-visit-")) as scratch:
        async with controller.handed_off(setup):
            notes, forked_from = scratch.path / "notes", chat.forks and chat.resume_id
            setup = replace(setup, resume_id=chat.resume_id, fork=chat.forks)
            began_at = chat.dials_at = time.time()
            launch = await harness.handoff_command(setup, chat.label, notes)
            controller.link_conversation(launch.resume_id)
            chat.forks = False
            context.layout.save(chat)  # now, in case twodials is killed meanwhile
            is_usual = not chat.choice or setup.level == setup.model.level_in_force(chat.choice.effort)
            once = None if is_usual else as_level(setup.level)  # for this message, or plan mode's own
            status = await run(launch)
            dials = setup.model.at(setup.effort, setup.fast)
            notice = f"Continued in {harness.interface_title}'s own interface, with {dials}"
            await controller.catch_up(Handoff(notice, setup.model.id, setup.level), once)
        if (
            forked_from and controller.record.obstacle is Obstacle.MISSING
        ):  # a fork may exist only from its first message on
            chat.resume_id, chat.forks, controller.record.obstacle = forked_from, True, None
        ended_on = None
        if isinstance(harness, KeepsRecords):
            ended_on = await asyncio.to_thread(harness.ended_on, notes, context.folder, began_at)
    if ended_on and ended_on != launch.resume_id:
        row = await asyncio.to_thread(find_conversation, context, ended_on, context.folder)
        if row and row.dials.at >= began_at:  # otherwise it was only opened there, and no request had its history
            context.endpoint_log.record_conversation(ended_on, harness.name)
            await asyncio.to_thread(context.saver.flush)
    context.layout.save(chat)
    if launch.notice:
        controller.add(SystemMessage(launch.notice))
    if status not in (0, 130, -2):  # the last two mean Ctrl+C
        controller.add(SystemMessage(f"{harness.interface_title} exited with status {status}", failure=True))
    return ended_on if ended_on != launch.resume_id else None
