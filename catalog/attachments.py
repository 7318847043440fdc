"""Finds the paths of images in a message, as people type them and as terminals paste a dropped file."""

import re
from typing import NamedTuple
from urllib.parse import unquote

_SUFFIX = r"\.(?:png|jpe?g|gif|webp|bmp|tiff?|heic|heif|avif)"
_HAS_SUFFIX = re.compile(_SUFFIX, re.I)
_MENTION = re.compile(
    rf"""(?<![^\s(\[])@?(?:
        (?P<quote>["'`])(?P<quoted>(?:'\\''|(?!(?P=quote))[^\n]){{1,1000}}?{_SUFFIX})(?P=quote)
        | (?P<bare>(?:file://\S{{1,1000}}?|(?:\\.|[^\s\\"'`(\[]){{1,1000}}?){_SUFFIX})(?=[.,;:!?)\]]*(?:\s|$))
    )""",
    re.I | re.X | re.ASCII,  # macOS names a screenshot with a narrow space, which terminals do not escape
)
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_ENDINGS = {"image/png": b"IEND\xaeB`\x82", "image/jpeg": b"\xff\xd9", "image/gif": b"\0;"}


class ImageMention(NamedTuple):
    words: str  # as they stand in the message
    path: str


def image_mentions(text: str) -> list[ImageMention]:
    """Returns each path once. A web address is left to the model."""
    found: dict[str, ImageMention] = {}
    for line in filter(_HAS_SUFFIX.search, text.split("\n")):
        for match in _MENTION.finditer(line):
            path = (match["quoted"] or "").replace("'\\''", "'") or re.sub(r"\\(.)", r"\1", match["bare"])
            if path.startswith("file://"):
                path = unquote(path.removeprefix("file://"))
            if "://" not in path and "*" not in path:
                found.setdefault(path, ImageMention(match[0], path))
    return list(found.values())


def media_type_of(head: bytes) -> str | None:
    """Goes by a file's first bytes, since its name may be wrong. Returns None for a format that models do not take."""
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, head, re.S)), None)


def is_cut_short(data: bytes, media_type: str) -> bool:
    """Detects a file that was only partly written or copied. Codex would leave it out without a word."""
    if media_type == "image/webp":
        return len(data) < 8 + int.from_bytes(data[4:8], "little")
    return _ENDINGS[media_type] not in data
