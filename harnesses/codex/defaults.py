"""Builds the config edit for Codex's defaults. Codex's own writer would lose the BOM, line ends and file mode."""

from pathlib import Path

from ...catalog.choice import ChoiceRequest
from ...catalog.edits import FileEdit, KeyChange
from ...catalog.explanation import Rank
from ...catalog.models import Model
from . import files


def defaults_edit(folder: Path, scope: Rank, model: Model, requested: ChoiceRequest) -> FileEdit:
    values = {files.MODEL: requested.model, files.EFFORT: requested.effort}
    changes = [KeyChange((key,), None if value == "default" else value) for key, value in values.items() if value]
    path = files.project_file(folder) if scope == "project" else files.user_file()
    if requested.fast:
        changes.append(KeyChange((files.TIER,), "fast"))  # as Codex's /fast writes it
    elif requested.fast is False:  # without the key, Codex's own interface would turn Fast on for some models
        changes.append(KeyChange((files.TIER,), model.usual_tier or "default"))
    if scope != "project":
        return FileEdit(path, "toml", tuple(changes), scope)
    caveat = "" if files.trusts(folder) else "Codex ignores this file until it trusts the folder"
    return FileEdit(path, "toml", tuple(changes), scope, caveat)
