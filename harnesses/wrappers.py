"""What a script that stands in a harness's place on PATH does, as far as its text tells."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from shutil import which

from msgspec import Struct

_MAX_BYTES = 2**16
_MAX_SCRIPTS = 4  # in a chain
_ALL_ARGUMENTS = r'"?\$\{?[@*]\}?"?'
_OWN_FOLDER = r'\$\(cd "?\$\(dirname "?\$0"?\)"? && pwd\)|\$\(dirname "?\$0"?\)|\$basedir\b'
_BRANCHES = r"\$\(|`|PWD|&&|\|\||\b(if|case)\b"
_RUNS_MORE = (
    r"\b(source|cd|eval|xargs|direnv|dotenv|mise|nix|npx|bunx|make|docker|podman|ssh)\s|(^|[;&|]|then|else|do)\s*\.\s"
    r"""|(?<![\w./])\.\.?/|(PWD\}?|\))"?/[\w.]"""
)


class Wrapper(Struct):
    path: Path
    programs: list[Path] = []  # those that it names
    variables: list[str] = []  # those that it sets
    arguments: list[list[str]] = []  # those that it adds, for each line that passes ours on
    branches: bool = False  # it may choose by the current folder
    is_opaque: bool = False  # it runs code that we do not read, which may be the folder's

    def doubts(self, moving: Callable[[Sequence[str]], list[str]], is_dial: Callable[[str], bool]) -> list[str]:
        """`moving` picks out the arguments that may move a dial, and `is_dial` says so of a variable's name."""
        doubts = [f"The script {self.path} sets {name}" for name in self.variables if is_dial(name)]
        doubts += [f"The script {self.path} adds {name}" for args in self.arguments for name in moving(args)]
        if self.is_opaque:
            doubts.append(f"The script {self.path} runs code that twodials does not read, and may choose the settings")
        return list(dict.fromkeys(doubts))


def read_wrapper(program: str | None) -> Wrapper | None:
    """Reads the script at this path and those that it leads to. Returns None for the harness's own program."""
    if not program or not (text := _script(Path(program))):
        return None
    wrapper, texts = Wrapper(Path(program)), [text]
    for text in texts:
        code = re.sub(r"(^|\s)#.*", "", text.replace("\\\n", " "))
        code = re.sub(_OWN_FOLDER, lambda _: str(wrapper.path.parent), code)
        wrapper.is_opaque |= not re.match(r"#!.*sh\b", text) or bool(re.search(_RUNS_MORE, code, re.M))
        wrapper.branches |= bool(re.search(_BRANCHES, code))
        wrapper.variables += re.findall(r"\b([A-Z][A-Z\d_]+)=", code)
        wrapper.variables += " ".join(re.findall(r"\b(?:unset|env -u) ([\w ]+)", code)).split()
        wrapper.arguments += [
            _added(line, wrapper.path.name)
            for line in re.split(r"\n|;|&&|\|\|", code)
            if re.search(_ALL_ARGUMENTS, line)
        ]
        for path in _programs_in(code):
            if path not in (wrapper.path, *wrapper.programs):
                wrapper.programs.append(path)
                if path.name == wrapper.path.name and len(texts) < _MAX_SCRIPTS and (inner := _script(path)):
                    texts.append(inner)
    return wrapper


def _script(path: Path) -> str | None:
    """Returns a script's text. One for Node is how npm installs a harness, and so is no wrapper."""
    with suppress(OSError), path.open("rb") as file:
        if file.read(2) == b"#!" and b"node" not in (first := file.readline(200)):
            return "#!" + (first + file.read(_MAX_BYTES)).decode(errors="replace")
    return None


def _programs_in(code: str) -> list[Path]:
    code = re.sub(r'(?:\$HOME|\$\{HOME\}|~)"?(?=/)', lambda _: str(Path.home()), code)
    words = re.findall(r""""(/[^"\n]+)"|'(/[^'\n]+)'|(?<![\w}/])(/[^\s"';)]+)""", code)
    on_path = [which(name) or "" for name in re.findall(r"\bexec +([\w.-]+)\s", code)]
    paths = [Path(word) for word in (*map("".join, words), *on_path) if word.startswith("/")]
    return [path for path in paths if os.access(path, os.X_OK) and path.is_file()]


def _added(line: str, program: str) -> list[str]:
    """Returns the arguments that a command gives the program, without those that it passes along."""
    try:
        words = shlex.split(re.sub(_ALL_ARGUMENTS, "", line))
    except ValueError:
        words = line.split()
    after_program = (index + 1 for index, word in enumerate(words) if program in word.lower() and "=" not in word)
    first_option = (index for index, word in enumerate(words) if word.startswith("-") and word != "--")
    added = words[next(after_program, None) or next(first_option, len(words)) :]
    # A variable may hold any option, so it is read as an unknown one. As an option's value it does no harm.
    return [f"--{word}" if word.startswith("$") else word for word in added]
