"""settings.json: remembered defaults, recents, favourites, templates and trusted folders. People edit it too."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ...catalog.choice import Choice, ChoiceRequest, parse_requested_effort
from ...catalog.errors import TwodialsError, UsageError
from ...catalog.json_text import refuse_constant
from ...harnesses.system import git_root, main_checkout, parents_up_to
from .home import Home
from .saver import Saver
from .stored_choice import StoredChoice, read_record, write_choice
from .versioned_file import Mutation, Table, VersionedFile, section

MAX_RECENTS = 5
MAX_FAVOURITES = 9  # one digit each
_KEYS = {"version", "defaults", "harness", "recents", "favourites", "templates", "trusted", "theme", "gateways"}
_KEYS |= {"cautioned", "this_chat_only"}
PICK_SCOPES = {False: "A pick also sets the default for new chats", True: "A pick is for its own chat only"}
_SYNONYMS = {"favorites": "favourites"}


def _parse(data: bytes) -> object:
    table = json.loads(data, parse_constant=refuse_constant)
    if not isinstance(table, dict):
        return table
    normalized: Table = {}
    for key, value in table.items():
        canonical = _SYNONYMS.get(key.lower(), key.lower())
        if canonical in _KEYS and canonical in normalized:
            raise ValueError(f'it has "{canonical}" twice, in different spellings')
        normalized[canonical if canonical in _KEYS else key] = value
    return normalized


def _dump(table: Table) -> bytes:
    """Indented by msgspec, since the standard library's indenting is slow enough to be felt with many models."""
    return msgspec.json.format(json.dumps(table, ensure_ascii=False, allow_nan=False).encode(errors="replace")) + b"\n"


def key_in(table: Table, name: str) -> str:
    """Returns the table's key that matches `name` in any letter case, or else `name`."""
    return name if name in table else next((key for key in table if key.lower() == name.lower()), name)


class Settings:
    def __init__(self, home: Home, saver: Saver) -> None:
        self.path = home.config / "settings.json"
        self._file, self._saver = VersionedFile(home, self.path, _parse, _dump, users_own=True), saver
        self._table: Table = {}
        self.reload()

    def reload(self) -> None:
        """Rereads the file, which other windows or the user may have changed, unless we have unsaved changes."""
        self._read_error = ""
        if self._saver.is_saved(self._file):
            try:
                self._table = self._file.read()
            except TwodialsError as problem:
                self._read_error = str(problem)
        self._read_sections()
        self.problems += filter(None, [self._read_error])

    def find_default_error(self, harness: str) -> str:
        """Return the error, if any, because of which `defaults` may lack what is remembered for `harness`."""
        if self._read_error:
            return self._read_error
        try:
            defaults = section(self.path, dict(self._table), "defaults", dict)
        except TwodialsError as error:
            return str(error)
        errors: list[str] = []
        key = key_in(defaults, harness)
        location = f"{self.path}: defaults.{key}"
        if stored := read_record(defaults.get(key) or {}, StoredChoice, location, errors):
            stored.choice(location, errors)
        return next(iter(errors), "")

    def _read_sections(self) -> None:
        self.problems: list[str] = []
        self.defaults = {choice.harness: choice for choice in self._choices("defaults", dict)}
        self.favourites = [choice for choice in self._choices("favourites", list) if self._check_favourite(choice)]
        self.recents = [key for key in self.read("recents", list) if isinstance(key, str)]
        self.last_harness = str(self._table.get("harness") or "").strip().lower()
        self.this_chat_only = str(self._table.get("this_chat_only")).lower() == "true"
        self.theme = str(self._table.get("theme") or "")

    def read(self, key: str, kind: type) -> Any:
        try:
            return section(self.path, dict(self._table), key, kind)
        except TwodialsError as problem:
            self.problems.append(str(problem))
            return kind()

    def _choices(self, key: str, kind: type) -> list[Choice]:
        records = self.read(key, kind)
        choices: list[Choice] = []
        for name, raw in records.items() if kind is dict else enumerate(records):
            where = f"{self.path}: {key}.{name}"
            if stored := read_record(raw, StoredChoice, where, self.problems):
                choices.append(stored.choice(where, self.problems, name if isinstance(name, str) else None))
        return choices

    def _check_favourite(self, favourite: Choice) -> bool:
        if not (favourite.harness and favourite.model):
            self.problems.append(f'{self.path}: a favourite needs both "harness" and "model"')
        return bool(favourite.harness and favourite.model)

    def change(self, key: str, kind: type, change: Mutation) -> None:
        """Changes one section: in memory now, and in the background on the file's latest content."""
        self._apply(lambda table: change(section(self.path, table, key, kind)))

    def _apply(self, change: Mutation) -> None:
        with suppress(TwodialsError):  # the saver will hit the same error and report it
            change(self._table)
        self._read_sections()
        self._saver.save(self._file, change)

    def remember(self, choice: Choice) -> None:
        def put(defaults: Table) -> None:
            write_choice(section(self.path, defaults, key_in(defaults, choice.harness), dict), choice, False)

        self.change("defaults", dict, put)
        self._apply(lambda table: table.update(harness=choice.harness))

    def forget(self, harness: str) -> None:
        self.change("defaults", dict, lambda defaults: defaults.pop(key_in(defaults, harness), None))

    def clear_last_harness(self, harness: str) -> None:
        if self.last_harness == harness.lower():
            self._apply(lambda table: table.pop("harness", None))

    def note_recent(self, choice: Choice) -> None:
        def put(recents: list[object]) -> None:
            recents[:] = [choice.key, *(key for key in recents if key != choice.key)][:MAX_RECENTS]

        self.change("recents", list, put)

    def toggle_favourite(self, choice: Choice) -> bool:
        """Adds or removes the model and effort pair. Returns whether it is now a favourite."""
        pair = choice.as_favourite
        adding = pair not in self.favourites
        if adding and len(self.favourites) >= MAX_FAVOURITES:
            raise TwodialsError(f"There are {MAX_FAVOURITES} favourites already, one for each digit. Remove one first")

        def is_pair(raw: object) -> bool:
            stored = read_record(raw, StoredChoice, "", [])
            return stored is not None and stored.choice("", []) == pair

        def put(favourites: list[object]) -> None:
            favourites[:] = [raw for raw in favourites if not is_pair(raw)]
            if adding:
                favourites.append(write_choice({}, pair))

        self.change("favourites", list, put)
        return adding

    @property
    def template_names(self) -> list[str]:
        return list(self.read("templates", dict))

    def template(self, name: str) -> ChoiceRequest:
        templates = self.read("templates", dict)
        if key_in(templates, name) not in templates:
            known = f"There are: {', '.join(templates)}" if templates else "Save one from the command palette"
            raise UsageError(f"There is no template {name!r} in {self.path}. {known}")
        where, problems = f"{self.path}: templates.{name}", []
        stored = read_record(templates[key_in(templates, name)], StoredChoice, where, problems)
        choice = stored and stored.choice(where, problems)
        if problems or not stored or not choice:
            raise TwodialsError(problems[0])
        model = choice.key if choice.harness else choice.model
        return ChoiceRequest(
            model if choice.model else None, parse_requested_effort(stored.effort or None), choice.fast
        )

    def save_template(self, name: str, choice: Choice) -> None:
        def put(templates: Table) -> None:
            record = section(self.path, templates, key_in(templates, name), dict)
            # What a template leaves out is left to the remembered default.
            write_choice(record, Choice(choice.harness, choice.model, fast=bool(choice.fast)))
            record["effort"] = choice.effort or "default"

        self.change("templates", dict, put)

    def remove_template(self, name: str) -> None:
        self.change("templates", dict, lambda templates: templates.pop(name, None))

    def set_this_chat_only(self, is_on: bool) -> None:
        self._apply(lambda table: table.update(this_chat_only=is_on))

    def set_theme(self, theme: str) -> None:
        self._apply(lambda table: table.update(theme=theme))

    def trusts(self, folder: Path) -> bool:
        """Returns whether the user has trusted this folder, a parent in its repository, or its main checkout."""
        trusted = self.read("trusted", list)
        if not trusted:
            return False
        covering = [*parents_up_to(folder, git_root(folder) or folder), main_checkout(folder)]
        return any(str(path) in trusted for path in covering)

    def trust(self, folder: Path) -> None:
        def add(trusted: list[object]) -> None:
            if str(folder) not in trusted:
                trusted.append(str(folder))

        self.change("trusted", list, add)

    def was_cautioned(self, harness: str, folder: Path) -> bool:
        return f"{harness}:{folder}" in self.read("cautioned", list)

    def note_cautioned(self, harness: str, folder: Path) -> None:
        if not self.was_cautioned(harness, folder):
            self.change("cautioned", list, lambda accepted: accepted.append(f"{harness}:{folder}"))
