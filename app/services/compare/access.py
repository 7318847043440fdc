"""What a check may use besides its copy of the working tree: the user's grants, toolchains and dependencies."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from msgspec import Struct

from ....catalog.errors import TwodialsError, UsageError
from ....harnesses import toolchains
from ....harnesses.system import read_file

_MAX_SCANNED_BYTES = 2**18
_MIN_REDACTED_LENGTH = 8  # a shorter value, such as `1` or `test`, would match unrelated output
# Upper-case words joined by underscores, a form that generated keys and tokens do not have.
_CONVENTIONAL_NAME = re.compile(r"[A-Z]{1,12}\d{0,2}(_[A-Z]{1,12}\d{0,2})+")
_SIBLING_REFERENCE = re.compile(r"\.\./(\w[\w.+@-]*)")
_EDITABLE_INSTALL_FILE = re.compile(r".*\.(pth|egg-link)|__editable__.*\.py")
_ABSOLUTE_PATH = re.compile(r"^(/.+)$|'(/[^'\n]+)'", re.MULTILINE)


class CheckGrants(Struct, frozen=True):
    """The values of --network, --check-env and --check-read."""

    network: bool = False
    variable_names: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()

    def validate_variable_names(self, environ: Mapping[str, str]) -> None:
        """Raise UsageError for the first of `variable_names` that is not in `environ`."""
        for position, name in enumerate(self.variable_names, 1):
            if "=" in name:
                raise UsageError("--check-env takes a variable's name, not NAME=VALUE. Export the variable first")
            if name not in environ:
                raise UsageError(_describe_unset_variable(name, position, environ))

    def build_environment(self, environ: Mapping[str, str]) -> dict[str, str]:
        variables = toolchains.get_toolchain_variables(environ, include_proxies=self.network)
        return variables | {name: environ[name] for name in self.variable_names}

    def redact_output(self, output: str, environ: Mapping[str, str]) -> str:
        """Replace the value of each granted variable with its name, because `output` is displayed and stored."""
        for name in sorted(self.variable_names, key=lambda name: len(environ[name]), reverse=True):
            if len(environ[name]) >= _MIN_REDACTED_LENGTH:
                output = output.replace(environ[name], f"${name}")
        return output


def _describe_unset_variable(argument: str, position: int, environ: Mapping[str, str]) -> str:
    """Identify `argument` by its `position` if it may be a secret, as after `--check-env $TOKEN`."""
    subject = f"--check-env number {position}"
    if not argument:
        return f"{subject} is empty. Pass a variable's name, without $"
    if source_names := [name for name, value in environ.items() if value == argument]:
        return f"{subject} is the value of {' and '.join(source_names)}. Pass the variable's name, without $"
    if _CONVENTIONAL_NAME.fullmatch(argument):
        message = f"--check-env: {argument} is not set"
    else:
        message = f"{subject} names a variable that is not set (the argument is not shown, as it may be a secret)"
    if suggestions := get_close_matches(argument.upper(), list(environ), 1, 0.85):
        return f"{message}. Did you mean {suggestions[0]}?"
    return f"{message}. Export the variable first"


class CheckAccess(Struct, frozen=True):
    """A sandbox's policy. `grants.paths` override `private_paths`, which override the other paths."""

    grants: CheckGrants
    readable_paths: list[Path]
    cache_paths: list[Path]
    private_paths: list[Path]  # resolved


def find_check_access(command: str, root: Path, grants: CheckGrants, private_paths: Sequence[Path]) -> CheckAccess:
    """Derive the policy from the user's own tree, so that no edit by a trial can widen it."""
    dependencies = [*_find_command_paths(command, root), *_find_dependencies(root), *_find_git_directory(root)]
    readable = toolchains.find_toolchain_paths(os.environ)
    readable += toolchains.drop_shared_directories(dependencies, os.environ)
    private = list(private_paths)
    for path in readable:
        private += toolchains.find_credential_files(path)
    # A credential file in the working tree is part of the project, which the trial reads too.
    resolved = {Path(os.path.realpath(path)) for path in private}
    resolved = {path for path in resolved if not path.is_relative_to(root) and not root.is_relative_to(path)}
    return CheckAccess(grants, readable, toolchains.find_cache_paths(os.environ), sorted(resolved))


def _find_command_paths(command: str, root: Path) -> Iterator[Path]:
    """Yield the sibling directories and the programs that `command` names."""
    yield from _find_siblings(command, root)
    for token in re.split(r"""[\s;&|()'"]+""", command):
        path = Path(token)
        if path.parts[:1] in (("~",), ("$HOME",)):
            path = Path.home().joinpath(*path.parts[1:])
        if path.is_absolute() and path.is_file() and os.access(path, os.X_OK):
            yield from toolchains.find_program_paths(path)
            prefix = toolchains.get_installation_prefix(path.parent)
            if prefix != path.parent:  # a venv, whose interpreter is a symlink to another installation
                yield prefix


def _find_dependencies(root: Path) -> Iterator[Path]:
    """Yield the paths that the tree refers to: symlink targets, editable installs and `../name` directories."""
    for directory, _, file_names in root.walk():
        parts = directory.relative_to(root).parts
        is_source = {".git", "node_modules", "site-packages", "__pycache__", "target"}.isdisjoint(parts)
        for name in file_names:  # includes symlinks to directories
            path = directory / name
            if path.is_symlink():
                if not Path(os.path.realpath(path)).is_relative_to(root):
                    yield from toolchains.find_program_paths(path)
            elif _EDITABLE_INSTALL_FILE.fullmatch(name):
                for match in _ABSOLUTE_PATH.finditer(_read_small_file(path)):
                    yield Path(match[1] or match[2])
            elif is_source and path.suffix != ".md":
                yield from _find_siblings(_read_small_file(path), root)


def _find_siblings(text: str, root: Path) -> list[Path]:
    siblings = {root.parent / name for name in _SIBLING_REFERENCE.findall(text)}
    return sorted(filter(Path.is_dir, siblings))


def _read_small_file(path: Path) -> str:
    with suppress(TwodialsError):
        return (read_file(path, _MAX_SCANNED_BYTES) or b"").decode(errors="replace")
    return ""


def _find_git_directory(root: Path) -> list[Path]:
    """Return the .git directory that a worktree or a submodule keeps outside `root`."""
    with suppress(OSError, ValueError):
        git_directory = (root / (root / ".git").read_text().removeprefix("gitdir:").strip()).resolve()
        if git_directory.parent.name == "worktrees":
            return [git_directory.parents[1]]
        return [git_directory]
    return []
