"""Explains what a chat or a gateway sends, and formats any explanation as lines of text."""

from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from ...catalog.choice import Choice, snap_notice
from ...catalog.explanation import Explanation, Resolution, Source
from ...catalog.models import FAST
from ...catalog.preview import inherited_notice
from ...harnesses.capabilities import Explains, HasInterface, require
from .context import Context

Emphasis = Literal["strong", "text", "muted", "warning"]


def explain_gateway(context: Context, choice: Choice, chosen_by: str) -> Explanation:
    """Explains a gateway's choice. Both dials are always passed, and no setting can override them."""
    listing, model = context.lists.listing(choice.harness), context.lists.require(choice.harness, choice.model)
    gateway = context.gateways.all()[choice.harness]
    if listing.problem:
        return Explanation.nothing_sent(listing.problem)
    level = model.level_in_force(choice.effort)
    if choice.wanted:
        source = Source("chat", chosen_by, choice.wanted)
    elif level:
        source = Source.default("the model's own default", level)
    else:
        source = Source.default("the gateway's own default" if model.levels else "no levels", level)
    effort = Resolution(level, source)
    effort.steps += filter(None, [snap_notice(choice)])
    notes = [f"It goes to {gateway.url} through {context.lists.listing(gateway.runs_on).title}"]
    if model.inherited_level and not level:
        notes.append(inherited_notice(model))
    notice = require(context.lists.harness(choice.harness), HasInterface).command(context.setup(choice), []).notice
    problems = [notice] if notice else []
    return Explanation(Resolution(model.id, Source("chat", chosen_by, model.id)), effort, notes, problems)


async def explain_chat(context: Context, choice: Choice) -> Explanation:
    """Explains the chat's choice, using the exact arguments that its harness is started with."""
    if choice.harness in context.lists.gateways:
        return explain_gateway(context, choice, "this chat")
    harness = require(context.lists.harness(choice.harness), Explains)
    explanation = await harness.explain(context.lists.workdir, harness.command(context.setup(choice), []).argv[1:])
    for dial in (explanation.model, explanation.effort, explanation.fast):
        if dial.source and dial.source.kind == "flag":
            by_default = dial is explanation.effort and not choice.effort
            dial.source = replace(dial.source, where="this chat's Default" if by_default else "this chat")
        dial.overridden = [source for source in dial.overridden if not (source.kind == "flag" and source.ignored)]
    explanation.effort.steps[:0] = filter(None, [snap_notice(choice)])
    return explanation


def fast_label(explanation: Explanation) -> str:
    sent = explanation.fast.sent
    if explanation.is_fast:
        return f"on, sent as {sent}"
    return "off" if sent is None else f"off, and the tier {sent} is sent"


def _dial_lines(title: str, dial: Resolution, value: str | None = None) -> list[tuple[str, Emphasis]]:
    value = value or ("none is sent" if dial.sent is None else str(dial.sent))
    lines: list[tuple[str, Emphasis]] = [(f"{title}: {value}", "strong")]
    if dial.source:
        lines.append((f"  Set by     {dial.source}", "text"))
    lines.extend((f"  Becomes    {step}", "text") for step in dial.steps)
    lines.extend((f"  Overrides  {source}", "muted") for source in dial.overridden)
    return lines


def explanation_lines(explanation: Explanation, folder: Path) -> list[tuple[str, Emphasis]]:
    lines: list[tuple[str, Emphasis]] = [("Nothing would be sent", "strong")]
    if explanation.model.source:
        lines = [*_dial_lines("Model", explanation.model), *_dial_lines("Effort", explanation.effort)]
    if explanation.model.source and (fast := explanation.fast).source:
        is_plain = not (fast.sent or fast.steps or fast.overridden) and fast.source.kind != "file"
        lines += _dial_lines(FAST, fast, fast_label(explanation))[: 1 if is_plain else None]
    if explanation.follows is not None and explanation.model.source:
        lines.append((f"It {'follows' if explanation.follows else 'does not follow'} the chat's level", "text"))
    lines.extend((note, "muted") for note in explanation.notes)
    lines.extend((f"Not sure: {doubt}", "warning") for doubt in explanation.doubts)
    lines.extend((f"! {problem}", "warning") for problem in explanation.problems)
    return [(shorten_paths(text, folder), kind) for text, kind in lines]


def shorten_paths(text: str, folder: Path) -> str:
    home = Path.home()
    if folder not in (Path(folder.anchor), home):
        text = text.replace(f"{folder}/", "./")
    return text if home == Path(home.anchor) else text.replace(f"{home}/", "~/")
