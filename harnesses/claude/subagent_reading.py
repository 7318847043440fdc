"""Reads subagent files as Claude Code does, and finds what keeps them from loading."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from ...catalog.edits import KeyChange
from ...catalog.errors import TwodialsError
from ...catalog.subagents import Finding, Subagent, misspelt_keys
from ..system import MAX_AGENT_BYTES, read_file
from .frontmatter import LEAD, BadYaml, Field, Frontmatter, read_frontmatter
from .subagent_format import FILE_FORMAT, with_choice

_MAX_NAME = 256
_READ_AHEAD = 2**18  # characters
_AGENT_KEYS = {"name", "description", "model", "tools", "effort"}
_MISPLACED = re.compile(r"^---[ \t\r]*\n(?:[^\n`]*\n){0,20}?(?:name|description):", re.M)
_LOST_KEY = re.compile(r"^(model|effort):", re.M)
_TOOL_NAME = re.compile(r"[\w*]+")
_CORE_TOOL = re.compile(
    r"\*|mcp__|(Read|Write|Edit|Bash|PowerShell|Grep|Glob|Agent|Task\w*|Web(Fetch|Search)|NotebookEdit|Skill|LSP)\b"
)


def read_agents(paths: Iterable[str]) -> list[Subagent]:
    return [agent for path, text in _texts(paths) if (agent := _parse_agent(path, text))]


def parse_definition(agent: Subagent, text: str) -> Subagent | None:
    """Parse `text` as if it were the file of `agent`, which may be a skill or a command."""
    if not agent.is_prompt:
        return _parse_agent(agent.path or "", text)
    frontmatter = read_frontmatter(text)
    skill = replace(agent, findings=[])
    read_dials(skill, frontmatter.fields if frontmatter else {})
    return skill


def read_plugin_agents(plugin: str, top: Path, paths: Iterable[str]) -> list[Subagent]:
    """Reads a plugin's subagents. Those need no frontmatter, and are named after the plugin and their subfolder."""
    agents = []
    for path, text in _texts(paths):
        *folders, stem = qualified_name(path, top).split(":")
        agent, fields = Subagent("claude", stem, path, plugin=plugin), {}
        try:
            frontmatter = read_frontmatter(text) if isinstance(text, str) else None
            fields = frontmatter.fields if frontmatter and not frontmatter.lead else {}
        except BadYaml as error:
            agent.doubt = f"{path}: {error}"
        read_dials(agent, fields)
        name = fields["name"].text if "name" in fields else None
        agent.name = ":".join([plugin, *folders, name or stem])
        agents.append(agent)
    return agents


def qualified_name(path: str, top: Path) -> str:
    """Returns the name that a file has from its place below `top`, such as `git:commit`."""
    relative = top.name if path == str(top) else os.path.relpath(path, top)
    return relative.removesuffix(".md").replace(os.sep, ":")


def read_dials(agent: Subagent, fields: Mapping[str, Field]) -> None:
    agent.lines = {key: field.line for key, field in fields.items()}
    model, effort = fields.get("model"), fields.get("effort")
    model_text = (model.text or "").strip() if model and model.is_text else None
    with_choice(agent, model_text, (effort.text or "").strip() if effort else None)


def _texts(paths: Iterable[str]) -> Iterator[tuple[str, str | TwodialsError]]:
    """Yields each file's text, read in batches: alternating between reading and parsing is a fifth slower."""
    batch: list[tuple[str, str | TwodialsError]] = []
    size = 0
    for path in paths:
        try:
            batch.append((path, text := (read_file(path, MAX_AGENT_BYTES) or b"").decode(errors="replace")))
            size += len(text)
        except TwodialsError as problem:
            batch.append((path, problem))
        if size > _READ_AHEAD:
            yield from batch
            batch, size = [], 0
    yield from batch


def _parse_agent(path: str, text: str | TwodialsError) -> Subagent | None:
    """Parses one file. Returns None if it is not meant as a subagent, such as a README."""
    stem, suffix = os.path.splitext(os.path.basename(path))  # noqa: PTH119, PTH122 (pathlib costs as much as the parse)
    agent = Subagent("claude", stem, path)
    if isinstance(text, TwodialsError):
        return agent.never_loads(str(text), "Make it a readable text file")
    try:
        frontmatter = read_frontmatter(text)
    except BadYaml as error:
        fix = "Put the value in quotes, or make it an indented block after `|`"
        return agent.never_loads(str(error), fix, error.line)
    if not frontmatter:
        return None if stem.lower() == "readme" else _without_frontmatter(agent, text)
    fields = frontmatter.fields
    if not _AGENT_KEYS & {key.lower() for key in fields} or (stem.lower() == "readme" and "name" not in fields):
        return None
    read_dials(agent, fields)
    agent.needs_new_release = frontmatter.quoted_with_crlf
    _check_loading(agent, frontmatter, suffix)
    agent.findings += misspelt_keys({key: field.text for key, field in fields.items()}, agent.lines, FILE_FORMAT)
    agent.findings += _other_findings(agent, frontmatter, text)
    return agent


def _without_frontmatter(agent: Subagent, text: str) -> Subagent | None:
    if "\0" in text[:100] and re.search("name:|description:", text[:2000].replace("\0", "")):
        return agent.never_loads("it is saved as UTF-16", "Save it as UTF-8")
    head = text.removeprefix("\ufeff")[:4000]
    fence = _MISPLACED.search(head)
    if not fence and _MISPLACED.match(head.replace("\r", "\n")):
        return agent.never_loads("its lines end in CR alone", "Save it with LF or CRLF")
    if not fence or "```" in text[: fence.start()]:
        return None
    if fence.start() == 0:
        return agent.never_loads("its frontmatter has no closing ---", "End the frontmatter with a line of ---")
    line = text.count("\n", 0, fence.start() + 1) + 1
    return agent.never_loads("something stands before the opening ---", "Make --- the first line", line)


def _check_loading(agent: Subagent, frontmatter: Frontmatter, suffix: str) -> None:
    name, description = frontmatter.fields.get("name"), frontmatter.fields.get("description")
    if name and name.text:
        agent.name = name.text
    if frontmatter.lead:
        agent.never_loads("blank lines stand before the opening ---", "Make --- the first line", 1, (KeyChange(LEAD),))
    if suffix != ".md":
        agent.never_loads(f"its name ends in {suffix}", "Rename it to end in .md")
    if not (name and name.text):
        agent.never_loads("it has no name", "Add a line such as name: reviewer")
    elif not name.is_text or ":" in name.text or name.text.startswith("-") or len(name.text) > _MAX_NAME:
        why = f"a name must be text of at most {_MAX_NAME} characters, with no colon and no leading dash"
        agent.never_loads(why, "Change the name", name.line)
    if (hooks := frontmatter.fields.get("hooks")) and (hooks.text or hooks.items is not None):
        agent.never_loads("its hooks are not a table of events", "Fix or remove hooks", hooks.line)
    if not (description and description.text and description.is_text):
        line = description.line if description else 1
        agent.never_loads("it has no description that is text", "Add a description of when to use it", line)


def _other_findings(agent: Subagent, frontmatter: Frontmatter, text: str) -> list[Finding]:
    findings: list[Finding] = []
    fields, end = frontmatter.fields, frontmatter.end
    if text[end - 1] != "\n" and (close := text.find("\n---", end)) > 0:
        lost = [key for key in _LOST_KEY.findall(text, end, close) if key not in fields]
        if lost:
            message = f"The frontmatter ends at this ---, so {' and '.join(lost)} below it are lost"
            findings.append(Finding("lost-fields", message, "Remove the three dashes", text.count("\n", 0, end) + 1))
    window = fields.get("autoCompactWindow")
    if window and (short := re.fullmatch(r"(\d{1,4}(?:\.\d{1,3})?) ?([km])", (window.text or "").lower())):
        tokens = round(float(short[1]) * (1000 if short[2] == "k" else 1_000_000))
        message = f"autoCompactWindow: {window.text} is read as {short[1]}, and ignored"
        repair = (KeyChange(("autoCompactWindow",), tokens),)
        findings.append(Finding("compact-window", message, f"Write {tokens}", window.line, repair))
    tools = fields.get("tools")
    named = _TOOL_NAME.findall(tools.text or " ".join(tools.items or ())) if tools else []
    if tools and named and not any(map(_CORE_TOOL.match, named)):
        agent.doubt = "Its tools name none that twodials knows, and a subagent with no real tool never starts"
        findings.append(Finding("unknown-tools", agent.doubt, "Use names such as Read, Grep and Bash", tools.line))
    return findings
