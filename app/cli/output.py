"""Results go to standard output, and all else to standard error."""

import sys
from collections.abc import Iterable, Sequence

from ...catalog.errors import TwodialsError
from ...catalog.text import one_line, printable


def _encodable(text: str, encoding: str) -> str:
    return printable(text).encode(encoding, "replace").decode(encoding)


def print_result(text: str) -> None:
    print(_encodable(text, sys.stdout.encoding))


def print_json(value: object) -> None:
    import json

    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def print_outcome(as_json: bool, value: object, text: str) -> None:
    """Prints `value` for --json, and otherwise `text` if there is any."""
    if as_json:
        print_json(value)
    elif text:
        print_result(text)


def format_table(rows: Iterable[Sequence[str]]) -> str:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), 48) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in cells)


def print_table(rows: Iterable[Sequence[str]]) -> None:
    print_result(format_table(rows))


def print_notice(text: str, end: str = "\n") -> None:
    sys.stdout.flush()  # so that the two stay in order in one log
    print(_encodable(text, sys.stderr.encoding), end=end, file=sys.stderr, flush=True)


def confirm(question: str, yes: bool) -> bool:
    if yes:
        return True
    print_notice(f"{question} [y/N]", end=" ")
    answer = sys.stdin.readline()
    if not answer:
        print_notice("")
        raise TwodialsError("There is nobody to ask, so nothing was done. Add --yes to go ahead")
    return answer.strip().lower() in ("y", "yes")
