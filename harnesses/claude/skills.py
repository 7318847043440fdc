"""Claude Code's skills and commands. The `model` and `effort` in one's frontmatter beat the chat's for a turn."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ...catalog.errors import TwodialsError
from ...catalog.explanation import Source
from ...catalog.subagents import Kind, Subagent
from ...catalog.text import one_line
from ..system import MAX_AGENT_BYTES, files_under, read_file
from . import files
from .flags import Flags
from .layers import Pin, as_level_source, level_named
from .plugins import Plugin

_SKILL_FILE = "SKILL.md"


class Skill(Struct):
    definition: Subagent
    names: list[str]  # all that it answers to
    doubt: str = ""  # about running it as a prompt
    description: str = ""
    hint: str = ""
    user_may_run: bool = True
    subagent: str = ""  # the one that runs it, with `context: fork`


def find_skills(folder: Path, flags: Flags, plugins: Sequence[Plugin]) -> list[Skill]:
    """Returns the skills and the commands that apply here. Of two with one name, the first wins."""
    found: list[Skill] = []
    for kind in ("skills", "commands"):
        folders = [files.managed_folder() / ".claude" / kind]
        if flags.reads("user"):  # unlike with agents, the user's beat the project's
            folders.append(files.config_folder() / kind)
        if flags.reads("project"):
            folders += files.project_folders(folder, kind)
        found += [skill for path in folders for skill in _read_folder(path, kind)]
    for plugin in plugins:
        places = [(path, kind) for kind in ("skills", "commands") for path in plugin.paths(kind)]
        found += [skill for path, kind in places for skill in _read_folder(path, kind, plugin.name)]
    taken: set[str] = set()
    for skill in found:
        skill.definition.shadowed = skill.names[0] in taken
        taken.add(skill.names[0])
    return found


def skill_in_subfolder(subfolder: Path, name: str) -> Skill | None:
    """Claude Code offers such a skill once a file below that folder has been read."""
    return next((skill for skill in _read_folder(subfolder / ".claude/skills", "skills") if name in skill.names), None)


def _read_folder(folder: Path, kind: str, plugin: str = "") -> Iterator[Skill]:
    if kind == "skills":
        paths = sorted(folder.glob(f"*/{_SKILL_FILE}"))
        if plugin and (folder / _SKILL_FILE).is_file():  # a manifest can name one skill's own folder
            paths = [folder / _SKILL_FILE]
        return (_read_skill(str(path), path.parent.name, "skill", plugin) for path in paths)
    paths = [path for path in files_under([folder], (".md",)) if path.endswith(".md")]
    return (_read_command(path, folder, plugin) for path in paths)


def _read_command(path: str, folder: Path, plugin: str) -> Skill:
    from .subagent_reading import qualified_name

    return _read_skill(path, qualified_name(path, folder), "command", plugin)


def _read_skill(path: str, name: str, kind: Kind, plugin: str) -> Skill:
    from .frontmatter import BadYaml, Field, read_frontmatter  # YAML is slow to load, and many folders have no skill
    from .subagent_reading import read_dials

    definition = Subagent("claude", name, path, kind=kind, plugin=plugin)
    fields: dict[str, Field] = {}
    doubt = f"twodials cannot read the frontmatter of {path}"
    with suppress(TwodialsError, BadYaml):
        frontmatter = read_frontmatter((read_file(path, MAX_AGENT_BYTES) or b"").decode(errors="replace"))
        fields, doubt = (frontmatter.fields if frontmatter and not frontmatter.lead else {}), ""
    read_dials(definition, fields)
    texts = {key: field.text for key, field in fields.items() if field.text}
    own_name = texts.get("name") if kind == "skill" else None
    names = [f"{plugin}:{each}" if plugin else each for each in (own_name or name, name)]
    if plugin and own_name:
        names.append(own_name)
    definition.name = f"/{names[0]}"
    if subagent := texts.get("agent", "general-purpose") if texts.get("context") == "fork" else "":
        definition.doubt = doubt = f"{definition.name} runs as a subagent, whose own settings may apply"
    if not (user_may_run := texts.get("user-invocable") != "false"):
        doubt = f"Only the model may run {definition.name}, so nothing may be sent"
    about = texts.get("description", ""), texts.get("argument-hint", "")
    return Skill(definition, names, doubt, *about, user_may_run, subagent)


def skill_pin(name: str, skills: Sequence[Skill]) -> Pin:
    """Returns what a prompt of `/name` fixes."""
    skill = next((skill for skill in skills if name in skill.names), None)
    if not skill:
        return Pin(doubts=[f"/{one_line(name, 100)} is in no file that twodials finds, and may set its own dials"])
    definition = skill.definition

    def source(key: str, value: str) -> Source:
        return Source("file", f"{definition.path}: {key}", value, path=definition.path, key=key)

    pin = Pin(doubts=[skill.doubt] if skill.doubt else [])
    if definition.pinned_model:
        pin.model = source("model", definition.pinned_model)
    if definition.effort:
        pin.effort = as_level_source(source("effort", definition.effort), level_named(definition.effort))
        if definition.effort.isdecimal():
            pin.doubts.append(f"With a number as the effort of {definition.name}, no level may be sent")
    return pin
