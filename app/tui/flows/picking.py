"""The parts of picking a model that must wait for the disk or for a harness."""

import asyncio
from collections.abc import Callable
from functools import partial

from ....catalog.choice import Choice, snap_choice
from ....catalog.level_stats import LevelStats
from ....harnesses.system import import_in_thread
from ....widgets.slider import ChoicePanel, EffortSlider
from ...chat.workspace import Workspace
from ...services.background import run_stoppable
from ...services.model_lists import ModelLists


async def load_figures(workspace: Workspace, slider: EffortSlider) -> None:
    """Adds the user's own median time and tokens to the open slider."""
    context, model = workspace.context, workspace.dials.setup().model
    await import_in_thread("...services.usage.report", __package__)
    from ...services.usage.report import level_medians

    def show(figures: dict[str, LevelStats]) -> None:
        if slider.display and workspace.dials.model and workspace.dials.model.key == model.key:
            slider.show_figures(figures)

    show(await asyncio.to_thread(level_medians, context, model))  # what is known, before a long first read
    show(await run_stoppable(partial(level_medians, context, model)))


async def load_subagent_notes(workspace: Workspace, panel: ChoicePanel) -> None:
    """Lets the open panel say which subagents will not follow the pick."""
    context, harness = workspace.context, workspace.dials.harness
    await asyncio.to_thread(context.load_subagent_impact, harness)
    if panel.display and context.subagent_impact.get(harness):
        panel.redraw_and_resize()


async def apply_once_listed(lists: ModelLists, choice: Choice, apply_choice: Callable[[Choice], None]) -> None:
    await lists.ensure(choice.harness, [choice.model])
    model = lists.find_typed(choice) or lists.require(choice.harness, choice.model)
    apply_choice(snap_choice(model, choice.effort, choice.fast))
