"""Sends the last message again at other dials, without its first answer in the model's context."""

from functools import partial
from typing import Any

from textual.app import App

from ....catalog.choice import Choice
from ....catalog.commands import Command, command_name, is_ours
from ....catalog.errors import TwodialsError
from ....catalog.last_message import LastMessage, Outcome, find_last_message
from ....catalog.text import one_line
from ...chat.record_sync import ObstacleError
from ...chat.workspace import Workspace
from ..meters import with_limits
from ..screens.choice import confirm
from ..screens.picker import PickerScreen
from .chats import may_stop_background_work
from .conversations import get_past_obstacle, offer_new_chat
from .sending import prepare_to_send

ABOUT_RETRY = "A retry takes the last answer back from the model. You can still read it, and edited files stay edited"
_QUOTE_LENGTH = 40
_IN_A_NEW_CHAT = "The message is sent again there, without its first answer. Files that were edited stay edited."


def require_last_message(workspace: Workspace) -> LastMessage:
    """Raise if the chat has no message, or if a reply is in progress."""
    if workspace.controller.busy:
        raise TwodialsError("A reply is on its way. Wait for it, or press Escape")
    last = find_last_message(workspace.controller.entries, workspace.chat.undelivered_message)
    if not last:
        raise TwodialsError("There is no message in this chat yet")
    return last


async def pick_and_retry(app: App[Any], workspace: Workspace) -> None:
    last = require_last_message(workspace)
    about = f"Sends “{one_line(last.message.text, _QUOTE_LENGTH)}” again"
    if last.outcome is Outcome.ANSWERED:
        about += f". {ABOUT_RETRY}"
    lists, current = workspace.context.lists, workspace.chat.choice
    annotate = partial(with_limits, workspace=workspace)
    picker = PickerScreen("Retry the last message with", lists, current, about=about, annotate=annotate)
    if choice := await picker.ask(app):
        await retry(app, workspace, choice)


async def retry(app: App[Any], workspace: Workspace, choice: Choice) -> None:
    """One hard question is no reason for a new default, so the choice is for this chat only."""
    last = require_last_message(workspace)
    message = last.message
    command = None
    may_be_command = message.had_more or last.outcome is Outcome.UNDELIVERED
    if may_be_command and command_name(message.text) and not workspace.dials.leaves_harness(choice):
        await workspace.commands.load(workspace.dials.harness, workspace.controller)
        command = workspace.command_in(message.text)
    if command and (is_ours(command) or command.needs_interface):
        command = None
    if command and command.has_own_dials:
        raise TwodialsError(f"/{command.name} sets its own dials, so it cannot be retried with others")
    if message.had_more and not command:
        body = [
            "That message had an image or ran a command. twodials can send only its text. Ctrl+O can retry it whole."
        ]
        if not await confirm(app, "Retry with the text alone?", body, "Send the text", default=False):
            return
    reason = None
    if not workspace.dials.leaves_harness(choice):
        if (taken_back := await _take_back(app, workspace, last)) is None:
            return
        if taken_back:
            workspace.dials.commit(choice, remember=False)
            return await _send_again(app, workspace, last, command)
        title = workspace.context.lists.listing(workspace.dials.harness).title
        reason = f"{title} cannot take that answer back, as after a compaction, so a clean try needs a new chat."
    if await offer_new_chat(app, workspace, choice, False, last.earlier_entries, reason, _IN_A_NEW_CHAT):
        await _send_again(app, workspace, last, command)


async def _send_again(app: App[Any], workspace: Workspace, last: LastMessage, command: Command | None) -> None:
    if not await workspace.context.may_chat(workspace.dials.harness) and not await prepare_to_send(app, workspace):
        return
    workspace.controller.remove_from_draft(last.message.text)
    workspace.send(last.message.text, command)


async def _take_back(app: App[Any], workspace: Workspace, last: LastMessage) -> bool | None:
    """Return True once the model's context lacks `last`, False if it cannot be removed, or None if the user gave up."""
    if not workspace.chat.started and last.outcome is not Outcome.ANSWERED:
        return True  # its harness, which may be the cause of the failure, need not start
    chat = workspace.chat
    session = workspace.controller.session
    if session and await session.would_revert_lose_state():
        if last.outcome in (Outcome.FAILED, Outcome.UNDELIVERED):
            return True  # the harness does not repeat a failed message
        if not await may_stop_background_work(app, workspace, "Stop it, and retry"):
            return None
    while await prepare_to_send(app, workspace):
        current = find_last_message(workspace.controller.entries, workspace.chat.undelivered_message)
        if not current or current.message.text != last.message.text:
            if workspace.chat is chat:
                raise TwodialsError("The conversation has gone on somewhere else, so nothing was taken back")
            return True  # the fork or the new chat has only earlier messages
        try:
            return await workspace.controller.take_back(current, workspace.dials.setup())
        except ObstacleError:
            if not await get_past_obstacle(app, workspace):
                break
    return None
