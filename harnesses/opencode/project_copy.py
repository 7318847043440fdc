"""A stand-in for a project, from which OpenCode can read the project's config without writing into the project.

Whatever it is asked, OpenCode adds `$schema` to each config file, and puts package files into `.opencode/`.
"""

import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ..system import git_root, parents_up_to
from .files import CONFIG_NAMES

_WRITTEN = (".git", ".gitignore", "package.json", "package-lock.json", "node_modules")


def link_entries(real: Path, copy: Path, but: Collection[str] = ()) -> None:
    """Links to each entry of a folder that the copy does not have yet."""
    for path in real.glob("*"):
        if path.name not in but:
            with suppress(FileExistsError):
                (copy / path.name).symlink_to(path)


def stand_in_for(folder: Path, scratch: Path) -> Path:
    """The config files are copies. All beside them are links, since a config can name a file by a relative path."""
    parents = parents_up_to(folder, git_root(folder))
    root = scratch / "project"
    (here := root / folder.relative_to(parents[-1])).mkdir(parents=True)
    (root / ".git").mkdir()  # where the search for config files ends
    for real in (each for parent in parents for each in (parent / ".opencode", parent)):
        copy, configs = root / real.relative_to(parents[-1]), [real / name for name in CONFIG_NAMES]
        if (real.name == ".opencode" and real.is_dir()) or any(path.is_file() for path in configs):
            copy.mkdir(exist_ok=True)
            for path in filter(Path.is_file, configs):
                shutil.copyfile(path, copy / path.name)
            link_entries(real, copy, _WRITTEN)
    return here
