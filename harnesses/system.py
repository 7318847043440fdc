"""Helpers for programs, files and environment variables that every harness needs."""

import os
import re
import stat
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ..catalog.errors import TwodialsError

if TYPE_CHECKING:
    from .wrappers import Wrapper

MAX_SETTINGS_BYTES = 16 * 2**20
MAX_AGENT_BYTES = 4 * 2**20
# A harness with many providers lists those whose variables are set. Only whether a secret is set goes in a cache key.
PROVIDER_SECRETS = (r"\w+_(?:API_?KEY|TOKEN|PAT)", r"AWS_(?:ACCESS_KEY_ID|BEARER_TOKEN_BEDROCK)")
PROVIDER_VARIABLES = r"AWS_(?:PROFILE|REGION)|GOOGLE_(?:CLOUD_PROJECT|APPLICATION_CREDENTIALS)|XDG_(?:CONFIG|DATA)_HOME"
_SKIPPED_FOLDERS = {".git", "node_modules", ".venv"}


def find_program(name: str) -> str | None:
    """Finds a program on PATH, skipping relative entries such as `.`, which would let a project supply it."""
    from shutil import which

    return which(name, path=os.pathsep.join(filter(os.path.isabs, os.get_exec_path())))


def environment(changes: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in {**os.environ, **changes}.items() if value is not None}


def read_file(path: Path | str, limit: int = MAX_SETTINGS_BYTES) -> bytes | None:
    """Returns the file's bytes, or None if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116 (an audit reads thousands, and pathlib would double that time)
        if not stat.S_ISREG(status.st_mode):
            raise TwodialsError(f"{path} is not a regular file")
        if status.st_size > limit:
            raise TwodialsError(f"{path} is larger than {limit // 2**20} MB, the most that twodials reads")
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.readall()
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError as error:
        raise TwodialsError(f"{path} cannot be read: {error.strerror}") from None


def read_object(path: Path, as_json: Callable[[str], str] = str) -> dict[str, Any]:
    """Returns a JSON file's object, or an empty one if the file is missing or not valid."""
    from ..catalog.json_text import parse_object

    with suppress(TwodialsError, ValueError):
        return parse_object(as_json((read_file(path) or b"").decode(errors="replace")))
    return {}


def files_under(paths: Iterable[Path], suffixes: tuple[str, ...]) -> list[str]:
    """Finds files by suffix, ignoring case, in a fixed order. Follows links, but enters no folder twice."""
    found: list[str] = []
    seen: set[str] = set()
    for path in paths:
        if path.is_file():
            found.append(str(path))
        for folder, subfolders, names in os.walk(path, followlinks=True):
            if (real := os.path.realpath(folder)) in seen:
                subfolders.clear()
                continue
            seen.add(real)
            subfolders[:] = sorted(set(subfolders) - _SKIPPED_FOLDERS)
            found += [folder + os.sep + name for name in sorted(names)]
    return [name for name in dict.fromkeys(found) if name.lower().endswith(suffixes)]


def git_root(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if os.path.lexists(parent / ".git")), None)


def parents_up_to(folder: Path, root: Path | None) -> list[Path]:
    """Returns the folder and its parents, nearest first, up to `root` or else to the top of the file system."""
    chain = [folder, *folder.parents]
    return chain[: chain.index(root) + 1] if root else chain


def main_checkout(folder: Path) -> Path | None:
    """Returns the root of the repository's first working tree, which is not `git_root` in a linked worktree."""
    root = git_root(folder)
    if root and (root / ".git").is_file():
        with suppress(OSError, TwodialsError, ValueError):
            own = root / os.fsdecode(read_file(root / ".git") or b"").removeprefix("gitdir:").strip()
            common, back = (os.fsdecode(read_file(own / name) or b"").strip() for name in ("commondir", "gitdir"))
            # Without the link back, any folder could name a trusted repository as its own.
            if common and back and (own / back).resolve() == root.resolve() / ".git":
                shared = (own / common).resolve()
                if own.resolve().parent == shared / "worktrees":
                    return shared.parent if shared.name == ".git" else shared
    return root


class ConfigFolder:
    """A harness's own folder. The environment implies one, but a wrapper script can name another."""

    def __init__(self, variable: str, name_in_home: str) -> None:
        self._variable, self._name_in_home = variable, name_in_home
        self._reported: dict[Path, Path] = {}

    @property
    def implied(self) -> Path:
        return Path(os.environ.get(self._variable) or Path.home() / self._name_in_home).absolute()

    @property
    def path(self) -> Path:
        """The folder that the harness last reported, or else the implied one."""
        return self._reported.get(implied := self.implied, implied)

    def report(self, path: Path) -> None:
        implied = self.implied
        self._reported[implied] = implied if os.path.realpath(path) == os.path.realpath(implied) else path


def is_shell_script(program: str) -> bool:
    """Returns whether the program on PATH is a wrapper, which may choose its settings by the current folder."""
    with suppress(OSError), Path(find_program(program) or os.devnull).open("rb") as file:
        return bool(re.match(rb"#!.*sh\b", file.readline(200)))
    return False


def wrapper_of(program: str) -> Wrapper | None:
    """Returns the script that stands in the program's place on PATH, if one does."""
    path = find_program(program)
    with suppress(OSError), Path(path or os.devnull).open("rb") as file:
        if file.read(2) == b"#!":
            from .wrappers import read_wrapper

            return read_wrapper(path)
    return None


def may_have_moved_folders(program: str) -> bool:
    """Returns whether a wrapper script could point the program at other folders than our own variables do."""
    return bool((wrapper := wrapper_of(program)) and (wrapper.variables or wrapper.is_opaque))


def shown_path(path: Path) -> str:
    home = Path.home()
    return str("~" / path.relative_to(home)) if path.is_relative_to(home) else str(path)


class CacheKey(Struct, frozen=True):
    """What a listing depends on. Folders with the same `scope` share a listing, which holds until `state` changes."""

    scope: str
    state: str


def cache_key_of(
    program: str,
    files: Iterable[Path] = (),
    variables: str = "",
    secrets: Iterable[str] = (),
    extra: object = None,
    user_files: Iterable[Path] = (),
    state: object = None,
) -> CacheKey:
    """Builds a key from the program, the files, the `variables` (a regex of names) and whether `secrets` are set.

    `user_files` are those in the harness's own folder. They are left out of the scope, since the listing names it.
    So is `state`, which stands for a file that changes too often for its time to count.
    """

    def stamps(paths: Iterable[Path]) -> dict[str, tuple[int, int, int]]:
        found = {}
        for path in paths:
            with suppress(OSError):
                status = path.stat()
                found[str(path)] = (status.st_ino, status.st_size, status.st_mtime_ns)
        return found

    found = stamps([Path(find_program(program) or os.devnull), *files])
    wrapper = wrapper_of(program)
    unscoped = [*user_files, *(wrapper.programs if wrapper else ())]
    wanted = re.compile(f"({'|'.join(secrets)})|{variables}").fullmatch
    values = sorted(
        (name, bool(value) if match[1] else value) for name, value in os.environ.items() if (match := wanted(name))
    )
    scope = ascii((list(found), values, extra, os.environ.get("HOME"))).encode()
    return CacheKey(
        f"{zlib.crc32(scope):08x}{zlib.adler32(scope):08x}", ascii([*found.values(), stamps(unscoped), state])
    )


async def import_in_thread(module: str, package: str | None) -> None:
    """Imports a module on a thread. Pydantic and Markdown load slowly enough to delay a keystroke."""
    import asyncio
    from importlib import import_module

    await asyncio.to_thread(import_module, module, package)
