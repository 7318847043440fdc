"""Sends one message through twodials at the harness's own defaults, and prints what was shown and the receipt."""

import asyncio
import json
import sys
from pathlib import Path

from twodials.app.chat.workspace import Workspace
from twodials.app.services.context import Context
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.conversation import Receipt
from twodials.catalog.errors import TwodialsError


async def chat(workspace, message):
    setup, controller, changed = workspace.dials.setup(), workspace.controller, asyncio.Event()
    workspace.on_change, notes = changed.set, workspace.notes.current
    workspace.send(message)
    planning = setup.planning and bool(setup.model.plan_model)
    while controller.busy:
        for request_id in list(controller.session.agent_requests if controller.session else ()):
            controller.session.answer(request_id, False)
        await changed.wait()
        changed.clear()
    await workspace.shut_down()
    ran = []
    for receipt in (entry for entry in controller.entries if isinstance(entry, Receipt)):
        for model, each in ((receipt.answered, receipt), *((part.model, part) for part in receipt.parts)):
            ran.append((model, each.sent_as or each.effort, each.fast, each.level_known))
    model = setup.model.plan_id if planning else setup.model.sent_id
    level = setup.model.level_sent(setup.effort, planning)
    return {"shown": (model, level, setup.fast), "ran": ran, "sure": not any("Not sure" in note.text for note in notes)}


def main(harness, message):
    context = Context.real(Path.cwd())
    context.trust()
    context.lists.ensure_blocking([harness])
    try:
        workspace = Workspace(context, ChoiceRequest(f"{harness}:{context.default_model(harness)}"))
    except TwodialsError:
        return {"shown": None, "ran": []}
    return asyncio.run(chat(workspace, message))


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
