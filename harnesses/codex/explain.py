"""Works out what Codex would send if it were started with the given arguments."""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ...catalog.errors import TwodialsError
from ...catalog.explanation import Explanation, SettingsLayer
from ...catalog.json_text import value_at
from ..contract import Workdir
from ..process.stdio import ExitedError, RefusedError
from ..system import import_in_thread, read_file, wrapper_of
from . import files
from .command import CodexCommand
from .files import EFFORT, MODEL
from .flags import read_arguments
from .server import serving


async def explain(workdir: Workdir, args: Sequence[str], subagent: str | None) -> Explanation:
    line = read_arguments(args)
    command = CodexCommand(line, (workdir.folder / (line.last("--cd") or ".")).resolve())
    if not command.folder.is_dir():
        return Explanation.nothing_sent(f"{command.folder} is not a folder")
    wrapper = wrapper_of("codex")
    if wrapper and line.has("--profile"):  # only Codex can say where that file is
        async with serving(["codex"], workdir.folder):
            pass
    home = files.home_folder()
    if not wrapper and not home.is_dir() and home != Path.home() / ".codex":
        return Explanation.nothing_sent(f"CODEX_HOME names {home}, which does not exist. Create it, or unset it")
    with ExitStack() as cleanup:
        try:
            command.profile = _profile(line.last("--profile"))
        except TwodialsError as problem:
            return Explanation.nothing_sent(str(problem))
        program = command.program(workdir.trusted)
        env = {"CODEX_HOME": cleanup.enter_context(TemporaryDirectory())} if line.has("--ignore-user-config") else {}
        start_in = workdir.folder if wrapper and wrapper.branches else command.folder  # a wrapper does not see -C
        loading = asyncio.ensure_future(import_in_thread(".explainer", __package__))  # while Codex starts
        try:
            async with serving(program, start_in, env) as server:
                await loading
                from .explainer import explain_from
                from .listing import catalog_of

                result = await explain_from(server, command, partial(catalog_of, program, start_in, env), subagent)
        except TwodialsError as problem:
            if isinstance(problem, RefusedError) or (isinstance(problem, ExitedError) and problem.status == 1):
                return Explanation.nothing_sent(f"{problem}. Codex does not start until that is fixed")
            raise
    if env and wrapper:
        result.doubts.append(f"The script {wrapper.path} may name a config that --ignore-user-config leaves out")
    return result


def _profile(name: str | None) -> SettingsLayer | None:
    """Reads the profile that -p names. The app-server refuses -p, so we read the file ourselves."""
    if name is None:
        return None
    path = files.home_folder() / f"{name}.config.toml"
    if value_at(files.read_config(files.user_file()), ("profiles", name)) is not None:
        raise TwodialsError(
            f"{files.user_file()} has an old-style [profiles.{name}], so -p is refused. Move it to {path}"
        )
    try:
        config = files.parse_config(read_file(path) or b"")
    except ValueError as error:
        raise TwodialsError(f"{path} cannot be read ({error}), so Codex does not start") from None
    for key in (MODEL, EFFORT):
        if key in config and not (config[key] and isinstance(config[key], str)):
            raise TwodialsError(f"{path}: {key} must be text that is not empty, or Codex does not start")
    return SettingsLayer(str(path), "project", config, str(path))
