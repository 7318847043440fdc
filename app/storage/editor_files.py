"""The files in which drafts are opened in $EDITOR. Each outlives a kill, until its text is in the stored draft."""

import os
import zlib
from pathlib import Path

from ...catalog.errors import TwodialsError
from ...harnesses.system import read_file, shown_path
from .atomic_write import update_file
from .drafts import DRAFT_LIMIT_TEXT, MAX_DRAFT_BYTES
from .home import Home


class EditorFiles:
    """One chat's files. A file's name has the checksum of the draft that it began as."""

    def __init__(self, home: Home, chat_id: str) -> None:
        self._home = home
        self._directory = home.data / "editor"
        self._chat_id = chat_id

    def get_path(self, draft: str) -> Path:
        checksum = zlib.crc32(draft.encode(errors="replace"))
        return self._directory / f"{self._chat_id}.{checksum:08x}.md"

    def list_paths(self) -> list[Path]:
        return sorted(self._directory.glob(f"{self._chat_id}.*.md"))

    def create_file(self, draft: str) -> Path:
        path = self.get_path(draft)
        content = (draft and f"{draft}\n").encode(errors="replace")
        update_file(self._home, path, lambda _: content, MAX_DRAFT_BYTES + 1)
        self._directory.chmod(0o700)  # an editor's swap and backup files need not have the file's own mode
        return path

    def read_text(self, path: Path) -> str | None:
        """Return the text of `path`, or None if it is gone. A file past the limit is set aside, with an error."""
        if path.exists() and path.stat().st_size > MAX_DRAFT_BYTES + 1:
            raise TwodialsError(f"The draft is as it was: {DRAFT_LIMIT_TEXT}. {self.set_aside(path)}")
        if (data := read_file(path)) is None:
            return None
        return data.decode("utf-8-sig", "replace").replace("\r\n", "\n").removesuffix("\n")

    def set_aside(self, path: Path) -> str:
        """Rename `path` so that it is neither recovered nor overwritten. Return a sentence with its new path."""
        new_path = path.rename(self._directory / f"{self._chat_id}.{os.urandom(4).hex()}.txt")
        return f"The text that the editor saved is in {shown_path(new_path)}"

    def delete_all(self) -> None:
        for path in self._directory.glob(f"{self._chat_id}.*"):
            path.unlink(missing_ok=True)
