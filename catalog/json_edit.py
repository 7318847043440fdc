"""Changing one key of a JSON text in place. No library keeps the rest byte for byte."""

import json
import re
from typing import NamedTuple

from .edits import Key, KeyChange, KeyEditor, line_end_of
from .json_text import parse_object, value_at, without_comments

_BLANK = re.compile(r"[ \t\r\n\ufeff]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    name: str
    start: int
    value_start: int
    end: int


def _skip_blanks(text: str, position: int) -> int:
    blank = _BLANK.match(text, position)
    return blank.end() if blank else position


def _members(text: str, brace: int) -> tuple[list[_Member], int]:
    """Returns the members of the object that opens at `brace`, and the position of its closing brace."""
    members: list[_Member] = []
    text = without_comments(text)
    position = _skip_blanks(text, brace + 1)
    while text[position] != "}":
        name, after_name = _DECODER.raw_decode(text, position)
        value_start = _skip_blanks(text, _skip_blanks(text, after_name) + 1)
        members.append(_Member(name, position, value_start, _DECODER.raw_decode(text, value_start)[1]))
        position = _skip_blanks(text, members[-1].end)
        position = _skip_blanks(text, position + 1) if text[position] == "," else position
    return members, position


def _put(text: str, change: KeyChange) -> str:
    parse_object(text)
    return _put_among_comments(text, change)


def _put_among_comments(text: str, change: KeyChange) -> str:
    parse_object(plain := without_comments(text))
    if (brace := _skip_blanks(plain, 0)) == len(text):
        if change.value is None:
            return text
        text += (line_end_of(text) if plain != text else "") + "{}" + line_end_of(text)
        brace = text.rindex("{")
    indented = re.search(r'\n([ \t]*)"', text)
    indent = indented[1] if indented else "  "
    if not indented and '"' in text:  # compact JSON stays compact
        indent = None
    return _put_in(text, brace, change.key, change.value, indent, 1)


def _put_in(text: str, brace: int, key: Key, value: object, indent: str | None, depth: int) -> str:
    members, close = _members(text, brace)
    name, *deeper = key
    found = [index for index, member in enumerate(members) if member.name == name]
    if not found:
        return text if value is None else _insert(text, brace, members, close, key, value, indent, depth)
    member = members[found[-1]]  # the last of duplicate keys wins
    if deeper and text[member.value_start] != "{":
        if value is None:
            return text
        raise ValueError(f'"{name}" is not an object')
    if deeper:
        changed = _put_in(text, member.value_start, tuple(deeper), value, indent, depth + 1)
        # An object left empty is removed too, unless that would expose an earlier duplicate of it.
        if changed == text or len(found) > 1 or _members(changed, member.value_start)[0]:
            return changed
    elif value is not None:
        return text[: member.value_start] + json.dumps(value, ensure_ascii=False) + text[member.end :]
    return _put_in(_remove(text, brace, members, close, found[-1]), brace, key, None, indent, depth)


def _remove(text: str, brace: int, members: list[_Member], close: int, index: int) -> str:
    """Removes a member and one comma. The blanks around it go too, unless they hold a comment."""
    member = members[index]
    if len(members) == 1:
        start, end = brace + 1, close
    elif index + 1 == len(members):
        start, end = members[index - 1].end, member.end
    else:
        start, end = member.start, members[index + 1].start
    around = text[start : member.start] + text[member.end : end]
    if "/" not in around:
        return text[:start] + text[end:]
    comma = without_comments(f"{around}0").find(",")
    return text[:start] + (around[:comma] + around[comma + 1 :] if comma >= 0 else around) + text[end:]


def _insert(
    text: str, brace: int, members: list[_Member], close: int, key: Key, value: object, indent: str | None, depth: int
) -> str:
    """Inserts the key first in its object (but after `$schema`), so that no other line needs a new comma."""
    for name in reversed(key[1:]):
        value = {name: value}
    line_end = line_end_of(text)
    usual_lead = "" if indent is None else line_end + indent * depth
    lead = text[brace + 1 : members[0].start] if members else usual_lead
    lead = without_comments(lead)
    if "\n" in lead:
        lead = line_end + lead.rpartition("\n")[2]
        written = json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", lead)
    else:
        written = json.dumps(value, ensure_ascii=False)
    new = f"{json.dumps(key[0], ensure_ascii=False)}: {written}"
    if not members:
        comments = text[brace + 1 : close] if text[brace + 1 : close].strip() else ""
        return text[: brace + 1] + lead + new + (comments or lead.removesuffix(indent or "")) + text[close:]
    if members[0].name == "$schema":
        return f"{text[: members[0].end]},{lead or ' '}{new}{text[members[0].end :]}"
    return f"{text[: members[0].start]}{new},{lead or ' '}{text[members[0].start :]}"


JSON = KeyEditor(lambda text, key: value_at(parse_object(text), key), _put)
JSONC = KeyEditor(lambda text, key: JSON.get(without_comments(text), key), _put_among_comments)
