"""The allowlist of variables and paths that build tools need. Model-written commands get these and no credentials."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from .system import main_checkout

# Each names installed programs or libraries, as one path or a colon-separated list.
_INSTALLATION_VARIABLES = (
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONHOME", "PYTHONPATH", "PYENV_ROOT", "UV_PROJECT_ENVIRONMENT"),
    *("UV_PYTHON_INSTALL_DIR", "UV_TOOL_DIR", "PIPX_HOME", "WORKON_HOME", "NODE_PATH", "NVM_DIR", "VOLTA_HOME"),
    *("PNPM_HOME", "COREPACK_HOME", "PLAYWRIGHT_BROWSERS_PATH", "RUSTUP_HOME", "GOROOT", "GOMODCACHE", "JAVA_HOME"),
    *("CLASSPATH", "MAVEN_HOME", "ANDROID_HOME", "DOTNET_ROOT", "GEM_HOME", "GEM_PATH", "RBENV_ROOT", "PERL5LIB"),
    *("ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "PKG_CONFIG_PATH"),
    *("CMAKE_PREFIX_PATH", "SDKROOT", "DEVELOPER_DIR", "LOCALE_ARCHIVE", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"),
)
_SETTING_VARIABLES = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TERM", "TZ", "CI", "NO_COLOR", "LANG", "LANGUAGE"),
    *("LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME"),
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CARGO_HOME", "GOPATH", "GRADLE_USER_HOME"),
    *("CC", "CXX", "AR", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "RUSTFLAGS", "RUSTUP_TOOLCHAIN", "GOFLAGS"),
    *("GOTOOLCHAIN", "CGO_ENABLED", "NODE_ENV", "NODE_OPTIONS", "PYENV_VERSION", "RBENV_VERSION", "UV_PYTHON"),
    *("CONDA_DEFAULT_ENV", "PYTHONHASHSEED", "PYTHONUTF8", "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"),
)
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_CREDENTIAL = re.compile(
    r"://[^/\s]*@|://\S*\?|(token|secret|passw(or)?d|credential|auth|key)\w*[\"']?\s*=|^\[env\]",
    re.IGNORECASE | re.MULTILINE,
)
_CREDENTIAL_FILE_NAME = re.compile(
    r"\.env(rc|\..+)?|\.?(netrc|npmrc|pypirc|condarc|git-credentials)|pip\.conf|\.?credentials(\.\w+)?|auth\.(json|toml)"
)
_PRIVATE_PATH_VARIABLE = re.compile(
    r"XDG_(CONFIG_HOME|DATA_HOME|RUNTIME_DIR)|TWODIALS_HOME|KUBECONFIG|GNUPGHOME"
    r"|\w+_(CONFIG_DIR|AGENT_DIR|CREDENTIALS|CREDENTIALS_FILE|TOKEN_FILE)"
)

# Each key is a variable that relocates a directory, and its default path in the home directory.
_INSTALLED_PATHS = {
    ("HOME", ""): (
        *(".pyenv", ".virtualenvs", ".conda/envs", ".local/bin", ".local/lib", ".local/include", ".local/pipx"),
        *(".nvm", ".volta", ".fnm", ".bun/bin", ".deno/bin", ".node_modules", ".rustup", ".asdf", ".tool-versions"),
        *(".sdkman/candidates", ".jdks", ".m2/repository", ".m2/wrapper", ".ivy2/cache", ".nuget/packages"),
        *(".rbenv", ".rvm", ".rubies", ".gem/ruby", ".ghcup", ".cabal/packages", ".cabal/store", ".opam", ".elan"),
        *(".mix/archives", ".hex/packages", ".julia/packages", ".julia/artifacts", ".pub-cache/hosted", "sdk"),
        *(".nix-profile", "Library/Python", "Library/Java", "Library/pnpm", "Library/Caches/ms-playwright"),
        *("Library/Caches/pypoetry/virtualenvs", ".python-version", ".nvmrc"),
    ),
    ("XDG_DATA_HOME", ".local/share"): (
        *("uv/python", "uv/tools", "pipx", "virtualenvs", "hatch", "pdm", "pypoetry", "mise", "fnm", "pnpm"),
        *("gem/ruby", "mamba/envs"),
    ),
    ("XDG_CACHE_HOME", ".cache"): ("pypoetry/virtualenvs", "ms-playwright", "huggingface/hub", "node/corepack"),
    ("CARGO_HOME", ".cargo"): ("bin", "env", "registry", "git"),
    ("GOPATH", "go"): ("bin", "pkg"),
}
_CACHE_PATHS = {
    ("HOME", ""): (".npm/_cacache", ".npm/_npx", ".ccache", ".yarn/berry/cache", ".bun/install/cache"),
    ("XDG_CACHE_HOME", ".cache"): ("uv", "pip", "go-build", "ccache", "yarn", "deno", "pre-commit", "coursier", "zig"),
    ("GRADLE_USER_HOME", ".gradle"): ("caches", "wrapper", "jdks"),
}
_CONFIG_FILES = {
    ("CARGO_HOME", ".cargo"): ("config.toml",),
    ("XDG_CONFIG_HOME", ".config"): ("go/env", "mise/config.toml"),
}


def get_toolchain_variables(environ: Mapping[str, str], include_proxies: bool = False) -> dict[str, str]:
    """Return the allowlisted variables of `environ`, except those whose value contains a credential."""
    names = (*_SETTING_VARIABLES, *_INSTALLATION_VARIABLES)
    variables = {name: value for name, value in environ.items() if name in names and not _CREDENTIAL.search(value)}
    if include_proxies:
        for name, value in environ.items():
            # A proxy's scheme is optional, so `user:password@host` has no `://`.
            if name.upper() in _PROXY_VARIABLES and "@" not in value and not _CREDENTIAL.search(value):
                variables[name] = value
    return variables


def find_toolchain_paths(environ: Mapping[str, str]) -> list[Path]:
    """Return the installed toolchains: those at well-known paths, on PATH, or named by a variable of `environ`."""
    paths = _expand_table(_INSTALLED_PATHS, environ)
    for path in _expand_table(_CONFIG_FILES, environ):
        with suppress(OSError):
            if not _CREDENTIAL.search(path.read_text(errors="replace")):
                paths.append(path)
    for name in _INSTALLATION_VARIABLES:
        paths += _split_paths(environ.get(name, ""))
    for directory in _split_paths(environ.get("PATH", "")):
        paths += [directory, get_installation_prefix(directory)]
        for program in list_directory(directory):
            if program.is_symlink():
                paths += find_program_paths(program)
    return drop_shared_directories(paths, environ)


def find_cache_paths(environ: Mapping[str, str]) -> list[Path]:
    """Return the package and compiler caches. Their tools fail on a read-only cache, but accept an empty one."""
    return _expand_table(_CACHE_PATHS, environ)


def find_program_paths(program: Path) -> list[Path]:
    """Return `program` and the installation that its symlink target belongs to."""
    target = Path(os.path.realpath(program))
    if "node_modules" in target.parts:
        return [program, Path(*target.parts[: target.parts.index("node_modules") + 1])]
    prefix = get_installation_prefix(target.parent)
    if prefix == target.parent:
        return [program]
    return [program, prefix]


def get_installation_prefix(directory: Path) -> Path:
    """Return the parent of a `bin` directory if it has libraries too, else `directory`.

    A parent with no libraries, such as ~/.docker or ~/.cargo, is where a program stores its login.
    """
    has_libraries = any((directory.parent / name).is_dir() for name in ("lib", "libexec", "share", "packages"))
    if directory.name in ("bin", "sbin", "shims") and has_libraries:
        return directory.parent
    return directory


def drop_shared_directories(paths: Iterable[Path], environ: Mapping[str, str]) -> list[Path]:
    """Return the existing `paths`, except those that are or contain a directory in which any program stores data."""
    home = _get_home(environ)
    shared = [home / name for name in (".config", ".cache", ".local/share", ".local/state", "Library")]
    shared += map(Path, ("/tmp", "/var/tmp", "/run/user", "/proc"))
    for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "TMPDIR"):
        shared += _split_paths(environ.get(name, ""))
    excluded = {os.path.realpath(ancestor) for path in shared for ancestor in (path, *path.parents)}
    return [path for path in dict.fromkeys(paths) if path.exists() and os.path.realpath(path) not in excluded]


def find_credential_files(directory: Path) -> list[Path]:
    """Return the files directly in `directory` whose names are conventional for credentials."""
    paths = list_directory(directory)
    return [path for path in paths if _CREDENTIAL_FILE_NAME.fullmatch(path.name) and path.is_file()]


def find_private_paths(
    environ: Mapping[str, str], root: Path, login_directory: Path, allowed: Collection[Path]
) -> list[Path]:
    """Return a denylist, for a harness that takes no allowlist.

    It has the home directory's files and hidden directories, the entries of `login_directory`, and the configuration
    paths that `environ` names. It omits toolchains, the working tree at `root` and the `allowed` paths.
    """
    home = _get_home(environ)
    project_paths = [root, main_checkout(root) or root]
    if any(map(home.resolve().is_relative_to, project_paths)):
        project_paths = [path for path in list_directory(root) if not path.name.startswith(".")]
    retained = {*project_paths, *allowed, *find_toolchain_paths(environ), *find_cache_paths(environ)}
    retained = {Path(os.path.realpath(path)) for path in retained}
    ancestors = {ancestor for path in retained for ancestor in path.parents}
    pending = list_directory(login_directory)
    for path in list_directory(home):
        if path.name.startswith(".") or path.name in ("Library", "snap") or not path.is_dir():
            pending.append(path)
    for name in filter(_PRIVATE_PATH_VARIABLE.fullmatch, environ):
        pending += _split_paths(environ[name])
    private: set[Path] = set()
    visited: set[Path] = set()
    while pending:
        path = Path(os.path.realpath(pending.pop()))
        if path in visited or not retained.isdisjoint((path, *path.parents)):
            continue
        visited.add(path)
        if path not in ancestors and (path.is_file() or path.is_dir()):
            private.add(path)
        elif not home.resolve().is_relative_to(path):
            pending += list_directory(path)
    return drop_nested_paths(private)


def drop_nested_paths(paths: Iterable[Path]) -> list[Path]:
    unique = set(paths)
    return sorted(path for path in unique if unique.isdisjoint(path.parents))


def list_directory(directory: Path) -> list[Path]:
    """Return the entries of `directory`, or none if it is missing or unreadable."""
    with suppress(OSError):
        return sorted(directory.iterdir())
    return []


def _expand_table(table: Mapping[tuple[str, str], Collection[str]], environ: Mapping[str, str]) -> list[Path]:
    paths: list[Path] = []
    for (variable, default), names in table.items():
        for base in _split_paths(environ.get(variable, "")) or [_get_home(environ) / default]:
            paths += [base / name for name in names if (base / name).exists()]
    return paths


def _split_paths(value: str) -> list[Path]:
    return [Path(path) for path in value.split(os.pathsep) if path.startswith("/")]


def _get_home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or Path.home())
