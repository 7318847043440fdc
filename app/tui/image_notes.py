"""Says above the composer which images the draft will take along, and which it will not."""

from ...catalog.preview import Note
from ..chat.workspace import Workspace


class ImageNotes:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._notes: list[Note] = []
        self._checked = ("", "")  # the draft and the harness

    @property
    def notes(self) -> list[Note]:
        if not self._workspace.chat.draft:  # the next draft's notes are news, even if they are the same
            self._notes, self._checked = [], ("", "")
        return self._notes

    async def check(self) -> bool:
        """Returns whether the notes have changed."""
        import asyncio

        from ..services.images import find_images

        workspace, before = self._workspace, self._notes
        checked = draft, name = workspace.chat.draft, workspace.dials.harness
        if checked != self._checked and (harness := workspace.context.lists.harnesses.get(name)):
            found = await asyncio.to_thread(find_images, draft, workspace.context.folder, harness)
            notes = Note(found.attached and f"Attaches {found.attached}"), Note(found.warning, True)
            self._notes, self._checked = [note for note in notes if note.text], checked
        return self._notes != before
