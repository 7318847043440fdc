"""A message on its way to the harness."""

from msgspec import Struct

from ...catalog.commands import Command
from ...catalog.conversation import Entry, SystemMessage
from ...catalog.text import plural
from ...harnesses.contract import Harness, Prompt, SessionSetup


class Outgoing(Struct, frozen=True):
    """What the composer showed when a message was submitted."""

    setup: SessionSetup  # the chat's dials
    shown: SessionSetup  # the same, unless the command has its own
    command: Command | None = None

    async def prompt(self, text: str, harness: Harness) -> tuple[Prompt, list[Entry]]:
        """Also returns what the transcript should say about the message's images."""
        import asyncio

        from ..services.images import find_images

        found = await asyncio.to_thread(find_images, text, self.setup.workdir.folder, harness)
        attached = f"Attached {plural(len(found.images), 'image')}: {found.attached}" if found.images else ""
        notices: list[Entry] = [SystemMessage(notice) for notice in (attached, found.warning) if notice]
        return Prompt(text, tuple(found.images), self.command, self.shown.level_in_mode), notices
