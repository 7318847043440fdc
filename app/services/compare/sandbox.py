"""The operating system's sandbox, in which a check sees a copy of the working tree, toolchains and no credentials."""

import os
import re
import stat
import subprocess
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import gettempdir, mkdtemp

import psutil

from ....catalog.errors import TwodialsError
from ....catalog.text import one_line
from ....harnesses.system import find_program
from ....harnesses.toolchains import drop_nested_paths, find_credential_files
from .access import CheckAccess

SCRATCH_PREFIX = "twodials-trial-"
_SHELL = "/bin/sh"
_NO_SANDBOX_HINT = (
    "With --no-sandbox the check runs the model's code with your network and credential files, "
    "and may judge or change your own files"
)
_ISOLATION = ["--dev", "/dev", "--proc", "/proc", "--unshare-pid", "--unshare-ipc", "--die-with-parent"]
_ISOLATION += ["--cap-drop", "ALL"]
_PROBE_OPTIONS = ["--ro-bind", "/", "/", *_ISOLATION]
_SYSTEM_PATHS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/etc/resolv.conf", "/opt", "/sys"),
    *("/nix/store", "/gnu/store", "/run/current-system", "/snap", "/home/linuxbrew/.linuxbrew"),
    *("/var/lib/alternatives", "/var/lib/ca-certificates", "/var/lib/gems", "/var/cache/fontconfig"),
)
_MAX_SYMLINK_DEPTH = 40
# The user's own file can contain tokens, but a test that commits needs an identity.
_GIT_CONFIG = "[user]\nname = twodials check\nemail = check@twodials.invalid\n"
_MACOS_TEMPORARY_DIRECTORIES = ("/private/tmp", "/private/var/tmp", "/private/var/folders")
_MACOS_USER_DIRECTORIES = ("/Users", "/Volumes", "/Library/Keychains", "/private/var/root")
_MACOS_CACHE_VARIABLES = ("TMPDIR", "XDG_CACHE_HOME", "npm_config_cache", "GOCACHE", "CCACHE_DIR")
# The keychain, the pasteboard and Launch Services, which opens URLs outside the sandbox, are not listed.
_MACOS_SERVICES = (
    *("bsd.dirhelper", "logd", "system.logger", "system.notification_center", "FSEvents", "fonts"),
    *("system.opendirectoryd.libinfo", "system.opendirectoryd.membership", "cfprefsd.daemon"),
)
_MACOS_NETWORK_SERVICES = (
    *("trustd", "trustd.agent", "ocspd", "networkd", "dnssd.service"),
    *("SystemConfiguration.configd", "SystemConfiguration.DNSConfiguration"),
)


class Sandbox:
    """The base class, used for --no-sandbox: the copy stays at its own path, and the check is not restricted."""

    mounts_copy = False  # whether the check sees the copy at the project's own path

    def check_prefix(self, root: Path, copy: Path) -> list[str]:
        """Returns the command prefix that sandboxes a check. The copy's parent folder belongs to that run."""
        return []

    def harness_prefix(self, root: Path, copy: Path, folder: Path) -> list[str]:
        """Returns the command prefix that mounts the copy at `root` for a harness. Empty if that is impossible."""
        return []


class Seatbelt(Sandbox):
    """macOS cannot mount the copy over the project, so it hides the project instead."""

    def __init__(self, access: CheckAccess) -> None:
        self._access = access

    def check_prefix(self, root: Path, copy: Path) -> list[str]:
        run_directory = copy.parent
        parameters: dict[Path, str] = {}

        def build_filters(*paths: Path | str) -> str:
            """Paths are passed as parameters, so that none is parsed as part of the profile."""
            names = [parameters.setdefault(Path(os.path.realpath(path)), f"PATH_{len(parameters)}") for path in paths]
            return " ".join(f'(subpath (param "{name}"))' for name in names)

        access = self._access
        # Homebrew alone adds hundreds of paths that no rule denies, and a profile's size is limited.
        user_directories = _resolve_paths([Path.home(), *map(Path, _MACOS_USER_DIRECTORIES)])
        readable_paths = drop_nested_paths(
            path for path in _resolve_paths(access.readable_paths) if any(map(path.is_relative_to, user_directories))
        )
        # The last matching rule applies. Metadata stays readable, since tools stat each ancestor of a path.
        rules = [
            "(version 1)",
            "(allow default)",
            "(deny file-write*)",
            f"(allow file-write* {build_filters('/dev', *_MACOS_TEMPORARY_DIRECTORIES)})",
            f"(deny file-write* file-read-data {build_filters(*user_directories)})",
            f"(allow file-read-data {build_filters(run_directory, *readable_paths)})",
            f"(deny file-write* file-read-data {build_filters(root, *access.private_paths)})",
            f'(deny file-write* file-read-data (regex #"/{SCRATCH_PREFIX}") (regex #"^/dev/ttys"))',
            f"(allow file-read-data {build_filters(run_directory, *access.grants.paths)})",
            f"(allow file-write* {build_filters(run_directory)})",
            "(deny process-info* signal appleevent-send lsopen job-creation mach-lookup network*)",
            "(allow process-info* signal (target same-sandbox))",
            '(deny sysctl-read (sysctl-name-prefix "kern.procargs"))',
            f"(allow network* {build_filters(run_directory)})",
            *self._build_network_rules(),
        ]
        definitions = [arg for path, name in parameters.items() for arg in ("-D", f"{name}={path}")]
        variables = [f"{name}={run_directory}" for name in _MACOS_CACHE_VARIABLES]
        variables.append(f"HOME={self._create_home(run_directory)}")
        return ["/usr/bin/sandbox-exec", "-p", "\n".join(rules), *definitions, "/usr/bin/env", *variables]

    def _build_network_rules(self) -> list[str]:
        services = list(_MACOS_SERVICES)
        if self._access.grants.network:
            services += _MACOS_NETWORK_SERVICES
            rules = [
                '(allow network-bind network-inbound (local ip "*:*"))',
                '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
            ]
        else:
            # macOS has no network namespace, so the ports of the host's servers are denied individually.
            rules = [
                '(allow network-bind network-inbound (local ip "localhost:*"))',
                '(allow network-outbound (remote ip "localhost:*"))',
                *(f'(deny network-outbound (remote ip "localhost:{port}"))' for port in list_listening_ports()),
            ]
        return [*rules, *(f'(allow mach-lookup (global-name "com.apple.{name}"))' for name in services)]

    def _create_home(self, run_directory: Path) -> Path:
        """Create a HOME with symlinks to the readable paths. Tools fail on a denied file, but not on a missing one."""
        home = _create_git_config(run_directory).parent
        paths = (*self._access.readable_paths, *self._access.grants.paths)
        for path in drop_nested_paths(path for path in paths if Path.home() in path.parents):
            link = home / path.relative_to(Path.home())
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(path)
        return home


def list_listening_ports() -> list[int]:
    """Return the TCP ports that have a listener on macOS, where `psutil.net_connections` requires root."""
    output = subprocess.run(["/usr/sbin/netstat", "-an", "-p", "tcp"], capture_output=True, text=True).stdout
    return sorted(set(map(int, re.findall(r"\.(\d+) +\S+ +LISTEN", output))))


class Bubblewrap(Sandbox):
    """Starts from an empty root file system, so a file or socket is absent unless `access` lists it."""

    mounts_copy = True

    def __init__(self, program: str, root: Path, access: CheckAccess) -> None:
        """Probes what this bubblewrap and kernel support. Raises TwodialsError if no sandbox can be made."""
        self._program = program
        self._access = access
        self._network_options = [] if access.grants.network else ["--unshare-net"]
        if failure := self._probe([*_PROBE_OPTIONS, *self._network_options]):
            raise TwodialsError(f"{program}: {failure}")
        # Codex starts a sandbox of its own inside, which some systems forbid.
        self._can_nest = not self._probe(["--dev-bind", "/", "/", program, "--unshare-user", *_PROBE_OPTIONS])
        self._mount_points = [Path(partition.mountpoint) for partition in psutil.disk_partitions(all=True)]
        self.supports_overlay = self._can_overlay(root)
        self._mounts: dict[Path, list[str]] = {}
        self._empty_directories: set[Path] = set()
        self._plan_mounts(root)

    def _plan_mounts(self, root: Path) -> None:
        access = self._access
        system_paths = [path for path in map(Path, _SYSTEM_PATHS) if path.exists()]
        for path in drop_nested_paths(_resolve_paths(system_paths)):
            self._mounts[path] = ["--ro-bind", str(path), str(path)]
        writable_paths = [Path.home(), *map(Path, (gettempdir(), "/tmp", "/var/tmp"))]
        for path in _resolve_paths(writable_paths):
            self._hide_path(path)
        cache_paths = [path for path in access.cache_paths if self._can_overlay(path.resolve())]
        readable_paths = [*access.readable_paths, *cache_paths]
        for path in _resolve_paths(readable_paths):
            if not any(map(path.is_relative_to, (root, *access.private_paths))):
                self._expose_path(path)
        for path in sorted((*access.private_paths, *_find_system_secrets())):
            if self._is_exposed(path) and path.exists():
                self._hide_path(path)
        for path in _resolve_paths(access.grants.paths):
            if not path.is_relative_to(root):
                self._expose_path(path)
        for path in (*system_paths, *writable_paths, *readable_paths, *access.grants.paths):
            for link in _trace_symlinks(path):
                if not self._is_exposed(link) and not link.is_relative_to(root):
                    self._mounts[link] = ["--symlink", str(link.readlink()), str(link)]

    def _is_exposed(self, path: Path) -> bool:
        """Return True if the nearest planned mount at or above `path` has the host's content."""
        mount_point = next((parent for parent in (path, *path.parents) if parent in self._mounts), None)
        return mount_point is not None and mount_point not in self._empty_directories

    def _expose_path(self, path: Path) -> None:
        if self._is_exposed(path):
            return
        self._empty_directories.discard(path)
        if self._can_overlay(path):
            self._mounts[path] = _build_overlay_options(path)
        else:
            self._mounts[path] = ["--ro-bind-try", str(path), str(path)]

    def _hide_path(self, path: Path) -> None:
        self._empty_directories.add(path)
        self._mounts[path] = _build_mask_options(path)

    def _can_overlay(self, path: Path) -> bool:
        """An overlay accepts writes and discards them afterwards. It would hide what is mounted below it."""
        if not path.is_dir() or any(path in mount_point.parents for mount_point in self._mount_points):
            return False
        # A write fails if the directory's group is not the user's primary one, so the probe creates a file.
        options = [*_PROBE_OPTIONS, *_build_overlay_options(path), "--chdir", str(path)]
        return not self._probe(options, ": > .twodials-probe")

    def _probe(self, options: Sequence[str], script: str = ":") -> str:
        """Runs the script in a sandbox with these options. Returns the error, or an empty string."""
        try:
            done = subprocess.run([self._program, *options, _SHELL, "-c", script], input=b"", capture_output=True)
        except OSError as error:
            return str(error.strerror)
        if done.returncode == 0:
            return ""
        return one_line(done.stderr.decode(errors="replace"), 200) or "it failed"

    def check_prefix(self, root: Path, copy: Path) -> list[str]:
        mounts = dict(self._mounts)
        # A read-only mount does not prevent connect(), and a service such as Docker acts outside the sandbox.
        for path in _find_bound_sockets():
            if self._is_exposed(path) and not path.is_relative_to(root):
                mounts[path] = _build_mask_options(path)
        git_config = Path.home().resolve() / ".gitconfig"
        if not self._is_exposed(git_config):
            mounts.setdefault(git_config, ["--bind", str(_create_git_config(copy.parent)), str(git_config)])
        options = [option for path in sorted(mounts) for option in mounts[path]]
        argv = [self._program, *options, *_ISOLATION, *self._network_options, "--bind", str(copy), str(root)]
        if self._access.grants.network:
            return [sys.executable, "-I", "-S", str(Path(__file__).with_name("landlock.py")), *argv]
        return argv

    def harness_prefix(self, root: Path, copy: Path, folder: Path) -> list[str]:
        """Everything outside `root` stays writable, since a harness must be able to save a refreshed login."""
        mount = ["--dev-bind", "/", "/", "--bind", str(copy), str(root), "--chdir", str(folder)]
        return [self._program, *mount] if self._can_nest else []


def _build_overlay_options(directory: Path) -> list[str]:
    return ["--overlay-src", str(directory), "--tmp-overlay", str(directory)]


def _build_mask_options(path: Path) -> list[str]:
    """Return the options that replace `path` with an empty directory or an empty file."""
    if path.is_dir() or not path.exists():
        return ["--tmpfs", str(path)]
    return ["--dev-bind", os.devnull, str(path)]


def _create_git_config(run_directory: Path) -> Path:
    path = Path(mkdtemp(prefix="home-", dir=run_directory), ".gitconfig")
    path.write_text(_GIT_CONFIG)
    return path


def _resolve_paths(paths: Collection[Path]) -> list[Path]:
    """Return the real paths, each after its ancestors."""
    return sorted({Path(os.path.realpath(path)) for path in paths})


def _trace_symlinks(path: Path, depth: int = 0) -> Iterator[Path]:
    """Yield each symlink that is followed to resolve `path`."""
    for component in (path, *path.parents):
        if depth < _MAX_SYMLINK_DEPTH and component.is_symlink():
            link = Path(os.path.realpath(component.parent), component.name)
            yield link
            yield from _trace_symlinks(link.parent / link.readlink(), depth + 1)


def _find_system_secrets() -> list[Path]:
    """Return the paths in /etc that set variables or credentials, or that are not world-readable."""
    paths = [Path("/etc/environment"), *find_credential_files(Path("/etc"))]
    for directory, directory_names, file_names in Path("/etc").walk():
        for name in (*directory_names, *file_names):
            with suppress(OSError):
                if not (directory / name).lstat().st_mode & stat.S_IROTH:
                    paths.append(directory / name)
    return _resolve_paths(paths)


def _find_bound_sockets() -> list[Path]:
    """Return the pathname sockets of this network namespace."""
    table = os.fsdecode(Path("/proc/net/unix").read_bytes())
    paths = _resolve_paths([Path(path) for path in re.findall(r"^(?:\S+ +){7}(/.*)$", table, re.MULTILINE)])
    return [path for path in paths if path.is_socket()]


def find_sandbox(root: Path, bundled: Sequence[Path], access: CheckAccess) -> Sandbox:
    """Returns the first sandbox (the system's, then bundled ones) that supports overlays, else the first to work."""
    if sys.platform == "darwin":
        return Seatbelt(access)
    working: list[Bubblewrap] = []
    failures: list[str] = []
    for program in filter(None, (find_program("bwrap"), *bundled)):
        try:
            working.append(Bubblewrap(str(program), root, access))
        except TwodialsError as problem:
            failures.append(str(problem))
        if working and working[-1].supports_overlay:
            return working[-1]
    if working:
        return working[0]
    advice = "Install bubblewrap, as with `apt install bubblewrap`"
    if failures:
        advice = f"{failures[0]}. bubblewrap needs user and network namespaces, which this system may have turned off"
    raise TwodialsError(f"--check needs a sandbox, so nothing was run. {advice}. {_NO_SANDBOX_HINT}")
