"""Asks OpenCode for its models and its merged config, without a session, a server or a plugin."""

import asyncio
import json
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...catalog.errors import TwodialsError
from ...catalog.explanation import Explanation
from ...catalog.lookup import could_be_id
from ...catalog.models import Listing
from ..contract import Workdir
from ..process.scratch import ScratchFolder
from ..process.stdio import printed_by
from ..providers import provider_listing, start_explanation
from ..system import wrapper_of
from . import files, launch
from .defaults import StartSettings, with_project_dials
from .files import TITLE
from .models import OpenCodeModel
from .modes import agents_in, modes_in
from .project_copy import stand_in_for

_NO_MODELS = "OpenCode has no provider to use. Run `opencode auth login`, or set a provider's API key"
_UNREAD = "this folder's own OpenCode settings are read only once you trust it"
# OpenCode starts each command by installing a package into its config folders, under a lock in its state folder.
QUIET = {"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
_printed: dict[str, str] = {}  # the last list, by the config's providers


async def list_models(workdir: Workdir, also: Sequence[str]) -> Listing:
    printed, config = await _ask(workdir)
    return await asyncio.to_thread(_listing, workdir, printed, StartSettings(config), also)


async def _ask(workdir: Workdir, may_reuse: bool = False) -> tuple[str, dict[str, Any]]:
    """Returns the models as they were printed, and the config. The models take twice as long to ask for."""
    await launch.require_release()
    with closing(ScratchFolder("twodials-list-")) as scratch:
        env = QUIET | {"OPENCODE_DB": ":memory:", "XDG_STATE_HOME": str(scratch.path)}
        folder = scratch.path
        if workdir.trusted and files.has_project_config(workdir.folder):
            folder = await asyncio.to_thread(stand_in_for, workdir.folder, scratch.path)
        else:
            env["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"

        async def ask(*command: str) -> str:
            return await printed_by(TITLE, ["opencode", *command, "--pure"], folder, env)

        asking = None if may_reuse and _printed else asyncio.create_task(ask("models", "--verbose"))
        try:
            config = next(iter(_objects_in(await ask("debug", "config"))), {})
            key = json.dumps({name: value for name, value in config.items() if "provider" in name})
            printed = await asking if asking else _printed.get(key) or await ask("models", "--verbose")
        finally:
            if asking:
                asking.cancel()
                await asyncio.gather(asking, return_exceptions=True)
        _printed.clear()
        _printed[key] = printed
        if wrapper_of("opencode") and (data := re.search(r"^data +(.+)", await ask("debug", "paths"), re.M)):
            files.DATA_HOME.report(Path(data[1]).parent)
    return printed, config


def _objects_in(printed: str) -> list[dict[str, object]]:
    """Each is indented, between a `{` and a `}` on lines of their own."""
    try:
        return [json.loads(found) for found in re.findall(r"^\{$.*?^\}$", printed, re.S | re.M)]
    except ValueError:
        raise TwodialsError(f"{TITLE} answered in a form that twodials does not know") from None


def _listing(workdir: Workdir, printed: str, settings: StartSettings, also: Sequence[str]) -> Listing:
    described = sorted(
        (OpenCodeModel.read(each, TITLE) for each in _objects_in(printed)), key=lambda each: len(each.id)
    )
    options, agents = settings.agent.get("options") or {}, agents_in(settings.config, settings.agent_name)
    others = {name: own for name, agent in agents.items() if (own := agent.get("options") or {}) != options}
    models = [
        each.with_agent_levels(each.as_model(options, settings.variant_for(each.full_id)), others)
        for each in sorted(described, key=lambda each: each.release_date, reverse=True)
        if each.capabilities.get("toolcall") and could_be_id(each.full_id)
    ]
    return replace(
        provider_listing("opencode", TITLE, models, settings.preferred_ids, also),
        config_folder=str(files.data_folder()),
        problem="" if models else _NO_MODELS,
        doubts=(_UNREAD,) if not workdir.trusted and files.has_project_config(workdir.folder) else (),
        modes=modes_in(settings.config, settings.agent_name),
    )


async def plain_start(workdir: Workdir, model_id: str | None) -> Explanation:
    printed, config = await _ask(workdir, may_reuse=True)
    settings = StartSettings(config if workdir.trusted else with_project_dials(config, workdir.folder))
    listing = await asyncio.to_thread(_listing, workdir, printed, settings, ())
    model = listing.find(model_id or listing.default_model)
    sources = settings.sources(workdir.folder, model.id if model else "")
    explanation = start_explanation(listing, model, *sources)
    if not model_id and listing.default_model not in settings.preferred_ids:
        explanation.doubts.append(f"no setting names a model, so {TITLE} picks one by rules of its own")
    return explanation
