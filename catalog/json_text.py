"""Reading JSON as strictly as JavaScript does."""

import json
import re
from typing import Any, NoReturn

_STRING = r'"(?:[^"\\]|\\.)*+"?'


def refuse_constant(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def parse_object(text: str) -> dict[str, Any]:
    """Parses a JSON object as strictly as JavaScript does, after any BOM. Empty text gives an empty object."""
    try:
        document = json.loads(text.removeprefix("\ufeff").rstrip() or "{}", parse_constant=refuse_constant)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    return document


def without_comments(text: str) -> str:
    """Turns JSON with comments and trailing commas into JSON of the same length, by putting spaces in their place."""

    def blank(found: re.Match[str]) -> str:
        return found[0] if found[0].startswith('"') else re.sub(r"[^\r\n]", " ", found[0])

    text = re.sub(rf"{_STRING}|//[^\r\n]*|/\*.*?(?:\*/|\Z)", blank, text, flags=re.S)
    return re.sub(rf"{_STRING}|,(?=\s*+[]}}])", blank, text)


def value_at(document: object, key: tuple[str, ...]) -> object:
    for name in key:
        document = document.get(name) if isinstance(document, dict) else None
    return document
