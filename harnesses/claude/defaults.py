"""Builds the settings edit that makes a plain `claude` start with a given model, effort and Fast."""

from pathlib import Path

from ...catalog.choice import ChoiceRequest
from ...catalog.edits import FileEdit, KeyChange
from ...catalog.errors import TwodialsError
from ...catalog.explanation import Rank
from ...catalog.levels import label
from ...catalog.models import Model
from ...catalog.names import bare_id
from . import files
from .launch import FAST_KEY
from .layers import FILE_LEVELS, ClaudeLayer, ignores_user_level

WAYS_TO_MAX = (
    "For Max, use `twodials run --effort max`, make it the default for new chats with --scope twodials, "
    f"or set {files.EFFORT_VARIABLE}=max"
)


def defaults_edit(folder: Path, scope: Rank, model: Model, requested: ChoiceRequest) -> FileEdit:
    effort = requested.effort
    if effort and effort not in ("default", *FILE_LEVELS):
        raise TwodialsError(f"Claude Code drops {label(effort)} from a settings file without a word. {WAYS_TO_MAX}")
    paths = {"project": files.project_file(folder), "local": files.private_file(folder)}
    path = paths.get(scope, files.user_file())
    changes: list[KeyChange] = []
    if requested.model:  # "default" in a file would be sent as an id
        changes.append(KeyChange(("model",), None if model.id == "default" else model.id))
    saved_as = bare_id(model.sent_id) if bare_id(model.sent_id).startswith("claude-") else model.sent_id
    if effort == "default":
        family = [word for word in bare_id(model.sent_id).split("-")[1:2] if model.listed]
        keys = ClaudeLayer("", scope, files.read_settings(path)).keys_for(model.sent_id, [bare_id(model.id), *family])
        changes += [KeyChange(("modelSettings", key, "effortLevel")) for key in keys]
        if scope != "user" or not ignores_user_level(model.sent_id):
            changes.append(KeyChange(("effortLevel",)))
    elif effort:  # where /effort puts it, since current models ignore the user's top-level effortLevel
        changes.append(KeyChange(("modelSettings", saved_as, "effortLevel"), effort))
    if requested.fast is not None:
        changes.append(KeyChange((FAST_KEY,), requested.fast))
    caveat = f"Only Claude Code's own interface reads {FAST_KEY} from a file, not `claude -p`" if requested.fast else ""
    return FileEdit(path, "json", tuple(changes), scope, caveat)
