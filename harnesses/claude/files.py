"""Where Claude Code keeps its settings, and how it reads them."""

import json
import os
import re
import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from ...catalog.errors import TwodialsError
from ...catalog.json_text import parse_object, value_at
from ..system import (
    CacheKey,
    ConfigFolder,
    cache_key_of,
    files_under,
    git_root,
    is_shell_script,
    main_checkout,
    parents_up_to,
    read_file,
)

TITLE = "Claude Code"
OLDEST_RELEASE = "2.1.309"  # the first that reports each turn's usage by model
CONFIG_FOLDER = ConfigFolder("CLAUDE_CONFIG_DIR", ".claude")
FAMILIES = ("opus", "sonnet", "haiku", "fable")  # each is an alias, with a variable that remaps it
EFFORT_VARIABLE = "CLAUDE_CODE_EFFORT_LEVEL"
_VARIABLES = (
    r"(ANTHROPIC|CLAUDE)_\w*(MODEL|EFFORT|USE_|BASE_URL|CONFIG_DIR|EXTRA_BODY|1M|COMPACT|FAST|THINKING|CONTEXT)\w*"
    r"|AWS_REGION|MAX_THINKING_TOKENS"
)
_MAX_STATE_BYTES = 256 * 2**20  # older releases kept each project's prompt history in .claude.json


def config_folder() -> Path:
    return CONFIG_FOLDER.path


def user_file() -> Path:
    return config_folder() / "settings.json"


def state_file() -> Path:
    is_named = os.environ.get("CLAUDE_CONFIG_DIR") or config_folder() != CONFIG_FOLDER.implied
    return (config_folder() if is_named else Path.home()) / ".claude.json"


def project_file(folder: Path) -> Path:
    return folder / ".claude" / "settings.json"


def local_file(folder: Path) -> Path:
    return folder / ".claude" / "settings.local.json"


def managed_folder() -> Path:
    if sys.platform == "darwin":
        return Path("/Library/Application Support/ClaudeCode")
    return Path("/etc/claude-code")


def managed_files() -> list[Path]:
    """Returns the managed settings files, highest priority first."""
    folder = managed_folder()
    return [*sorted(folder.glob("managed-settings.d/*.json"), reverse=True), folder / "managed-settings.json"]


def private_file(folder: Path) -> Path:
    """Returns the local file that wins: the one at the repository's root, which its worktrees share."""
    return local_file(main_checkout(folder) or folder)


def folder_files(folder: Path) -> list[Path]:
    """Returns the project's settings files that Claude Code reads when it starts in this folder."""
    files = [private_file(folder), local_file(folder), project_file(folder)]
    return [path for path in dict.fromkeys(files) if os.path.realpath(path) != os.path.realpath(user_file())]


def project_folders(folder: Path, kind: str) -> list[Path]:
    """Returns the project's folders of `agents`, `skills` or `commands`, nearest first."""
    home, root = Path.home(), git_root(folder)
    parents = parents_up_to(folder, root or (home if folder.is_relative_to(home) else None))
    if root and not (root / ".claude" / kind).is_dir():  # a worktree without its own borrows the main checkout's
        parents.append(main_checkout(folder) or root)
    folders = dict.fromkeys(parent / ".claude" / kind for parent in parents if parent != home)
    return [path for path in folders if path != config_folder() / kind]


def installed_plugins_file() -> Path:
    return config_folder() / "plugins" / "installed_plugins.json"


def cache_key(folder: Path, key_variables: Sequence[str]) -> CacheKey:
    """Returns a key that changes with every file and variable that goes into a listing."""
    shared = [*managed_files(), *folder_files(folder)]
    own = [user_file(), config_folder() / ".credentials.json", installed_plugins_file()]
    has_main_agent = any(read_settings(path).get("agent") for path in (*shared, user_file()))
    if has_main_agent:  # its file names the default model
        folders = [managed_folder() / ".claude/agents", *project_folders(folder, "agents"), config_folder() / "agents"]
        own += map(Path, files_under(folders, (".md",)))
    scope = (has_main_agent or is_shell_script("claude")) and folder
    return cache_key_of("claude", shared, _VARIABLES, key_variables, scope, own, _state_variables_digest())


def _state_variables_digest() -> int:
    """Claude Code rewrites .claude.json at each start, so only its `env` block counts. That may hold secrets."""
    try:
        status = (path := state_file()).stat()
    except OSError:
        return 0
    return _digest_of_state(path, status.st_ino, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=1)
def _digest_of_state(*_stamp: object) -> int:
    env = read_state().env
    if not (env and isinstance(env, dict)):
        return 0
    return zlib.crc32(ascii([(name, re.fullmatch(_VARIABLES, name) and env[name]) for name in sorted(env)]).encode())


def parse_settings(data: bytes) -> dict[str, Any]:
    """Parses a settings file. Raises ValueError if it is not a JSON object."""
    return parse_object(data.decode(errors="replace"))


def read_settings(path: Path) -> dict[str, Any]:
    """Returns a file's settings, or none if it cannot be read, since Claude Code then ignores it."""
    try:
        return parse_settings(read_file(path) or b"")
    except ValueError, TwodialsError:
        return {}


class State(Struct):
    """The parts of .claude.json that we need. The rest can be many megabytes, and is skipped without being decoded."""

    env: Any = None
    cached_usage_utilization: Any = msgspec.field(default=None, name="cachedUsageUtilization")
    projects: dict[str, msgspec.Raw] = {}


def read_state() -> State:
    try:
        data = read_file(state_file(), _MAX_STATE_BYTES) or b""
        return msgspec.json.decode(data.removeprefix(BOM_UTF8), type=State)
    except ValueError, msgspec.MsgspecError, RecursionError, TwodialsError:
        return State()


def trusts(folder: Path) -> bool:
    """Returns whether Claude Code trusts the folder, a parent in the same repository, or its main checkout."""
    projects = read_state().projects
    covering = [*parents_up_to(folder, git_root(folder)), main_checkout(folder) or folder]
    records = [projects[str(path)] for path in covering if str(path) in projects]
    return any(value_at(json.loads(bytes(record)), ("hasTrustDialogAccepted",)) is True for record in records)
