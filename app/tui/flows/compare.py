"""Compares the current model's levels on the draft: asks how, runs the trials and shows the results."""

from collections.abc import Callable
from typing import Any

from textual.app import App

from ....catalog import comparison_text
from ....catalog.attachments import image_mentions
from ....catalog.choice import Choice, snap_choice
from ....catalog.comparison import recommend, settings_for
from ....catalog.errors import TwodialsError
from ....catalog.levels import label
from ....catalog.text import plural
from ....harnesses.capabilities import RunsTrials, require
from ....widgets.drawing.frames import MARGIN
from ....widgets.text_view import Paragraph
from ...chat.workspace import Workspace
from ...services.compare.comparison import Comparison, Experiment
from ..screens.choice import ChoiceDialog, MenuItem, choose, confirm, show_message, wait_for
from ..screens.prompt import PromptDialog
from .sending import ask_trust

_TRIALS = (1, 3, 5, 10)
_MAX_DIALOG_WIDTH = 100


async def compare_levels(app: App[Any], workspace: Workspace, apply_choice: Callable[[Choice, bool], None]) -> None:
    require(workspace.context.lists.harness(workspace.dials.harness), RunsTrials)
    experiment = await _ask_experiment(app, workspace)
    if not experiment or not await ask_trust(app, workspace.context, workspace.dials.harness):
        return
    context, width = workspace.context, min(app.size.width, _MAX_DIALOG_WIDTH) - MARGIN
    comparison = Comparison(context, experiment)
    await wait_for(app, "Looking for runs to resume…", comparison.prepare())
    images = ["A comparison sends only text, so no image is attached."] if image_mentions(workspace.chat.draft) else []
    if not await confirm(app, "Run the comparison?", [*comparison.announcement(), *images], "Run", is_unprompted=True):
        return
    title = experiment.settings[0].model.name + (", scripted" if context.demo else "")
    progress = ChoiceDialog(f"Comparing {title}", [""])
    progress.work_description = "A comparison"

    def show_progress() -> None:
        progress.body.show([Paragraph(comparison.progress(width - 24), "accent"), *_table(comparison, width)])

    show_progress()
    try:
        await wait_for(app, progress, comparison.run(show_progress))
    except TwodialsError as problem:
        comparison.stopped = f"{problem}. The same comparison resumes from here"
    if winner := await _show_results(app, comparison, title, width):
        apply_choice(winner, True)


async def _ask_experiment(app: App[Any], workspace: Workspace) -> Experiment | None:
    model, draft = workspace.dials.setup().model, workspace.chat.draft
    if not draft.strip():
        raise TwodialsError("Write the prompt in the composer first, then compare")
    if command := workspace.drafted_command:
        raise TwodialsError(f"A comparison sends only text, so it cannot run /{command.name}")
    if len(model.levels) < 2:
        raise TwodialsError(f"{model.name} has fewer than two levels. `twodials compare` also compares models")
    levels = [label(each) for each in model.levels]
    dialog = ChoiceDialog(f"Levels of {model.name} to compare", [], levels, ticked=range(len(levels)))
    if not (chosen := await dialog.ask(app)):
        return None
    sizes = [MenuItem(plural(each, "trial"), f"{plural(each * len(chosen), 'run')} in all") for each in _TRIALS]
    if (trials := await choose(app, "Trials at each level", [], sizes, start=1)) is None:
        return None
    example = "400" if workspace.context.demo else ""
    expect = await PromptDialog("Expected text", example, "Leave it empty to judge the answers yourself").ask(app)
    if expect is None:
        return None
    settings, _ = settings_for([model], [model.levels[at] for at in chosen])
    return Experiment(draft, settings, _TRIALS[trials], expect or None)


def _table(comparison: Comparison, width: int) -> list[Paragraph]:
    heading, *rows = comparison_text.table_lines(comparison.summaries, width)
    return [Paragraph(heading, "muted"), *map(Paragraph, rows)]


async def _show_results(app: App[Any], comparison: Comparison, title: str, width: int) -> Choice | None:
    """Returns the recommended setting if the user accepts it."""
    summaries, trials = comparison.summaries, comparison.experiment.trials
    best, verdict = recommend(summaries, trials)
    body = [Paragraph(verdict, "strong"), Paragraph(""), *_table(comparison, width)]
    body += [Paragraph(line, "warning") for line in (*comparison_text.remarks(summaries), comparison.stopped) if line]
    body += [Paragraph(line, "accent") for line in ("", *comparison_text.bar_lines(summaries, width))]
    options = ["Read the answers side by side"]
    options += [f"Use {best.title}, and make it the default for new chats"] if best else []
    chosen = await ChoiceDialog(title, body, options).ask(app, is_unprompted=True)
    while chosen == [0]:
        lines = [
            line
            for trial in range(1, trials + 1)
            for line in (f"Trial {trial}", *comparison_text.answer_lines(summaries, width, trial))
        ]
        await show_message(app, "The answers", lines)
        chosen = await ChoiceDialog(title, body, options).ask(app)
    return snap_choice(best.model, best.effort) if best and chosen == [1] else None
