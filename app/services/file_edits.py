"""Edits of a harness's own files: the diff, the write, and the undo."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import unified_diff
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from ...catalog.choice import Choice
from ...catalog.edits import FileEdit, Key, KeyChange, KeyEditor
from ...catalog.errors import TwodialsError
from ...catalog.text import plural
from ...harnesses.capabilities import EditsFiles
from ...harnesses.registry import real_harnesses
from ...harnesses.system import read_file
from ..storage.atomic_write import check_writable, update_file
from ..storage.versioned_file import Table, VersionedFile, section
from .context import Context

MAX_UNDO_STEPS = 50
_NEW_FILE_MODE = 0o644  # less the umask: a project's file is meant to be shared
_UNMASKED_KEYS = r"model|\w*effort\w*"


class _KeyUndo(Struct):
    """The undo data for one changed key. It holds nothing else from the file, which may contain secrets."""

    change: KeyChange
    before: object
    start: int
    removed: str
    added: int


class _FileRecord(Struct):
    path: str
    syntax: str
    steps: list[_KeyUndo]
    digest: str  # of the file as we left it
    created: bool


class _Record(Struct):
    """One step in undo.json: the files that changed, and twodials' remembered default after and before."""

    files: list[_FileRecord]
    remembered: Choice | None = None
    remembered_before: Choice | None = None


def _editor(syntax: str) -> KeyEditor:
    for harness in real_harnesses():
        if isinstance(harness, EditsFiles) and (editor := harness.editor_for(syntax)):
            return editor
    raise TwodialsError(f"No harness edits {syntax} files")


def _decode(data: bytes | None) -> str:
    return (data or b"").decode(errors="surrogateescape")


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _count_common_prefix(first: str, second: str) -> int:
    """Return the number of leading characters that `first` and `second` share."""
    for index, (first_character, second_character) in enumerate(zip(first, second, strict=False)):
        if first_character != second_character:
            return index
    return min(len(first), len(second))


def _apply_changes(edit: FileEdit, text: str) -> tuple[str, list[_KeyUndo]]:
    editor, steps = _editor(edit.syntax), []
    try:
        editor.get(text, ("model",))
        for change in edit.changes:
            before, new = editor.get(text, change.key), editor.put(text, change)
            if new != text:
                start = _count_common_prefix(text, new)
                suffix = _count_common_prefix(text[start:][::-1], new[start:][::-1])
                steps.append(
                    _KeyUndo(change, before, start, text[start : len(text) - suffix], len(new) - suffix - start)
                )
            text = new
    except ValueError as error:
        raise TwodialsError(f"{edit.path} is left alone: {error}") from None
    return text, steps


def apply_edit(edit: FileEdit, content: bytes) -> bytes:
    """Return `content` with the changes of `edit` applied. No file is read or written."""
    text, _ = _apply_changes(edit, _decode(content))
    return _encode(text)


def diff_of(edit: FileEdit) -> str:
    """Returns the diff, empty if nothing changes. It omits context and other keys' values, which may be secrets."""
    old = _decode(read_file(edit.path))
    new, _ = _apply_changes(edit, old)
    if new == old:
        return ""
    check_writable(edit.path)
    real = os.path.realpath(edit.path)
    lines = list(unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm=""))[2:]
    if edit.syntax.startswith("json"):
        value = r'("(?:[^"\\]|\\.)*")(\s*:\s*"(?:[^"\\]|\\.)*"|\s*:)?'
        unmasked = "|".join([_UNMASKED_KEYS, *(re.escape(change.key[-1]) for change in edit.changes)])
        lines = [re.sub(value, partial(_mask_value, unmasked), line) for line in lines]
    return "\n".join([f"--- {edit.path}", f"+++ {real}", *lines]).replace("\ufeff", "")


def diffs_of(edits: Sequence[FileEdit]) -> tuple[list[FileEdit], str, list[str]]:
    """Returns the edits that change something, their combined diff, and the errors of those that cannot be made."""
    diffs: dict[FileEdit, str] = {}
    problems: list[str] = []
    for edit in edits:
        try:
            if diff := diff_of(edit):
                diffs[edit] = diff
        except TwodialsError as problem:
            problems.append(str(problem))
    return list(diffs), "\n".join(diffs.values()), problems


def _mask_value(unmasked: str, match: re.Match[str]) -> str:
    if not match[2]:
        return '"…"'
    return match[0] if match[2].endswith(":") or re.fullmatch(f'"({unmasked})"', match[1]) else f'{match[1]}: "…"'


def _undo_file(context: Context) -> VersionedFile:
    path = context.home.data / "undo.json"
    return VersionedFile(context.home, path, json.loads, lambda table: json.dumps(table).encode())


def write_edits(context: Context, edits: Sequence[FileEdit], remember: Choice | None = None) -> None:
    """Writes the edits as one undo step. The undo is saved first."""
    undo_file = _undo_file(context)
    before = remember and context.settings.defaults.get(remember.harness)
    planned = [write for edit in edits if (write := _plan_write(edit))]
    if not planned and remember == before:
        if remember:
            context.settings.remember(remember)
        return context.save_now()
    record = msgspec.to_builtins(_Record([write.record for write in planned], remember, before))

    def add_step(table: Table) -> None:
        steps = section(undo_file.path, table, "steps", list)
        table["steps"] = [*steps, record][-MAX_UNDO_STEPS:]

    def keep_only(written: int, table: Table) -> None:
        steps = section(undo_file.path, table, "steps", list)
        kept = record["files"][:written]
        for index in reversed(range(len(steps))):
            if json.dumps(steps[index]) == json.dumps(record):
                steps[index : index + 1] = [record | {"files": kept}] if kept else []
                break

    undo_file.update([add_step])
    for written, write in enumerate(planned):
        try:
            update_file(context.home, Path(write.record.path), write.apply, mode=_NEW_FILE_MODE, users_own=True)
        except TwodialsError as problem:
            with suppress(TwodialsError):  # an undo passes over a file that was never changed
                undo_file.update([partial(keep_only, written)])
            if not written:
                raise
            raise TwodialsError(
                f"{problem}. {plural(written, 'file')} before it changed, which undo takes back"
            ) from None
    if remember:
        context.settings.remember(remember)
    if failures := context.saver.flush():
        raise TwodialsError(f"{planned[0].record.path} was written, but {failures[0]}" if planned else failures[0])


class _PlannedWrite(Struct):
    record: _FileRecord
    old: bytes | None
    new: bytes

    def apply(self, current: bytes | None) -> bytes:
        if current != self.old:  # the stored undo would no longer apply
            raise TwodialsError(f"{self.record.path} was changed by another program just now, so it was left alone")
        return self.new


def _plan_write(edit: FileEdit) -> _PlannedWrite | None:
    old = read_file(edit.path)
    text, steps = _apply_changes(edit, _decode(old))
    if not steps:
        return None
    check_writable(edit.path)
    new = _encode(text)
    record = _FileRecord(str(edit.path), edit.syntax, steps, hashlib.sha256(new).hexdigest(), old is None)
    return _PlannedWrite(record, old, new)


class UndoStep(Struct):
    """A stored change that can be taken back."""

    stored: object
    record: _Record

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(file.path for file in self.record.files))


def last_step(context: Context, subagents_only: bool = False) -> UndoStep:
    """Returns the most recent change that can be undone."""
    undo_file = _undo_file(context)
    for stored in reversed(section(undo_file.path, undo_file.read(), "steps", list)):
        try:
            record = msgspec.convert(stored, _Record)
        except msgspec.ValidationError as error:
            raise TwodialsError(f"{undo_file.path} is damaged ({error}). Delete it to start afresh") from None
        if not (subagents_only and record.remembered):  # every change of a default also sets twodials' remembered one
            return UndoStep(stored, record)
    raise TwodialsError("There is no change to a subagent to undo" if subagents_only else "There is nothing to undo")


def undo(context: Context, step: UndoStep) -> list[str]:
    """Reverts the step, and returns lines that say what was done."""
    undo_file, record = _undo_file(context), step.record
    report = [line for file in reversed(record.files) for line in _restore_file(context, file)]
    if record.remembered and context.settings.defaults.get(record.remembered.harness) == record.remembered:
        if record.remembered_before:
            context.settings.remember(record.remembered_before)
        else:
            context.settings.forget(record.remembered.harness)
        report.append("Restored the default for new chats")

    def drop(table: Table) -> None:
        steps = section(undo_file.path, table, "steps", list)
        if positions := [index for index, stored in enumerate(steps) if stored == step.stored]:
            del steps[positions[-1]]

    undo_file.update([drop])
    context.save_now()
    return report or ["The default for new chats has changed since, so it stays"]


def _restore_file(context: Context, file: _FileRecord) -> list[str]:
    skipped: list[Key] = []

    def rewrite(old: bytes | None) -> bytes | None:
        skipped.clear()
        text, editor = _decode(old), _editor(file.syntax)
        if old is not None and hashlib.sha256(old).hexdigest() == file.digest:
            for step in reversed(file.steps):
                text = text[: step.start] + step.removed + text[step.start + step.added :]
            return None if file.created else _encode(text)
        for step in reversed(file.steps):  # others have edited it since, so go key by key
            change = step.change
            if old is not None and change.renames:
                text = editor.put(text, KeyChange(change.renames, renames=change.key))
            elif old is not None and editor.get(text, change.key) == change.value:
                before = step.before if isinstance(step.before, str | int) else None
                text = editor.put(text, KeyChange(change.key, before))
            else:
                skipped.append(change.key)
        return old and _encode(text)

    try:
        update_file(context.home, Path(file.path), rewrite, users_own=True)
    except ValueError as error:
        raise TwodialsError(f"{file.path} is left alone: {error}") from None
    restored = [f"Restored {file.path}"] if len(skipped) < len(file.steps) else []
    return restored + [f"{file.path}: {'.'.join(key)} has changed since, so it stays" for key in skipped]
