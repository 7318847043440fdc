"""Moves the text that $EDITOR has saved into a chat's draft."""

from pathlib import Path

from ..services.context import Context
from ..storage.editor_files import EditorFiles
from ..storage.layout import Chat


def store_edited_draft(context: Context, chat: Chat, draft: str, path: Path) -> None:
    """Set the draft, and delete the editor's file at `path` only once that is on disk."""
    chat.draft = draft
    context.layout.save_as_used(chat)
    context.saver.flush()
    if context.saver.is_saved(context.layout):
        path.unlink(missing_ok=True)


def recover_edited_draft(context: Context, chat: Chat) -> bool:
    """Take in what an editor saved before twodials ended. Return True if the draft has changed.

    The text replaces the draft that it was made from, and is appended to any other.
    """
    files = EditorFiles(context.home, chat.id)
    original_draft = chat.draft
    for path in files.list_paths():
        text = files.read_text(path) or ""
        if text and path == files.get_path(chat.draft):
            draft = text
        elif text in chat.draft:
            draft = chat.draft
        else:
            draft = "\n\n".join(filter(None, [chat.draft, text]))
        store_edited_draft(context, chat, draft, path)
    return chat.draft != original_draft
