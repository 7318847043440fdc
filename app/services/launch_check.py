"""Checks what a command of `twodials run` really sends, when the user's own arguments may move a dial."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from ...catalog.errors import TwodialsError
from ...catalog.levels import label
from ...catalog.models import FAST
from ...catalog.names import display_name, same_model
from ...harnesses.capabilities import Explains
from ...harnesses.contract import LaunchCommand, SessionSetup, Workdir
from .context import Context
from .endpoints import get_runner_name

if TYPE_CHECKING:
    from ...catalog.explanation import Explanation, Resolution


class LaunchSummary(Struct):
    """What `run` says that it sends."""

    model_name: str
    effort_label: str
    model: str | int | None
    effort: str | int | None
    fast: bool
    sure: bool = True
    notices: list[str] = []

    @property
    def heading(self) -> str:
        return f"{self.model_name} · Reasoning effort: {self.effort_label}" + (f" · {FAST}" if self.fast else "")


def summarize_launch(
    context: Context, setup: SessionSetup, launch: LaunchCommand, args: Sequence[str]
) -> LaunchSummary:
    """Asks the harness only if the arguments call for it, since that takes several times as long as the rest."""
    model, lists = setup.model, context.lists
    level = model.sent_as(setup.level)
    summary = LaunchSummary(model.name, model.effort_label(setup.effort), model.sent_id, level, setup.fast)
    summary.sure = not lists.listing(model.harness).doubts
    harness = lists.harness(get_runner_name(context, model.harness))
    if not (args and isinstance(harness, Explains) and harness.may_move_dials(args)):
        return summary
    from .background import run_async

    for name, value in launch.env.items():  # `explain` reads our environment, which the harness gets without these
        if value is None:
            os.environ.pop(name, None)
    try:
        explanation = run_async(harness.explain(Workdir(context.folder), launch.argv[1:]))
    except TwodialsError as problem:
        summary.sure, summary.notices = False, [f"Not sure: {problem}"]
        return summary
    summary.sure = explanation.sure
    if explanation.model.source:
        _correct(summary, explanation)
    else:
        summary.notices += explanation.problems
    summary.notices += [f"Not sure: {doubt}" for doubt in explanation.doubts]
    return summary


def _correct(summary: LaunchSummary, explanation: Explanation) -> None:
    from .explain import fast_label

    def note(title: str, value: object, dial: Resolution) -> None:
        reasons = "; ".join([f"from {dial.source}", *dial.steps])
        summary.notices.append(f"With these arguments, {title} is {value}: {reasons}")

    model, effort = explanation.model, explanation.effort
    if not same_model(str(model.sent), str(summary.model)):
        summary.model_name = display_name(str(model.sent))
        note("the model", model.sent, model)
    if effort.sent != summary.effort:
        summary.effort_label = "None sent" if effort.sent is None else label(str(effort.sent))
        note("the effort", effort.sent or "none", effort)
    if explanation.fast.source:
        if explanation.is_fast != summary.fast or (explanation.fast.sent and not explanation.is_fast):
            note(FAST, fast_label(explanation), explanation.fast)
        summary.fast = explanation.is_fast
    summary.model, summary.effort = model.sent, effort.sent
    for dial in (model, effort, explanation.fast):
        summary.notices += [
            f"{dial.source} overrides {source}"
            for source in dial.active_sources[1:]
            if source.path in explanation.named_files and dial.source and dial.source.value != source.value
        ]
