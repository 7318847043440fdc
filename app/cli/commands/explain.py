"""twodials explain"""

from argparse import Namespace

from ....catalog.choice import ChoiceRequest
from ....catalog.errors import TwodialsError
from ....catalog.explanation import Resolution
from ....harnesses.capabilities import Explains, require
from ....harnesses.contract import Workdir
from ...services.background import run_async
from ...services.explain import explain_gateway, explanation_lines
from ..output import print_json, print_result
from .common import harness_named, open_context


def run(args: Namespace) -> int:
    context = open_context(args)
    harness = context.lists.harness(harness_named(context, args.harness))
    if advice := harness.install_advice():
        raise TwodialsError(advice)
    if harness.name in context.lists.gateways and not (args.harness_args or args.subagent):
        context.lists.ensure_blocking([harness.name])
        choice = context.choose(ChoiceRequest(f"{harness.name}:{context.default_model(harness.name)}"))
        explanation = explain_gateway(context, choice, "the default for new chats")
    else:
        explainer = require(harness, Explains)
        explanation = run_async(explainer.explain(Workdir(context.folder), args.harness_args, args.subagent))
    if args.json:
        result = {name: _as_json(getattr(explanation, name)) for name in ("model", "effort", "fast")}
        result |= {name: getattr(explanation, name) for name in ("sure", "problems", "doubts", "notes")}
        print_json(result | ({"follows": explanation.follows} if args.subagent else {}))
    else:
        print_result("\n".join(text for text, _ in explanation_lines(explanation, context.folder)))
    return 0 if explanation.model.source else 1


def _as_json(dial: Resolution) -> dict[str, object]:
    source = dial.source and dial.source.where
    return {"sent": dial.sent, "source": source, "overridden": list(map(str, dial.overridden)), "steps": dial.steps}
