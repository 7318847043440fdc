"""Opens a chat in OpenCode's own interface, which takes no option for a resumed conversation's dials."""

from pathlib import Path

from ...catalog.errors import TwodialsError
from ...catalog.levels import label
from ..contract import LaunchCommand, SessionSetup
from ..process.child import wait_for_stopping
from . import files, launch
from .conversation import OpenCodeConversation
from .files import TITLE


async def handoff_command(setup: SessionSetup, title: str, scratch: Path) -> LaunchCommand:
    """`scratch` exists for as long as the interface runs."""
    if not setup.workdir.trusted and files.has_project_config(setup.workdir.folder):
        raise TwodialsError(
            f"{TITLE} would run this folder's plugins without asking. Send a message first, to trust it"
        )
    conversation = await OpenCodeConversation.open(setup, lambda _: None)
    try:
        if setup.mode:
            await conversation.set_mode(setup.mode)
        if (level := (await conversation.apply_choice(setup)).level) != setup.level:
            sends = label(level) if level else "no effort"
            raise TwodialsError(f"{TITLE} would send {sends} here, and not what is shown, so it was not opened")
        await conversation.keep(title)
        await conversation.save_choice()
    finally:
        await conversation.close()
    await wait_for_stopping()  # an OpenCode locks the database as it ends, which would make the interface exit
    # Until the TUI has loaded the session, it would send a message with the config's default model and agent.
    argv = ["opencode", f"--session={conversation.resume_id}", f"--model={setup.model.id}"]
    if setup.mode:
        argv.append(f"--agent={setup.mode.id}")
    return LaunchCommand(argv, launch.state_with_level(scratch, setup), conversation.resume_id)
