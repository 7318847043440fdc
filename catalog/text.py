"""Makes untrusted text safe to show, and formats numbers compactly."""

import re

# Controls, and the invisible characters that reorder or hide text. Joiners stay: emoji and several scripts need them.
UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)


def printable(text: str) -> str:
    """Escapes the characters that a terminal would act on or hide. Line breaks and tabs are kept."""
    return text if text.isprintable() else UNSEEN.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def mask_controls(text: str) -> str:
    """Replaces each unsafe character with one placeholder, so that positions hold in text that is being edited."""
    return UNSEEN.sub("\N{REPLACEMENT CHARACTER}", text)


def one_line(text: str, limit: int = 1000) -> str:
    """Returns the text made printable, on one line of at most `limit` characters."""
    line = " ".join(printable(text[: limit * 4]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def format_tokens(tokens: int) -> str:
    """Formats a count as 950, 8.4k, 84k or 1M."""
    if tokens >= 999_500:
        return f"{round(tokens / 1_000_000, 2):g}M"
    if tokens >= 1000:
        return f"{round(tokens / 1000, 1 if tokens < 10_000 else 0):g}k"
    return str(tokens)


def format_cost(amount: float) -> str:
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def format_cost_range(least: float, most: float | None) -> str:
    if 0 < least < 0.0001 <= (most or 0):
        return f"at most {format_cost(most or 0)}"
    return "–".join(dict.fromkeys(map(format_cost, (least, most or least))))


def format_duration(seconds: float) -> str:
    return f"{seconds:.1f}s" if seconds < 60 else f"{int(seconds // 60)}m {int(seconds % 60):02}s"


def format_age(seconds: float) -> str:
    for unit, size in (("y", 365 * 86400), ("mo", 30 * 86400), ("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit} ago"
    return "now"


def host_of(url: object) -> str:
    """Returns a URL's host and port, without any password."""
    found = re.match(r"\w+://(?:[^/]*@)?([^/?#]+)", str(url or ""))
    return one_line(found[1], 100) if found else ""


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def share_bar(share: float, width: int) -> str:
    """Draws a share from 0 to 1, to half a cell. Anything above nothing shows."""
    whole, half = divmod(max(round(min(share, 1) * width * 2), share > 0), 2)
    return "━" * whole + "╸" * half
