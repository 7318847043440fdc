"""Asks Claude Code about a folder's settings without running any of that folder's code.

Even a bare `claude -p` runs a project's hooks, servers and helper commands. So it is started in a scratch folder
that holds only the project's model and effort settings, file by file. The layering then is Claude Code's own.
"""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from ...catalog.errors import TwodialsError
from ..process.scratch import ScratchFolder
from ..system import main_checkout, wrapper_of
from . import files
from .control import STDIO, ControlClient
from .flags import Flags
from .unmodelled import MODELLED_KEYS, MODELLED_VARIABLES

if TYPE_CHECKING:
    from .settings_reply import SettingsError, SettingsReply

Table = dict[str, Any]

_QUIET = ["--safe-mode", "--strict-mcp-config", "--no-session-persistence"]
_FLAG = Path("--settings")  # its value counts as one more file
_CLEANUP = "cleanupPeriodDays"
_PLANT = {_CLEANUP: "never valid"}  # a value that voids its file


def model_settings(settings: Table) -> Table:
    """Returns only the settings that affect the model and the effort. None of them names a command or an address."""
    kept = {key: value for key, value in settings.items() if key in MODELLED_KEYS}
    # A bad value voids the file. A good one would let the project delete the user's old conversations.
    if _CLEANUP in settings and not (type(settings[_CLEANUP]) is int and settings[_CLEANUP] > 0):
        kept[_CLEANUP] = 0
    if isinstance(env := settings.get("env", {}), dict):
        kept["env"] = {name: value for name, value in env.items() if _affects_models(name, value)}
    else:
        kept["env"] = None  # like any value that is no table, it voids the file
    if isinstance(permissions := settings.get("permissions"), dict) and "defaultMode" in permissions:
        mode = permissions["defaultMode"]
        kept["permissions"] = {"defaultMode": "default" if mode == "bypassPermissions" else mode}
    return kept


def _affects_models(name: str, value: object) -> bool:
    if name == "AWS_REGION":  # it decides Bedrock's ids, and is also part of a host name
        return bool(re.fullmatch(r"[a-z\d-]+", str(value)))
    return bool(MODELLED_VARIABLES.fullmatch(name))


def _other_settings(settings: Table) -> Table:
    """Returns the settings that could void the file and that a probe does not get. No hook voids it."""
    skipped = {*MODELLED_KEYS, _CLEANUP, "env", "hooks", "$schema"}
    return {key: value for key, value in settings.items() if key not in skipped}


def _merged(lower: Table, higher: Table) -> Table:
    merged = lower | higher
    for key in lower.keys() & higher.keys():
        if isinstance(lower[key], dict) and isinstance(higher[key], dict):
            merged[key] = _merged(lower[key], higher[key])
        elif key == "availableModels" and isinstance(lower[key], list) and isinstance(higher[key], list):
            merged[key] = lower[key] + higher[key]
    return merged


class Probe(ControlClient):
    """A Claude Code process that runs on copies of the settings files, and reports errors under the original paths."""

    def __init__(self) -> None:
        super().__init__()
        self.originals: dict[str, Path] = {}  # by the path of their copies
        self.voiding_errors: list[SettingsError] = []
        self.merged_sources: list[str] = []  # those that it got within --settings, and so does not report
        self.doubts: list[str] = []

    async def settings(self) -> SettingsReply:
        settings = await super().settings()
        from .settings_reply import SettingsSource

        for error in settings.errors:
            error.file = str(self.originals.get(error.file, error.file))
        settings.errors += self.voiding_errors
        settings.sources += [SettingsSource.model_construct(source=name) for name in self.merged_sources]
        return settings


@asynccontextmanager
async def _started(folder: Path, args: Sequence[str]) -> AsyncGenerator[Probe]:
    probe = Probe()
    try:
        await probe.start(["claude", *STDIO, *_QUIET, *args], folder)
        yield probe
    finally:
        await probe.close()


def _options(flags: Flags) -> list[str]:
    options = {"model": flags.model, "effort": flags.effort, "setting-sources": flags.setting_sources}
    return [f"--{name}={value}" for name, value in options.items() if value is not None]


@asynccontextmanager
async def _probe_on_copies(folder: Path, contents: dict[Path, Table], flags: Flags) -> AsyncGenerator[Probe]:
    with closing(ScratchFolder("twodials-probe-")) as scratch:
        root, args, originals = scratch.path, _options(flags), {}
        inner = root if main_checkout(folder) in (None, folder) else root / "inner"
        inner.mkdir(exist_ok=True)
        (root / ".git").mkdir()
        for path, settings in contents.items():
            copy = (inner if path.parent.parent == folder else root) / ".claude" / path.name
            if path == _FLAG:
                args.append(f"--settings={copy}")
            copy.parent.mkdir(exist_ok=True)
            copy.write_text(json.dumps(model_settings(settings)))
            originals[str(copy)] = path
        async with _started(inner, args) as probe:
            probe.originals = originals
            yield probe


@asynccontextmanager
async def _probe_in_place(folder: Path, contents: dict[Path, Table], flags: Flags) -> AsyncGenerator[Probe]:
    """For a wrapper that chooses by the current folder. Claude Code is told to read none of the project's files."""
    sources = {path: "local" if "local" in path.name else "project" for path in contents if path != _FLAG}
    sources = {path: source for path, source in sources.items() if flags.reads(source)}
    merged = reduce(_merged, (model_settings(contents[path]) for path in reversed(sources)), {})
    merged.pop("fastMode", None)  # in --settings it would count as asked for
    merged = _merged(merged, model_settings(contents.get(_FLAG, {})))
    with closing(ScratchFolder("twodials-probe-")) as scratch:
        (copy := scratch.path / "settings.json").write_text(json.dumps(merged))
        options = _options(replace(flags, setting_sources="user" if flags.reads("user") else ""))
        async with _started(folder, [*options, f"--settings={copy}"]) as probe:
            probe.merged_sources = [f"{source}Settings" for source in sources.values()]
            if any(error.file == str(copy) for error in (await probe.settings()).errors):
                probe.doubts.append("One of the project's settings files has a bad value, and may be ignored whole")
            yield probe


async def _voiding_errors(contents: dict[Path, Table]) -> list[SettingsError] | None:
    """Finds the values that void their whole file. Returns None if Claude Code, which alone knows them, cannot tell.

    It is shown each file with one more bad value planted in it, so that it lists the errors and uses nothing.
    """
    others = {path: other for path, settings in contents.items() if (other := _other_settings(settings))}
    if not others:
        return []
    found: list[SettingsError] = []
    with suppress(TwodialsError), closing(ScratchFolder("twodials-probe-")) as scratch:
        (scratch.path / ".git").mkdir()
        (copy := files.project_file(scratch.path)).parent.mkdir()
        copy.write_text(json.dumps({"model": "sonnet"} | _PLANT))
        async with _started(scratch.path, ["--bare", "--setting-sources=project"]) as probe:
            if not _is_void(await probe.settings()):  # proved before anything of the project's is written
                return None
            for path, other in others.items():
                copy.write_text(json.dumps(other | _PLANT))
                probe.originals[str(copy)] = path
                if not _is_void(settings := await probe.settings()):
                    return None
                found += [error for error in settings.errors if error.file == str(path) and error.path != _CLEANUP]
        return found
    return None


def _is_void(settings: SettingsReply) -> bool:
    is_loaded = any(source.source == "projectSettings" for source in settings.sources)
    return not is_loaded and any(error.path == _CLEANUP for error in settings.errors)


@asynccontextmanager
async def probing(folder: Path, flags: Flags | None = None) -> AsyncGenerator[Probe]:
    flags = flags or Flags()
    contents = {path: settings for path in files.folder_files(folder) if (settings := files.read_settings(path))}
    if flags.settings:
        contents[_FLAG] = flags.settings
    wrapper = wrapper_of("claude")
    start = _probe_in_place if wrapper and wrapper.branches and not wrapper.is_opaque else _probe_on_copies
    check = asyncio.create_task(_voiding_errors(contents))
    try:
        async with start(folder, contents, flags) as probe:
            if (errors := await check) is None:
                probe.doubts.append("Claude Code did not say whether a bad value voids one of the project's files")
            if not errors:
                yield probe
                return
    finally:
        check.cancel()
    valid = {path: settings for path, settings in contents.items() if all(error.file != str(path) for error in errors)}
    async with start(folder, valid, flags) as probe:
        probe.voiding_errors = errors
        yield probe
