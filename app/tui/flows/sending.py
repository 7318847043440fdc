"""Sends a message, or opens the harness's own interface, after checking the model list and the folder's trust."""

from collections.abc import Awaitable, Callable
from typing import Any

from textual.app import App

from ....catalog.commands import command_name
from ....catalog.errors import TwodialsError
from ....catalog.preview import inherited_notice
from ....harnesses.capabilities import HasInterface, require
from ....harnesses.contract import LaunchCommand
from ....harnesses.system import shown_path
from ....widgets.text_view import Paragraph
from ...chat.handoff import hand_off
from ...chat.record_sync import ObstacleError
from ...chat.workspace import Workspace
from ...services.context import Context
from ...services.trust import TRUST_QUESTION
from ..model_lists import refresh_limits, refresh_lists
from ..screens.choice import confirm
from .chats import may_stop_background_work
from .conversations import get_past_obstacle, offer_conversation


async def ask_trust(app: App[Any], context: Context, harness: str) -> bool:
    if await context.check_trust(harness):
        return True
    body = [Paragraph(shown_path(context.folder), "strong", verbatim=True), TRUST_QUESTION]
    if not await confirm(
        app, "Trust this folder?", body, "Trust it, and go on", "Not now", default=False, is_unprompted=True
    ):
        return False
    context.trust()
    return True


async def _accept_caution(app: App[Any], context: Context, harness: str) -> bool:
    if caution := context.caution_for(harness):
        title = f"Use {context.lists.harness(harness).title} in this folder?"
        body = [Paragraph(shown_path(context.folder), "strong", verbatim=True), Paragraph(caution, "warning")]
        if not await confirm(app, title, body, "Go on", "Not now", default=False, is_unprompted=True):
            return False
        context.settings.note_cautioned(harness, context.folder)
    return True


async def _verify_dials(workspace: Workspace) -> bool:
    """Refreshes the model list. Returns False if the user changed chats, and raises if the dials changed."""
    chat, shown = workspace.chat, workspace.dials.model and workspace.dials.setup()
    if not workspace.context.lists.is_current(workspace.dials.harness):
        workspace.notes.show(f"Asking {workspace.context.lists.listing(workspace.dials.harness).title} first…")
    await workspace.context.lists.ensure(workspace.dials.harness, workspace.dials.ids_in_use(workspace.dials.harness))
    if workspace.chat is not chat:
        return False
    setup = workspace.dials.setup()
    if shown and (shown.model.sent_id, shown.level, shown.fast) != (setup.model.sent_id, setup.level, setup.fast):
        dials = setup.model.at(setup.effort, setup.fast)
        raise TwodialsError(f"The harness's settings have changed this to {dials}. Check the composer, then go on")
    workspace.notes.current = []
    return True


async def prepare_to_send(app: App[Any], workspace: Workspace) -> bool:
    if not workspace.dials.model and not await _verify_dials(workspace):
        return False
    context, harness = workspace.context, workspace.dials.harness
    if not (await ask_trust(app, context, harness) and await _accept_caution(app, context, harness)):
        raise TwodialsError("Nothing was sent. Your message is still in the composer")
    return await _verify_dials(workspace)  # trust can bring the project's own settings into play


async def send_when_ready(app: App[Any], workspace: Workspace, save_draft: Callable[[], None]) -> None:
    if await prepare_to_send(app, workspace):
        save_draft()  # it may have grown meanwhile
        if command_name(workspace.chat.draft.lstrip()):  # it must be looked up, or it would go as text
            workspace.notes.show("Enter sends it")
        elif workspace.chat.draft.strip():
            workspace.send()


async def open_in_harness(
    app: App[Any], workspace: Workspace, save_draft: Callable[[], None], run: Callable[[LaunchCommand], Awaitable[int]]
) -> None:
    """Does not ask about trust, since the harness's own interface does."""
    if workspace.controller.busy:
        raise TwodialsError("A reply is on its way. Wait for it, or press Escape")
    if not (await may_stop_background_work(app, workspace, "Stop it, and go on") and await _verify_dials(workspace)):
        return
    setup = workspace.dials.setup()
    inherits = setup.model.inherited_level and not setup.level
    if not inherits or await confirm(app, "It will use another effort", [inherited_notice(setup.model)], "Open it"):
        save_draft()
        await _visit(app, workspace, run)


async def _visit(app: App[Any], workspace: Workspace, run: Callable[[LaunchCommand], Awaitable[int]]) -> None:
    chat = workspace.chat
    # Giving it the history, or making a fork, starts the harness from here first.
    context, name = workspace.context, workspace.dials.harness
    runs_unasked = require(context.lists.harness(name), HasInterface).runs_unasked(context.folder)
    if (chat.carries or chat.forks or runs_unasked) and not await ask_trust(app, context, name):
        return
    workspace.notes.show(opening := f"Opening {context.lists.harness(name).title}…")
    try:
        ended_on = await hand_off(workspace.context, workspace.controller, workspace.dials.setup(), run)
    except ObstacleError:
        if await get_past_obstacle(app, workspace):
            await _visit(app, workspace, run)
        return
    finally:
        workspace.notes.current = [note for note in workspace.notes.current if note.text != opening]
    workspace.dials.set_once(None)
    refresh_lists(
        app, workspace, [workspace.dials.harness]
    )  # the user may have logged in there, or changed its settings
    refresh_limits(app, workspace)
    if ended_on:
        await offer_conversation(app, workspace, ended_on)


async def send_past_obstacle(app: App[Any], workspace: Workspace, save_draft: Callable[[], None]) -> None:
    if await get_past_obstacle(app, workspace):
        await send_when_ready(app, workspace, save_draft)
