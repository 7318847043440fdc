"""Where Codex keeps its settings, and how it reads them."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...catalog.errors import TwodialsError
from ..contract import Workdir
from ..system import (
    CacheKey,
    ConfigFolder,
    cache_key_of,
    find_program,
    git_root,
    is_shell_script,
    main_checkout,
    parents_up_to,
    read_file,
)

CONFIG_FOLDER = ConfigFolder("CODEX_HOME", ".codex")
SYSTEM_FOLDER = Path("/etc/codex")
MODEL, EFFORT, TIER = "model", "model_reasoning_effort", "service_tier"


def home_folder() -> Path:
    return CONFIG_FOLDER.path


def bundled_bubblewrap() -> Path | None:
    """Finds the bwrap that Codex ships. It is beside Codex's `bin` folder, which npm puts in a platform package."""
    if not (program := find_program("codex")):
        return None
    real = Path(program).resolve()
    packages = ("", "vendor/*/", "node_modules/@openai/codex-*/vendor/*/", "../codex-*/vendor/*/")
    patterns = [f"{package}codex-resources/bwrap" for package in packages]
    return next((path for base in real.parents[:2] for pattern in patterns for path in base.glob(pattern)), None)


def user_file() -> Path:
    return home_folder() / "config.toml"


def project_file(folder: Path) -> Path:
    return folder / ".codex" / "config.toml"


def project_folders(folder: Path) -> list[Path]:
    """Returns the folders whose project config applies, nearest first. Outside git, only the folder itself."""
    return [path for path in parents_up_to(folder, git_root(folder) or folder) if path / ".codex" != home_folder()]


def trust_folders(folder: Path) -> list[Path]:
    """Returns the folders whose trust covers this one."""
    return list(dict.fromkeys([folder, git_root(folder) or folder, main_checkout(folder) or folder]))


def cache_key(workdir: Workdir, key_variables: Sequence[str]) -> CacheKey:
    """Returns a key that changes with every file and variable that goes into a listing."""
    system = [SYSTEM_FOLDER / name for name in ("config.toml", "managed_config.toml", "requirements.toml")]
    project = [path for path in map(project_file, project_folders(workdir.folder)) if path.is_file()]
    scope = (project or is_shell_script("codex")) and workdir  # trust decides whether the project's files apply
    own = [user_file(), home_folder() / "auth.json"]
    scope = (scope, workdir.users_levels) if workdir.users_levels else scope
    own += [path for config in (*system, *project, user_file()) for path in _catalogs_named_in(config)]
    return cache_key_of("codex", [*system, *project], "CODEX_HOME", key_variables, scope, own)


def _catalogs_named_in(config: Path) -> list[Path]:
    """Finds model_catalog_json by its text, since a command that answers from the cache has no time to parse TOML."""
    with suppress(TwodialsError):
        names = re.findall(rb"""model_catalog_json["']?\s*=\s*["']+([^"'\n\0]+)""", read_file(config) or b"")
        return [config.parent / os.path.expanduser(os.fsdecode(name)) for name in names]  # noqa: PTH111 (pathlib's raises)
    return []


def parse_config(data: bytes) -> dict[str, Any]:
    """Parses a config file. Raises ValueError if it is not TOML."""
    from ...catalog.toml_edit import parse_table

    return parse_table(data.decode())


def read_config(path: Path) -> dict[str, Any]:
    """Returns a file's config, or none if it cannot be read. Codex itself reports what is wrong with such a file."""
    try:
        return parse_config(read_file(path) or b"")
    except ValueError, TwodialsError:
        return {}


def trusts(folder: Path) -> bool:
    projects = read_config(user_file()).get("projects")
    records = [projects.get(str(path)) for path in trust_folders(folder) if isinstance(projects, dict)]
    return next((record.get("trust_level") == "trusted" for record in records if isinstance(record, dict)), False)
