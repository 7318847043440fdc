"""OpenCode's own folders and files."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...catalog.errors import TwodialsError
from ..contract import Workdir
from ..system import (
    PROVIDER_SECRETS,
    PROVIDER_VARIABLES,
    CacheKey,
    ConfigFolder,
    cache_key_of,
    files_under,
    git_root,
    parents_up_to,
    read_file,
    read_object,
)

TITLE = "OpenCode"
CONFIG_NAMES = ("opencode.jsonc", "opencode.json")  # the stronger first
DATA_HOME = ConfigFolder("XDG_DATA_HOME", ".local/share")
_CONFIG_HOME = ConfigFolder("XDG_CONFIG_HOME", ".config")
_STATE_HOME = ConfigFolder("XDG_STATE_HOME", ".local/state")
_AGENT_FOLDERS = ("agent", "agents")
_LEVEL_KEY = re.compile(rb'(?:variants|effort|thinking\w{0,9}|reasoning)"?\s*:', re.I)
_VARIABLES = rf"OPENCODE_(?:CONFIG\w*|MODELS\w*|DISABLE_PROJECT_CONFIG|DB)|{PROVIDER_VARIABLES}"


def data_folder() -> Path:
    return DATA_HOME.path / "opencode"


def state_home() -> Path:
    return _STATE_HOME.path


def saved_choices_file() -> Path:
    """Where its own interface keeps the recent models, the favourites and each model's level."""
    return state_home() / "opencode/model.json"


def saved_choices() -> dict[str, Any]:
    return read_object(saved_choices_file())


def user_files() -> list[Path]:
    return [_CONFIG_HOME.path / "opencode" / name for name in (*CONFIG_NAMES, "config.json")]


def project_files(folder: Path) -> list[Path]:
    """The strongest first."""
    parents = parents_up_to(folder, git_root(folder))
    folders = [*(parent / ".opencode" for parent in reversed(parents)), *parents]
    return [each / name for each in folders for name in CONFIG_NAMES]


def has_project_config(folder: Path) -> bool:
    """`~/.opencode` is the user's own, and is where OpenCode installs itself."""
    paths = {path.parent if path.parent.name == ".opencode" else path for path in project_files(folder)}
    paths |= {path.with_stem("tui") for path in paths if path.name in CONFIG_NAMES}  # which can name plugins too
    return any(map(os.path.lexists, paths - {Path.home() / ".opencode"}))


def files_that_define_levels(folder: Path) -> list[bytes]:
    """Returns the contents of the project's config and agent files that have a key for variants or for an effort."""
    configs = project_files(folder)
    agents = {path.with_name(name) for path in configs if path.parent.name == ".opencode" for name in _AGENT_FOLDERS}
    found = []
    for path in (*configs, *files_under(sorted(agents), (".md",))):
        with suppress(TwodialsError):
            if _LEVEL_KEY.search(content := read_file(path) or b""):
                found.append(content)
    return found


def cache_key(workdir: Workdir) -> CacheKey:
    is_untrusted = not workdir.trusted and has_project_config(workdir.folder)
    project = project_files(workdir.folder) if workdir.trusted else []
    agents = [path.with_name(name) for path in (*project, user_files()[0]) for name in _AGENT_FOLDERS]
    # Both files change all the time, so only what matters of them counts.
    state = sorted(read_object(data_folder() / "auth.json")), saved_choices()
    named = [Path(name) for name in [os.environ.get("OPENCODE_CONFIG")] if name]
    own = [*user_files(), *named, *agents]
    return cache_key_of("opencode", project, _VARIABLES, PROVIDER_SECRETS, is_untrusted, own, state)
