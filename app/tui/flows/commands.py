"""Sends a draft that starts with a slash: as the harness's command, as one of ours, or as text after a question."""

import os
from collections.abc import Awaitable, Callable
from typing import Any

from textual.app import App

from ....catalog.commands import Command, arguments_of, closest_command, command_name, find_command, is_ours
from ....catalog.errors import TwodialsError
from ....catalog.text import one_line
from ....harnesses.capabilities import HasInterface, require
from ...chat.workspace import Workspace
from .. import view
from ..screens.choice import choose, confirm
from .sending import prepare_to_send


async def send_command(
    app: App[Any], workspace: Workspace, save_draft: Callable[[], None], run_ours: Callable[[Command], Awaitable[None]]
) -> None:
    chat, draft, shown = workspace.chat, workspace.chat.draft, view.dials(workspace)
    had_own_dials = (known := workspace.drafted_command) and known.has_own_dials

    async def listed() -> Command | None:
        await workspace.commands.load(workspace.dials.harness, workspace.controller)
        save_draft()
        if workspace.chat is not chat or chat.draft != draft:
            raise TwodialsError("The draft changed while its command was looked up, so nothing was sent")
        return workspace.drafted_command

    command = await listed()
    if command and is_ours(command):
        return await run_ours(command)
    if command and command.needs_interface:
        return await _offer_interface(app, workspace, command)
    if not command and not await _is_meant_as_text(app, workspace):
        return
    if command and command.name == "compact" and not (chat.started or chat.carries or workspace.controller.busy):
        raise TwodialsError("There is nothing to compact yet")
    if command and not command.takes_arguments and arguments_of(draft):
        raise TwodialsError(f"{shown.harness} takes nothing after /{command.name}. Nothing was sent")
    was_trusted = await workspace.context.check_trust(workspace.dials.harness)
    if not await prepare_to_send(app, workspace):
        return
    # Only now can the harness itself say what the folder offers.
    if command and not was_trusted and not (command := await listed()):
        raise TwodialsError(f"{shown.harness} does not offer /{command_name(draft)} here. Nothing was sent")
    if command and view.dials(workspace) != shown and (command.has_own_dials or had_own_dials):
        return workspace.notes.show("Not sent yet, since these dials were not on the screen. Enter sends it", True)
    save_draft()
    if chat.draft == draft:
        workspace.send(command=command)


async def _offer_interface(app: App[Any], workspace: Workspace, command: Command) -> None:
    title = require(workspace.context.lists.harness(workspace.dials.harness), HasInterface).interface_title
    body = [f"/{command.name} runs only in {title}'s own interface. This chat can go on there, and come back."]
    if await confirm(app, "Not from here", body, f"Open the chat in {title} (Ctrl+O)"):
        await app.run_action("open_in_harness")


async def _is_meant_as_text(app: App[Any], workspace: Workspace) -> bool:
    """Asks, unless the first word is a folder such as /tmp. The answer may correct the draft instead."""
    draft, commands = workspace.chat.draft.lstrip(), workspace.commands.of(workspace.dials.harness)
    name = command_name(draft) or ""
    exact = find_command(commands, name)  # after a space
    meant = exact or closest_command(commands, name)
    if not exact and os.path.lexists(f"/{name}") and not (meant and len(name) > 4):  # /usr is no typo of /usage
        return True
    title = workspace.context.lists.listing(workspace.dials.harness).title
    why = f"/{one_line(name, 60)} is not a command of twodials, or one that {title} lists here."
    options = [*([f"Change it to /{meant.name}"] if meant else []), "Keep editing", "Send it as text"]
    answer = await choose(app, "Not a command", ["A command must start the message." if exact else why], options)
    if meant and answer == 0:
        workspace.chat.draft = f"/{meant.name} {arguments_of(draft)}"
        workspace.save()
    return answer == len(options) - 1
