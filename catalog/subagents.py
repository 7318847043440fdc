"""Subagent definitions, and the checks of their model and effort that apply to every harness."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath
from typing import Literal

from msgspec import Struct

from .edits import KeyChange
from .explanation import Explanation, Source
from .levels import LEVELS, Level, label, nearest
from .lookup import correct_typo
from .models import Listing, Model
from .names import short_name

Kind = Literal["subagent", "built-in", "skill", "command"]

DEFAULT_EFFORT: Level = "medium"
_EFFORT_KEYS = {"effort", "efort", "effortlevel", "thinkingeffort"}
_EFFORT_KEYS |= {"reasoning", "reasoningeffort", "modelreasoningeffort"}
_MODEL_KEYS = {"model", "modelname", "modelid", "modle"}


class Finding(Struct, frozen=True):
    code: str
    message: str
    fix: str
    line: int = 1
    repair: tuple[KeyChange, ...] = ()  # the automatic fix, if there is only one right one


class Subagent(Struct):
    """A definition that can set its own model and effort. Skills and commands can too, and are audited alike."""

    harness: str
    name: str
    path: str | None = None  # None for one that is built in, or given by a flag
    model: str | None = None  # as written
    effort: str | None = None
    loads: bool = True
    shadowed: bool = False  # by another subagent with the same name
    findings: list[Finding] = []
    lines: dict[str, int] = {}
    doubt: str = ""
    needs_new_release: bool = False
    inherits_model: bool = False  # `model` is the harness's word for the chat's model
    defined_by: str = ""  # the flag that gives it, if it has no file
    kind: Kind = "subagent"
    plugin: str = ""  # the name of the plugin that brings it
    declared_as: str | None = None  # its name in the config file that refers to `path`, if any

    @property
    def is_users_own(self) -> bool:
        """Whether it is in a file of the user's. A plugin's file is replaced at each update, so we never edit one."""
        return bool(self.path) and not self.plugin

    @property
    def is_prompt(self) -> bool:
        """Whether it runs as a turn of the chat itself."""
        return self.kind in ("skill", "command")

    @property
    def pinned_model(self) -> str | None:
        return None if self.inherits_model else self.model

    def source(self, key: str, value: str | None) -> Source | None:
        """Returns the source for a key that the subagent's definition sets, or None if it has no value."""
        where = f"{self.path or 'its definition'}: {key}"
        return Source("file", where, value, "project", path=self.path, key=key) if value else None

    def format_findings(self, findings: Sequence[Finding]) -> list[str]:
        return [f"{self.path}:{finding.line}: {finding.message}. {finding.fix}" for finding in findings]

    def never_loads(self, why: str, fix: str, line: int = 1, repair: tuple[KeyChange, ...] = ()) -> Subagent:
        self.loads = False
        self.findings.append(Finding("never-loads", f"Never loads: {why}", fix, line, repair))
        return self


class SubagentFormat(Struct, frozen=True):
    """How a harness's subagent files are written, and how they spell the effort."""

    syntax: str
    effort_key: str
    levels: tuple[Level, ...]  # those that the key can hold
    read_level: Callable[[str], str | None] = str  # as the harness reads a value


def misspelt_keys(values: Mapping[str, object], lines: Mapping[str, int], file_format: SubagentFormat) -> list[Finding]:
    """Finds misspellings of the model and effort keys. Other unknown keys are common and harmless."""
    findings: list[Finding] = []
    taken = set(values)
    for key in values:
        folded = key.lower().replace("_", "").replace("-", "")
        meant = file_format.effort_key if folded in _EFFORT_KEYS else "model"
        if meant != key and (folded in _EFFORT_KEYS or folded in _MODEL_KEYS):
            usable = meant not in taken and (meant == "model" or str(values[key]).lower() in file_format.levels)
            fix = f"Rename it to {meant}" if usable else f"Remove it, and set {meant}"
            repair = (KeyChange((meant,), renames=(key,)),) if usable else ()
            findings.append(Finding("misspelt-key", f"{key} is ignored", fix, lines.get(key, 1), repair))
            if usable:
                taken.add(meant)
    return findings


def effort_findings(
    agent: Subagent, runs_on: Model | None, file_format: SubagentFormat, effort: Level
) -> list[Finding]:
    """Checks a subagent's effort. `runs_on` is its model, if known. `effort` is the level to suggest if it has none."""
    pinned, key = agent.pinned_model, (file_format.effort_key,)
    levels = runs_on.levels if runs_on else file_format.levels
    name = runs_on.name if runs_on else "the harness"
    if not agent.effort:
        if agent.is_prompt or not (pinned and (level := nearest(effort, levels))):
            return []
        message = f"It sets the model {pinned} but no effort, so other settings decide its level"
        line = agent.lines.get("model", 1)
        repairs = (change for finding in agent.findings for change in finding.repair)
        if misspelt := next((change.renames for change in repairs if change.key == key), None):
            return [Finding("no-effort", message, f"Change {misspelt[0]} to {key[0]}", line)]
        return [Finding("no-effort", message, f"Add {key[0]}: {level}", line, (KeyChange(key, level),))]
    written, line = agent.effort, agent.lines.get(key[0], 1)
    if file_format.read_level(written) in levels or (runs_on and written in runs_on.off_scale_levels):
        return []
    if written.lower() not in LEVELS:
        return [Finding("unknown-level", f"{written} is not a level", f"Use one of: {', '.join(levels)}", line)]
    wanted = LEVELS[LEVELS.index(written.lower())]
    if not (level := nearest(wanted, levels)):
        repair = (KeyChange(key),) if pinned else ()
        return [Finding("missing-level", f"{name} has no levels", f"Remove {key[0]}", line, repair)]
    # An inherited model gets no repair for a valid level: another chat's model may have that level.
    repair = (KeyChange(key, level),) if pinned or wanted not in file_format.levels or level == wanted else ()
    lacking = written if level == wanted else label(wanted)
    return [Finding("missing-level", f"{lacking} is not a level of {name}", f"Use {level}", line, repair)]


def model_id_finding(
    written: str, listing: Listing, line: int, id_of_name: str | None = None, meant: str | None = None
) -> Finding | None:
    """Detects a display name or a typo in place of an id. `id_of_name` and `meant` are the harness's own guesses."""
    known = [model for model in listing.models if model.listed]
    if " " in written or any(written == model.name and written != model.id for model in known):
        meant = _find_id_by_name(written, known) or id_of_name
        message = f"{written} is a display name, and is sent as if it were an id"
        repair = (KeyChange(("model",), meant),) if meant else ()
        return Finding("wrong-model", message, f"Use {meant or 'an id or an alias'}", line, repair)
    if all(written != model.id for model in known) and (meant := correct_typo(written, [listing]) or meant):
        return Finding("wrong-model", f"{written} looks like a typo, and is sent as it is", f"Use {meant}", line)
    return None


def _find_id_by_name(name: str, models: Sequence[Model]) -> str | None:
    """Return the id of the model whose display name is `name`, or of the only one whose short name is `name`."""
    for model in models:
        if model.name.lower() == name.lower():
            return model.sent_id
    model_ids = {model.sent_id for model in models if short_name(model.name).lower() == name.lower()}
    if len(model_ids) == 1:
        return model_ids.pop()
    return None


def mark_duplicates(groups: Sequence[Sequence[Subagent]]) -> None:
    """Flags subagents that share a name. Each group is a folder, highest priority first; within one, any may win."""
    winners: dict[str, Subagent] = {}
    for group in groups:
        by_name: dict[str, list[Subagent]] = {}
        for agent in group:
            if agent.loads:
                by_name.setdefault(agent.name, []).append(agent)
        for name, namesakes in by_name.items():
            for index, agent in enumerate(namesakes):
                if name in winners:
                    agent.shadowed = True
                    clash = f"{winners[name].path or winners[name].defined_by} has the same name, and wins"
                elif len(namesakes) > 1:
                    clash = agent.doubt = f"{namesakes[index - 1].path} has the same name, and either may win"
                else:
                    continue
                if agent.path:
                    line = agent.lines.get("name", 1)
                    agent.findings.append(Finding("duplicate-name", clash, "Rename or remove one", line))
            winners.setdefault(name, namesakes[0])


def find_subagent(name: str, agents: Sequence[Subagent]) -> Subagent | None:
    """Returns the first subagent with this name that loads."""
    return next((agent for agent in agents if agent.name == name and agent.loads), None)


def unknown_subagent(name: str, agents: Sequence[Subagent]) -> Explanation:
    """Explains why no subagent with this name loads. A file with the name may exist and be broken."""
    named = [agent for agent in agents if name in (agent.name, PurePath(agent.path or "").stem)]
    reasons = [line for agent in named for line in agent.format_findings(agent.findings)]
    loading = ", ".join(sorted({agent.name for agent in agents if agent.loads})[:20])
    return Explanation.nothing_sent(*reasons or [f"No subagent named {name} loads here. There are: {loading}"])
