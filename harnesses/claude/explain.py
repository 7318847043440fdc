"""Works out what Claude Code would send if it were started with the given arguments."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from ...catalog.errors import TwodialsError
from ...catalog.explanation import Explanation
from ..system import import_in_thread
from . import ineffective_settings
from .flags import Flags
from .layers import managed_layers
from .probe import probing


async def explain(folder: Path, args: Sequence[str], subagent: str | None) -> Explanation:
    try:
        flags = Flags.parse(args, folder)
    except TwodialsError as problem:
        return Explanation.nothing_sent(str(problem))
    if fatal := [problem for _, problem in ineffective_settings.unreadable(managed_layers())]:
        return Explanation.nothing_sent(*fatal)
    async with probing(folder, flags) as probe:
        # The user's files are read only after this, since only Claude Code can say where they are.
        start, settings, _ = await asyncio.gather(
            probe.initialize(), probe.settings(), import_in_thread(".explainer", __package__)
        )
        from .explainer import SettingsExplainer

        explainer = await asyncio.to_thread(SettingsExplainer, probe, folder, flags, start, settings)
        if flags.agent and explainer.pins.agent.doubts and not explainer.pins.agent.model:
            return Explanation(problems=explainer.pins.agent.doubts, doubts=explainer.pins.doubts)
        explanation = await explainer.explain()
    if subagent:
        from .subagent_rules import explain_subagent

        return await explain_subagent(folder, subagent, explainer, explanation)
    return explanation
