"""The command lines that start pi with a model and an effort."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..arguments import refuse_choice_options
from ..contract import LaunchCommand, SessionSetup
from ..releases import require_safe_release
from .files import TITLE

# Older ones do not say whether a turn was aborted. Before 0.85 they also saved each change of a dial as the user's
# default, and before 0.79 they ran a folder's extensions unasked.
OLDEST_RELEASE = "1.3.0"
CHAT_EXTENSION = Path(__file__).with_name("chat.js")


async def require_release() -> None:
    await require_safe_release(TITLE, "pi", OLDEST_RELEASE)


def has_command(reply: dict[str, Any], name: str) -> bool:
    return any(command.get("name") == name for command in reply.get("commands", ()))


def program(setup: SessionSetup) -> list[str]:
    """Trust given in twodials is passed for this run only, and never saved."""
    provider, name = setup.model.id.split("/", 1)
    dials = ["--provider", provider, "--model", name, "--thinking", setup.model.setting_for(setup.level) or "off"]
    return ["pi", *dials, *(["--approve"] if setup.workdir.trusted else [])]


def command(setup: SessionSetup, args: Sequence[str]) -> LaunchCommand:
    refuse_choice_options(args, "--model", "--provider", "--thinking")
    return LaunchCommand([*program(setup), *args])


def session_options(setup: SessionSetup) -> tuple[list[str], str]:
    """Returns the options that open the chat's conversation, and the id that it will have. It reads the disk."""
    from .record import header_of
    from .record_files import record_path

    path = setup.resume_id and record_path(setup.resume_id, setup.workdir.folder)
    if not (setup.resume_id and path):
        new_id = setup.resume_id or str(uuid.uuid4())
        return ["--session-id", new_id], new_id
    header = header_of(path)
    # pi would go back to the folder that it began in, so one that has moved goes on in a copy.
    if setup.fork or not (header and Path(header.cwd).resolve() == setup.workdir.folder.resolve()):
        new_id = str(uuid.uuid4())
        return ["--fork", str(path), "--session-id", new_id], new_id
    return ["--session", str(path)], setup.resume_id


def as_text(message: str) -> str:
    """After a space, `/name` is no command."""
    return f" {message}" if message.startswith("/") else message


async def handoff_command(setup: SessionSetup, notes: Path) -> LaunchCommand:
    import asyncio

    await require_release()
    options, resume_id = await asyncio.to_thread(session_options, setup)
    argv = [*program(setup), *options, "--extension", str(CHAT_EXTENSION)]
    return LaunchCommand(argv, {"TWODIALS_PI_NOTES": str(notes)}, resume_id)
