"""Find the informative lines in the output of a failed check, and those that show missing access."""

import re
from collections.abc import Collection

from .text import printable

MAX_LINE_LENGTH = 500
_EXCERPT_LINE_COUNT = 5
_PYTHON_FRAME = re.compile(r'^  File ".*", line \d+, in .*\n(    .*\n)*', re.MULTILINE)
_TAP_BLOCK_SCALAR = re.compile(r"(?<=error: )\|-\n *")
_NOISE = re.compile(
    r"[\W_]*$"  # blank lines, braces, carets and rules
    r"|at .*(:\d+\)?|<anonymous>\)?|\(index \d+\))( \{)?$|\.\.\. \d+ (more|lines matching)"  # stack frames
    r"|(\S+ ){0,3}\((node:|file:|/)\S*:\d+:\d+\)$|(async )?node:\S+:\d+:\d+$"  # stack frames in TAP output
    r"|1\.\.\d+$|TAP version|# Subtest: |stack: \|-|> \S+$"  # TAP's structure and npm's script name
    r"|During handling of the above|The above exception was"
    r"|Traceback \(most recent|Node\.js v\d|npm (error|ERR!) A complete log|✖ failing tests:"
    r"|[ℹ#] (tests|suites|pass|fail|cancelled|skipped|todo|duration_ms) [\d.]+$"  # node:test's totals
    r"|(generatedMessage|operator|diff|code|errno|syscall|failureType|duration_ms): "  # a Node error's properties
    r"|[✔✓√] |ok \d|(--- )?PASS\b|.*(\.\.\. ok$| PASSED\b)"  # passing tests
)
_FAILURE = re.compile(
    r"(Error|Exception)( \[\w+\])?(:|$)|\b(error|fatal|panic)(\[\w+\]| TS\d+)?:|\b(FAIL|FAILED|ERROR)\b|panicked at"
    r"|^(E  |[✖✗×●] |not ok |(Expected|Received):|assertion )"
)
_NETWORK_ERROR = re.compile(
    r"\b(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|EHOSTUNREACH)\b|connection refused|network is unreachable"
    r"|(could not|couldn't|failed to|unable to) (resolve (host|proxy)|connect to)"
    r"|failure (in name resolution|resolving)"
    r"|name or service not known|nodename nor servname|no such host|dns error|UnknownHostException"
    r"|all connection attempts failed|\bfetch failed\b",
    re.IGNORECASE,
)
_MISSING = r"not (set|defined|found|present|provided)|unset|undefined|unbound|missing|required|empty|must be"
_VARIABLE_ERROR = re.compile(rf"\b({_MISSING}|KeyError|set|export|needs?|requires|variables?)\b|Error:", re.IGNORECASE)


def get_informative_lines(output: str) -> list[str]:
    """Return the distinct lines of `output` without stack frames, punctuation-only lines and passing tests."""
    text = _PYTHON_FRAME.sub("", printable(output))
    text = _TAP_BLOCK_SCALAR.sub("", text)
    lines = [line.strip()[:MAX_LINE_LENGTH] for line in text.split("\n")]
    return [line for line in dict.fromkeys(lines) if not _NOISE.match(line)]


def extract_excerpt(output: str) -> str:
    """Return the last lines of `output` that report a failure, padded with its last other informative lines."""
    lines = get_informative_lines(output)
    if not lines:
        return "\n".join(output.splitlines()[-_EXCERPT_LINE_COUNT:])
    ranked_lines = sorted(lines, key=lambda line: bool(_FAILURE.search(line)))
    selected_lines = ranked_lines[-_EXCERPT_LINE_COUNT:]
    return "\n".join(line for line in lines if line in selected_lines)


def find_network_error(output: str) -> str | None:
    """Return the last line of `output` that reports a connection or DNS error."""
    return next(filter(_NETWORK_ERROR.search, reversed(get_informative_lines(output))), None)


def find_variable_errors(output: str, variable_names: Collection[str]) -> dict[str, str]:
    """Map each of `variable_names` that `output` reports as missing to the last line that does so."""
    lines_by_name: dict[str, str] = {}
    for line in get_informative_lines(output):
        for token in re.findall(r"\w{2,}", line):
            if token in variable_names and _is_variable_error(line, token):
                lines_by_name[token] = line
    return lines_by_name


def _is_variable_error(line: str, name: str) -> bool:
    if "_" in name:
        return line == name or bool(_VARIABLE_ERROR.search(line))  # pydantic prints the name on its own line
    # A single word such as DEBUG or HOST also occurs in ordinary output, so its context must be adjacent.
    prefix = r"(?i:KeyError:|variable:?|missing:?) \W?"
    suffix = rf"\W? (?i:(is |parameter )?({_MISSING}|environment variable))"
    return bool(re.search(rf"{prefix}{name}\b|\b{name}{suffix}", line))
