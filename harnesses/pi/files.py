"""pi's own folder, its settings and its record of trusted folders."""

import os
from pathlib import Path

from ..contract import Workdir
from ..system import PROVIDER_SECRETS, PROVIDER_VARIABLES, CacheKey, ConfigFolder, cache_key_of, read_object

TITLE = "pi"
CONFIG_FOLDER = ConfigFolder("PI_CODING_AGENT_DIR", ".pi/agent")


def user_file() -> Path:
    return CONFIG_FOLDER.path / "settings.json"


def project_file(folder: Path) -> Path:
    return folder / ".pi/settings.json"


def trusts(folder: Path) -> bool:
    """The decision for the nearest folder counts."""
    decisions, real = read_object(CONFIG_FOLDER.path / "trust.json"), folder.resolve()
    for parent in (real, *real.parents):
        if isinstance(decision := decisions.get(str(parent)), bool):
            return decision
    return read_object(user_file()).get("defaultProjectTrust") == "always"


def reads_project(workdir: Workdir) -> bool:
    return os.path.lexists(project_file(workdir.folder)) and (workdir.trusted or trusts(workdir.folder))


def cache_key(workdir: Workdir) -> CacheKey:
    project = [project_file(workdir.folder)] if reads_project(workdir) else []
    own = [CONFIG_FOLDER.path / name for name in ("settings.json", "models.json", "extensions")]
    logins = sorted(read_object(CONFIG_FOLDER.path / "auth.json"))  # the file itself changes at each refresh
    return cache_key_of("pi", project, f"PI_CODING_AGENT_DIR|{PROVIDER_VARIABLES}", PROVIDER_SECRETS, None, own, logins)
