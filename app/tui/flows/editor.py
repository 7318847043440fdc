"""Opens the draft in the user's editor."""

import asyncio
import os
import shlex
from collections.abc import Awaitable, Callable

from ....catalog.errors import TwodialsError
from ....harnesses.contract import LaunchCommand
from ...chat.edited_draft import recover_edited_draft, store_edited_draft
from ...chat.workspace import Workspace
from ...storage.editor_files import EditorFiles
from ..startup.terminal_modes import has_terminal


async def edit_draft(workspace: Workspace, run: Callable[[LaunchCommand], Awaitable[int]]) -> None:
    chat = workspace.chat
    editor = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not editor:
        raise TwodialsError("Set $EDITOR to your editor's command, such as vim or “code --wait”, and start again")
    context = workspace.context
    recover_edited_draft(context, chat)
    draft = chat.draft
    workspace.save()  # recovery finds the file through its stored chat
    await asyncio.to_thread(context.saver.flush)
    files = EditorFiles(context.home, chat.id)
    path = files.create_file(draft)
    # As git does, so that the variable may hold options, quotes and a ~.
    status = await run(LaunchCommand(["sh", "-c", f"{editor} {shlex.quote(str(path))}"]))
    edited = files.read_text(path)
    if edited is None:
        edited = draft
    # An editor also fails when its terminal closes, and the user has then abandoned nothing.
    if status and edited != draft and has_terminal():
        raise TwodialsError(f"{_describe_failure(editor, status)}. {files.set_aside(path)}")
    # A message that failed meanwhile has come back into the draft, above what was there.
    returned_text = chat.draft.removesuffix(draft).rstrip("\n")
    store_edited_draft(context, chat, "\n\n".join(filter(None, [returned_text, edited])), path)
    if status and edited == draft:
        raise TwodialsError(_describe_failure(editor, status))


def _describe_failure(editor: str, status: int) -> str:
    return f"{editor} exited with status {status}, so the draft is as it was"
