"""Renaming, closing and leaving chats."""

from collections.abc import Sequence
from typing import Any

from textual.app import App

from ....catalog.conversation import Reply
from ....catalog.errors import TwodialsError
from ....catalog.text import one_line, printable
from ....widgets.text_view import Paragraph
from ...chat.workspace import Workspace
from ..screens.choice import MenuItem, choose, confirm
from ..screens.dialog import Dialog
from ..screens.prompt import PromptDialog


async def rename(app: App[Any], workspace: Workspace) -> None:
    title = await PromptDialog("Rename this chat", workspace.chat.title).ask(app)
    if title is not None:
        workspace.rename(title)


def _format_work(descriptions: Sequence[str]) -> list[Paragraph]:
    return [Paragraph(one_line(description, 200), verbatim=True) for description in descriptions]


async def may_stop_background_work(app: App[Any], workspace: Workspace, yes: str) -> bool:
    """Asks if the chat has any, since it ends with the harness's process."""
    work = await workspace.controller.list_background_work()
    return not work or await confirm(
        app, "Still at work in the background", _format_work(work), yes, "Let it run", False
    )


async def stop_background_work(app: App[Any], workspace: Workspace) -> None:
    controller = workspace.controller
    if await may_stop_background_work(app, workspace, "Stop it") and controller.calls_in_background:
        controller.stop()


async def close(app: App[Any], workspace: Workspace) -> None:
    chat = workspace.chat
    if workspace.controller.busy:
        may_stop = await confirm(app, "A reply is on its way", [], "Stop it and close")
    else:
        may_stop = await may_stop_background_work(app, workspace, "Stop it and close")
    if may_stop and workspace.chat is chat:
        workspace.close_chat()


async def copy_reply(app: App[Any], workspace: Workspace) -> None:
    reply = next((entry for entry in reversed(workspace.controller.entries) if isinstance(entry, Reply)), None)
    if not reply:
        raise TwodialsError("There is no reply to copy yet")
    app.copy_to_clipboard(printable(reply.text))
    workspace.notes.show("Copied the last reply")


async def confirm_quit(app: App[Any], workspace: Workspace) -> None:
    """Exit, after a confirmation if that would end a reply, background work or a comparison."""
    work = [dialog.work_description for dialog in app.screen_stack if isinstance(dialog, Dialog)]
    for controller in workspace.controllers:
        chat_work = ["the reply in progress"] if controller.busy else await controller.list_background_work()
        work += [f"In “{controller.chat.label}”: {description}" for description in chat_work]
    work = [description for description in work if description]
    options = [MenuItem("Quit, and stop it", "or Ctrl+Q again"), MenuItem("Cancel")]
    if not work or await choose(app, "Still at work", _format_work(work), options, start=1) == 0:
        app.exit()
