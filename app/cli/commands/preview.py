"""twodials preview"""

from argparse import Namespace

from ....catalog.conversation import Entry
from ....catalog.models import FAST
from ...services.switch_preview import preview
from ..output import print_json, print_result
from .common import open_chat, open_context, request_from


def run(args: Namespace) -> int:
    context, chat = open_chat(args) if args.chat else (open_context(args), None)
    before = chat and chat.choice
    entries: list[Entry] = []
    if chat and before:
        context.lists.ensure_blocking([before.harness], [before.model])
        from ...chat.record_sync import whole_transcript
        from ...services.background import run_async

        entries = run_async(whole_transcript(context, chat))
    after = context.choose_blocking(request_from(args, context), before)
    model = context.lists.require(after.harness, after.model)
    context.load_subagent_impact(after.harness)
    is_fixed, mode_id = (chat.started or chat.carries, chat.mode) if chat else (False, "")
    notices = [note.text for note in preview(context, after, before, entries, is_fixed, mode_id)]
    fast = model.fast_in_force(after.fast)
    if args.json:
        result = {"harness": after.harness, "model": after.model, "name": model.name, "effort": after.effort}
        print_json(result | {"level_in_force": model.level_in_force(after.effort), "fast": fast, "notices": notices})
    else:
        title = context.lists.listing(after.harness).title
        print_result(f"{model.full_name} ({after.model}) on {title}")
        speed = f" · {FAST}" if fast else ""
        print_result("\n".join([f"Reasoning effort: {model.effort_label(after.effort)}{speed}", *notices]))
    return 0
