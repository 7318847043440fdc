"""Changes one top-level key of a TOML text in place. Each candidate edit is verified by parsing the result."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .edits import KeyChange, KeyEditor, line_end_of

_VALUE = r'''"""(?s:.*?)"""|\'\'\'(?s:.*?)\'\'\'|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s#]+'''


def parse_table(text: str) -> dict[str, Any]:
    """Parses TOML 1.1, after any BOM."""
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def assignments(text: str, name: str) -> Iterator[re.Match[str]]:
    """Finds the lines that look like an assignment to `name`. Some may be inside a string or a table."""
    line = rf"""(?P<lead>[ \t]*)(?P<key>(["']?){re.escape(name)}\3)[ \t]*=[ \t]*(?P<value>{_VALUE})[ \t]*"""
    return re.finditer(rf"(?:^|(?<=\A\ufeff)){line}(?P<comment>#[^\r\n]*)?(?P<end>\r?\n|\Z)", text, re.M)


def _candidate_edits(text: str, change: KeyChange, present: bool) -> Iterator[str]:
    name, line_end = change.key[0], line_end_of(text)
    written = json.dumps(change.value, ensure_ascii=False)
    for line in assignments(text, (change.renames or change.key)[0]) if present else ():
        if change.renames:
            yield text[: line.start("key")] + name + text[line.end("key") :]
        elif change.value is not None:
            yield text[: line.start("value")] + written + text[line.end("value") :]
        else:
            comment = line["lead"] + line["comment"] + line["end"] if line["comment"] else ""
            yield text[: line.start()] + comment + text[line.end() :]
    if present:
        return
    for line in assignments(text, "model"):
        yield text[: line.start("end")] + f"{line_end}{name} = {written}" + text[line.start("end") :]
    header = re.match(r"\ufeff?(#:.*\n)*", text)  # a schema comment must stay first
    start = header.end() if header else 0
    yield f"{text[:start]}{name} = {written}{line_end}{text[start:]}"


def _put(text: str, change: KeyChange) -> str:
    before = parse_table(text)
    old_name = (change.renames or change.key)[0]
    value = before.get(old_name) if change.renames else change.value
    expected = {name: kept for name, kept in before.items() if name != old_name}
    if value is not None:
        expected[change.key[0]] = value
    if _same(expected, before):
        return text
    for rewritten in _candidate_edits(text, change, old_name in before):
        with suppress(ValueError):
            if _same(parse_table(rewritten), expected):
                return rewritten
    raise ValueError(f"{old_name} is written in a form that twodials cannot change in place")


def _same(left: dict[str, Any], right: dict[str, Any]) -> bool:
    """Compares two tables by the repr of their values, since nan does not equal itself."""
    return {name: repr(value) for name, value in left.items()} == {name: repr(value) for name, value in right.items()}


TOML = KeyEditor(lambda text, key: parse_table(text).get(key[0]), _put)
