"""twodials chats"""

import time
from argparse import Namespace

from ....catalog.text import format_age, one_line
from ...services.conversation_list import ListedChat, ask_for_folders, list_chats
from ..output import print_json, print_notice, print_table
from .common import open_context


def run(args: Namespace) -> int:
    context, query, now = open_context(args), " ".join(args.query), time.time()
    folder = None if args.all else context.folder
    ask_for_folders(context)
    chats, problems = context.layout.chats(folder), context.layout.problems
    rows = [row for row in list_chats(context, folder, chats, context.layout.forgotten()) if row.matches(query)]
    for problem in problems:
        print_notice(problem)
    if args.json:
        print_json({"chats": list(map(_as_json, rows))})
    elif rows:
        cells = [("id", "title", "used", "harness", "last ran at", "open", "folder")]
        for row in rows:
            is_open = "yes" if row.chat and not row.chat.closed else ""
            cells.append(
                (
                    row.id,
                    one_line(row.title, 48),
                    format_age(now - row.at),
                    row.harness,
                    row.dials_text,
                    is_open,
                    row.folder,
                )
            )
        print_table(row if args.all else row[:-1] for row in cells)
    elif not problems:
        print_notice(f"No chat matches {query!r}" if query else "There are no chats here yet")
    return 1 if problems else 0


def _as_json(row: ListedChat) -> dict[str, object]:
    """For one of our chats, `model` and `effort` are what its composer shows."""
    ran, choice = row.dials, row.chat and row.chat.choice
    last_run = {"model": ran.model, "effort": None if ran.effort == "default" else ran.effort, "fast": bool(ran.fast)}
    dials = {"model": choice.model, "effort": choice.effort, "fast": bool(choice.fast)} if choice else last_run
    return {
        "id": row.id,
        "title": row.chat.label if row.chat else row.title,
        "harness": row.harness or None,
        **dials,
        "closed": row.chat.closed if row.chat else True,
        "folder": row.folder,
        "stored": bool(row.chat),
        "used_at": row.at,
        "conversation": row.chat.resume_id if row.chat else row.id,
        "last_run": last_run if row.summary else None,
    }
