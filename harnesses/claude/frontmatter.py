"""A Markdown file's frontmatter, read as Claude Code reads it and changed in place."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml
from msgspec import Struct

from ...catalog.edits import Key, KeyChange, KeyEditor, line_end_of

MAX_NESTING = 200
LEAD: Key = ("",)  # stands for the blank lines before the opening fence

_OPENING = re.compile(r"\ufeff?(\s*)---\s*\n")
_SIMPLE_LINE = re.compile(r"^([A-Za-z_-]+):[ \t]+(\S(?:[^\r\n]*\S)?)", re.M)
_SPECIAL = re.compile(r"[{}\[\]*&#!|>%@`]|: ")
_NOT_PROSE = re.compile(r"""^[{'"|>!#&]|^\[(?!.*\] \[)|^\*\w+$|\s#""")
# YAML 1.2, in which `yes` and a date are text.
_NOT_TEXT = re.compile(
    r"true|True|TRUE|false|False|FALSE|[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?|0x[\da-fA-F]+|0o[0-7]+"
)
_NULLS = ("", "~", "null", "Null", "NULL")
# libyaml refuses these, and Claude Code's parser takes them as text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_BaseLoader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class _Loader(_BaseLoader):
    def resolve(self, kind: object, value: object, implicit: object) -> None:
        """Skips working out tags, since none is ever read."""


class Field(Struct, frozen=True):
    text: str | None  # None for a list, a table or no value
    is_text: bool
    line: int
    items: tuple[str, ...] | None = None  # of a list


class Frontmatter(Struct, frozen=True):
    fields: dict[str, Field]
    start: int
    end: int  # of the YAML, where the closing dashes begin
    lead: str  # blank lines before the opening dashes; any keep the file from loading
    quoted_with_crlf: bool = False  # older releases retry leniently only on lines that end in LF


class BadYaml(ValueError):
    def __init__(self, reason: str, line: int) -> None:
        super().__init__(f"its frontmatter is not YAML that Claude Code reads ({reason})")
        self.line = line


def read_frontmatter(text: str) -> Frontmatter | None:
    opening = _OPENING.match(text)
    # It ends at the next three dashes, wherever in a line they stand.
    if not opening or (end := text.find("---", start := opening.end())) < 0:
        return None
    source, first_line = _UNPRINTABLE.sub("\ufffd", text[start:end]), text.count("\n", 0, start) + 1
    lenient = False
    try:
        root = _compose(source)
    except yaml.YAMLError:
        try:
            root, lenient = _compose(_leniently(source)), True
        except yaml.YAMLError as error:
            mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
            raise BadYaml(str(getattr(error, "problem", error)), first_line + (mark.line if mark else 0)) from None
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    fields = {
        key.value: _field(node, first_line + key.start_mark.line) for key, node in pairs if isinstance(key.value, str)
    }
    return Frontmatter(fields, start, end, opening[1], lenient and "\r\n" in source and bool(_to_quote(source)))


def _too_deep(source: str) -> bool:
    """Checks the nesting by parsing, which does not recurse. Composing recurses in C, and could crash."""
    depth = 0
    with suppress(yaml.YAMLError):
        for event in yaml.parse(source, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                return True
    return False


def _compose(source: str) -> yaml.Node | None:
    if sum(map(source.count, "[{-?:")) > MAX_NESTING and _too_deep(source):
        raise yaml.MarkedYAMLError(problem=f"it is nested more than {MAX_NESTING} deep")
    root = yaml.compose(source, _Loader)
    for _, node in root.value if isinstance(root, yaml.MappingNode) else ():
        # YAML 1.2 wants the further lines of a quoted value indented, and libyaml does not.
        if node.start_mark.line != node.end_mark.line and getattr(node, "style", None) in ("'", '"'):
            lines = source.split("\n")[node.start_mark.line + 1 : node.end_mark.line + 1]
            if any(line[:1].strip() for line in lines):
                raise yaml.MarkedYAMLError(problem="a quoted value goes on unindented", problem_mark=node.start_mark)
    return root


def _to_quote(source: str) -> list[re.Match[str]]:
    """Finds one-line values that contain YAML punctuation and are neither quoted nor a list. With CRLF, only prose."""

    def stands_alone(value: str) -> bool:
        if value[0] + value[-1] == "[]":
            with suppress(yaml.YAMLError):
                return isinstance(_compose(value), yaml.SequenceNode)
        return len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"

    lines = [line for line in _SIMPLE_LINE.finditer(source) if _SPECIAL.search(line[2]) and not stands_alone(line[2])]
    return [] if "\r\n" in source and any(_NOT_PROSE.search(line[2]) for line in lines) else lines


def _leniently(source: str) -> str:
    """Rewrites invalid YAML as Claude Code does for its retry: such values are quoted, and tabs become spaces."""
    quoted = {line.start(): f"{line[1]}: {json.dumps(line[2], ensure_ascii=False)}" for line in _to_quote(source)}
    source = _SIMPLE_LINE.sub(lambda line: quoted.get(line.start(), line[0]), source)
    return re.sub(r"^\t+", lambda tabs: "  " * len(tabs[0]), source, flags=re.M)


def _field(node: yaml.Node, line: int) -> Field:
    if not isinstance(node, yaml.ScalarNode):
        items = tuple(item.value for item in node.value if isinstance(item, yaml.ScalarNode))
        return Field(None, False, line, items if isinstance(node, yaml.SequenceNode) else None)
    if not node.style and node.value in _NULLS:
        return Field(None, False, line)
    return Field(node.value, bool(node.style) or not _NOT_TEXT.fullmatch(node.value), line)


def _read(text: str) -> Frontmatter:
    if frontmatter := read_frontmatter(text):
        return frontmatter
    raise ValueError("it has no frontmatter")


def _get(text: str, key: Key) -> object:
    frontmatter = _read(text)
    if key == LEAD:
        return frontmatter.lead or None
    field = frontmatter.fields.get(key[0])
    if field and field.text and not field.is_text and field.text.isdecimal():
        return int(field.text)
    return field and field.text


def _candidate_edits(text: str, frontmatter: Frontmatter, change: KeyChange) -> Iterator[str]:
    name, line_end = change.key[0], line_end_of(text)
    plain = isinstance(change.value, int) or re.fullmatch(r"[A-Za-z][\w.-]*", str(change.value))
    written = str(change.value) if plain else json.dumps(change.value, ensure_ascii=False)

    def lines(key: str) -> list[re.Match[str]]:
        pattern = rf"""^(?P<lead> *)(?P<key>["']?{re.escape(key)}["']?) *:(?P<gap>[ \t]*)(?P<value>[^\r\n]*?)"""
        ending = r"(?P<comment>(?:[ \t]+|(?<=[ \t]))#[^\r\n]*|[ \t]*)\r?\n"
        return list(re.compile(pattern + ending, re.M).finditer(text, frontmatter.start, frontmatter.end))[::-1]

    old_name = (change.renames or change.key)[0]
    for line in lines(old_name) if old_name in frontmatter.fields else ():
        if change.renames:
            yield text[: line.start("key")] + name + text[line.end("key") :]
        elif change.value is None:
            comment = line["lead"] + line["comment"].strip() + line_end if line["comment"].strip() else ""
            yield text[: line.start()] + comment + text[line.end() :]
        else:
            before = "" if line["gap"] else " "
            after = " " if line["comment"].startswith("#") else ""
            yield text[: line.start("value")] + before + written + after + text[line.end("value") :]
    if old_name not in frontmatter.fields:
        for line in (*lines("model"), *lines("name")):
            yield f"{text[: line.end()]}{line['lead']}{name}: {written}{line_end}{text[line.end() :]}"
        yield f"{text[: frontmatter.start]}{name}: {written}{line_end}{text[frontmatter.start :]}"


def _put(text: str, change: KeyChange) -> str:
    frontmatter = _read(text)
    if change.key == LEAD:
        bom = len(text) - len(text.removeprefix("\ufeff"))
        return text[:bom] + str(change.value or "") + text[bom + len(frontmatter.lead) :]

    def values(fields: dict[str, Field]) -> dict[str, object]:
        return {name: (field.text, field.items) for name, field in fields.items()}

    expected = values(frontmatter.fields)
    old = expected.pop((change.renames or change.key)[0], None)
    if change.renames and old:
        expected[change.key[0]] = old
    elif not change.renames and change.value is not None:
        expected[change.key[0]] = (str(change.value), None)
    if expected == values(frontmatter.fields):
        return text
    for rewritten in _candidate_edits(text, frontmatter, change):
        with suppress(ValueError):
            if values(_read(rewritten).fields) == expected:
                return rewritten
    raise ValueError(f"{change.key[0]} is written in a form that twodials cannot change in place")


FRONTMATTER = KeyEditor(_get, _put)
