"""“That answer was wrong”: asks why, then changes the model or the effort, but never both."""

from typing import Any

from textual.app import App

from ....catalog.errors import TwodialsError
from ....catalog.last_message import Outcome
from ....catalog.wrong_answer import CONTEXT_CHECKLIST, next_model_up, one_level_up
from ....widgets.text_view import Paragraph
from ...chat.workspace import Workspace
from ..screens.choice import MenuItem, choose, show_message, wait_for
from .retry import ABOUT_RETRY, pick_and_retry, require_last_message, retry

_CAUSES = [
    MenuItem("It lacked the context", "it never saw what it needed"),
    MenuItem("It did not know", "confident, and wrong about facts"),
    MenuItem("It did not try", "sound but shallow, or it stopped early"),
    MenuItem("Let me choose", "retry with any model, level or speed"),
]


async def diagnose(app: App[Any], workspace: Workspace) -> None:
    if require_last_message(workspace).outcome is not Outcome.ANSWERED:
        raise TwodialsError("The last message has no answer. Alt+R retries it")
    choice, lists = workspace.dials.shown_choice(), workspace.context.lists
    cause = await choose(app, "That answer was wrong. Why?", [], _CAUSES)
    if cause is None:
        return
    if cause == 3:
        return await pick_and_retry(app, workspace)
    if cause == 0:
        instructions_file = lists.harness(choice.harness).instructions_file
        checks = [f"□ {check.format(instructions_file=instructions_file)}" for check in CONTEXT_CHECKLIST]
        return await show_message(app, "Check the context", [*checks, "", "Neither dial helps here, so neither moved."])
    model = workspace.dials.setup().model
    if cause == 1:
        if not lists.has_prices(choice.harness):
            await wait_for(app, "Looking up the prices…", lists.ensure_prices(choice.harness))
            model = workspace.dials.setup().model
        better = next_model_up(lists.listing(choice.harness), model, choice)
        dead_end = "No more expensive model here has this level. Ctrl+L shows them all"
    else:
        better = one_level_up(model, choice)
        dead_end = f"{model.name} has no higher level. Ctrl+L picks another model"
    if not better:
        raise TwodialsError(dead_end)
    new = lists.require(better.harness, better.model)
    dials = new.at(better.effort, better.fast)
    why = "The next model up by price, at the same level." if cause == 1 else "The same model, one level up."
    notes = [Paragraph(note.text, "warning" if note.warning else "muted") for note in workspace.dials.preview(better)]
    options = ["Switch, and send the message again", "Only switch", "Cancel"]
    answer = await choose(app, f"Switch to {dials}?", [why, f"{ABOUT_RETRY}.", *notes], options)
    if answer == 0:
        await retry(app, workspace, better)
    elif answer == 1:
        workspace.dials.commit(better, remember=False)
