"""Offers commands after a leading `/`, and files after `@`, for the word that is being typed."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from textual.worker import Worker, WorkerError

from ...catalog.commands import Command, command_name, matching_commands
from ...catalog.errors import TwodialsError
from ...widgets.bars import Bar
from ...widgets.composer import Composer
from ...widgets.drawing.completions import Completion, Completions
from ..chat.workspace import Workspace
from . import view
lazy from ..services.project_files import ProjectFiles

_COMMAND_WORD = re.compile(r"/[^\s/]*")
_FILE_WORD = re.compile(r'(?<!\S)@(?:"[^"]*|[^\s"]*)$')
_MAX_WORD = 300
_MAX_ROWS = 8


class Completer:
    def __init__(
        self, workspace: Workspace, composer: Composer, bar: Bar[Completions], changed: Callable[[], None]
    ) -> None:
        self._workspace, self._composer, self._bar, self._changed = workspace, composer, bar, changed
        self._word = ""  # before the cursor, with its / or @
        self._rows: list[Completion] = []
        self._rows_word = ""  # the one that they were found for
        self._highlighted = 0
        self._has_moved = False
        self._closed_on: str | None = None  # the text at which the list stays closed
        self._status = ""
        self._search: Worker[None] | None = None
        self._loading: Worker[None] | None = None
        self._asked_for: tuple[str, str] | None = None  # the chat and the harness whose commands this draft has

    @cached_property
    def _files(self) -> ProjectFiles:
        from ..services.project_files import ProjectFiles

        return ProjectFiles(self._workspace.context.folder)

    @property
    def is_open(self) -> bool:
        return bool(self._word and (self._rows or self._is_searching))

    @property
    def _is_searching(self) -> bool:
        return self._word.startswith("@") and self._word != self._rows_word

    def close(self) -> None:
        """It stays closed until the text changes."""
        self._closed_on = self._composer.text
        self.follow()

    def follow(self) -> None:
        """Call it whenever the text, the cursor or the chat may have changed."""
        workspace, word = self._workspace, self._typed_word()
        if not workspace.chat.draft.startswith("/"):
            self._asked_for = None
        elif (word or command_name(workspace.chat.draft)) and self._asked_for != (
            workspace.chat.id,
            workspace.dials.harness,
        ):
            self._asked_for = workspace.chat.id, workspace.dials.harness
            self._loading = self._composer.run_worker(self._load_commands)
        if word == self._word:
            return
        before, self._word, self._highlighted, self._has_moved = self._word, word, 0, False
        if self._search:
            self._search.cancel()
        if word.startswith("@"):
            if not before.startswith("@"):
                self._rows, self._rows_word, self._status = [], "", "Looking for files…"
                self._files.refresh()
            self._search = self._composer.run_worker(self._find_files)
        else:
            self._list_commands()
        self._draw()

    def _typed_word(self) -> str:
        composer = self._composer
        if self._closed_on is not None and self._closed_on == composer.text:
            return ""
        self._closed_on, typed = None, composer.before_cursor
        if composer.cursor_location[0] == 0 and _COMMAND_WORD.fullmatch(typed[:_MAX_WORD]):
            return typed if composer.text[len(typed) :][:1] in ("", " ", "\n") else ""
        found = _FILE_WORD.search(typed, max(len(typed) - _MAX_WORD, 0))
        return found[0] if found else ""

    async def _load_commands(self) -> None:
        workspace = self._workspace
        try:
            await workspace.commands.load(workspace.dials.harness, workspace.controller)
        except TwodialsError as problem:
            self._status = str(problem)
        else:
            if self._word.startswith("/"):
                chosen = self._rows[self._highlighted] if self._has_moved else None
                self._list_commands()
                self._highlighted = self._rows.index(chosen) if chosen in self._rows else 0
        self._draw()
        self._changed()

    def _list_commands(self) -> None:
        workspace, commands = self._workspace, self._workspace.commands
        found = matching_commands(commands.of(workspace.dials.harness), self._word[1:]) if self._word else []
        self._rows, self._rows_word = [self._command_row(command) for command in found], self._word
        title = workspace.context.lists.listing(workspace.dials.harness).title
        self._status = "" if commands.has_loaded(workspace.dials.harness) else f"Asking {title} for its commands…"

    def _command_row(self, command: Command) -> Completion:
        label = f"/{command.name} {command.hint}".rstrip()
        label = label if len(label) <= 30 else f"/{command.name}"
        return Completion(f"/{command.name} ", label, view.about_command(self._workspace, command))

    async def _find_files(self) -> None:
        word = self._word
        paths = await self._files.search(word[1:].removeprefix('"'))
        self._rows = [Completion(_mention(path), path) for path in paths if path.isprintable()]
        self._rows_word, self._status, self._highlighted = word, "", 0
        self._draw()

    def _draw(self) -> None:
        height = max(min(self._composer.app.size.height - 12, _MAX_ROWS), 1)
        shown = Completions(self._rows, self._highlighted, height, self._status, self._complete)
        self._bar.show(shown if self._word else Completions())

    def takes_key(self, key: str) -> bool:
        if key not in ("up", "down", "enter"):
            return False
        self.follow()
        if not (self._word and self._rows) or (key == "enter" and self._is_searching):
            return False
        if key != "enter":
            self._highlighted = (self._highlighted + (1 if key == "down" else -1)) % len(self._rows)
            self._has_moved = True
            self._draw()
        elif self._is_whole():
            return False
        else:
            self._complete(self._highlighted)
        return True

    def _is_whole(self) -> bool:
        """Whether Enter sends: the word is already what it would become, or is no part of the path, as in `@types`."""
        row = self._rows[self._highlighted]
        is_far_off = self._word.startswith("@") and self._word[1:].strip('"').lower() not in row.label.lower()
        return row.text.rstrip() == self._word or (is_far_off and not self._has_moved)

    async def complete(self) -> bool:
        """For Tab, which may come before the list does. Returns whether there is a word to complete."""
        self.follow()
        if not self._word:
            return False
        pending = self._search if self._word.startswith("@") else self._loading
        if pending and (self._is_searching or not self._rows):
            with suppress(WorkerError):
                await pending.wait()
        if self._word and self._rows:
            self._complete(self._highlighted)
        return True

    def _complete(self, index: int) -> None:
        self._composer.replace_before_cursor(len(self._word), self._rows[index].text)
        self.follow()


def _mention(path: str) -> str:
    """A folder is left open, so that its files are offered next."""
    if " " in path:
        return f'@"{path}' + ("" if path.endswith("/") else '" ')
    return f"@{path}" + ("" if path.endswith("/") else " ")
