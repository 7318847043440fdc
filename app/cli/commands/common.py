"""Helpers that most commands share: opening the context and reading the common flags."""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ....catalog.choice import ChoiceRequest, parse_requested_effort
from ....catalog.errors import TwodialsError, UsageError
from ....catalog.models import Model
from ...services.context import Context
from ...services.trust import TRUST_QUESTION
from ..output import confirm, print_notice

if TYPE_CHECKING:
    from ...services.conversation_list import ListedChat
    from ...storage.layout import Chat


def _current_folder() -> Path:
    try:
        return Path.cwd()
    except OSError:
        raise TwodialsError("The current folder no longer exists") from None


def open_context(args: Namespace, folder: Path | None = None, quiet: bool = False) -> Context:
    if args.demo:
        import atexit
        from tempfile import TemporaryDirectory

        scratch = TemporaryDirectory(prefix="twodials-demo-", ignore_cleanup_errors=True)
        atexit.register(scratch.cleanup)
        return Context.for_demo(folder or _current_folder(), Path(scratch.name))
    context = Context.real(folder or _current_folder())
    if not quiet:
        for problem in context.settings.problems:
            print_notice(problem)
    return context


def open_chat(
    args: Namespace, quiet: bool = False, may_move: Callable[[str], bool] = lambda _: False
) -> tuple[Context, Chat]:
    """Returns the chat that --chat or --continue names, and the context of its folder.

    `may_move` asks whether to bring a chat whose folder is gone to the current one.
    """
    from ...services.conversation_list import chat_for, harness_for

    context = open_context(args, quiet=quiet)
    row = _named_chat(context, args.chat) if args.chat else _newest_chat(context)
    folder = Path(row.folder)
    if not folder.is_dir():
        gone = f"That chat's folder, {folder}, no longer exists"
        if not may_move(f"{gone}. Go on with it in {context.folder}?"):
            raise TwodialsError(f"{gone}. Open it with --chat from the folder that it has moved to")
        folder = context.folder
    if folder != context.folder:
        context = open_context(args, folder, quiet=True)
    chat = row.chat
    if not chat:
        context.lists.ensure_blocking([row.harness])
        context.lists.ensure_blocking([harness_for(context, row)], [row.dials.model] if row.dials.model else [])
        chat = chat_for(context, row, [stored.id for stored in context.layout.chats()])
    chat.folder = str(folder) if not Path(chat.folder).is_dir() else chat.folder
    return context, chat


def _named_chat(context: Context, chat_id: str) -> ListedChat:
    from ...services.conversation_list import ListedChat, ask_for_folders, find_conversation

    chats = context.layout.chats()
    named = [chat for chat in chats if chat.id == chat_id]
    if named := named or [chat for chat in chats if chat.resume_id == chat_id and not chat.forks]:
        return ListedChat("", 0, named[0])
    if context.layout.problems:
        raise TwodialsError(context.layout.problems[0])
    ask_for_folders(context)
    if row := find_conversation(context, chat_id, context.folder) or find_conversation(context, chat_id):
        return row
    raise UsageError(f"There is no chat {chat_id!r}. `twodials chats` lists them")


def _newest_chat(context: Context) -> ListedChat:
    from ...services.conversation_list import ask_for_folders, list_chats

    ask_for_folders(context)
    chats = [chat for chat in context.layout.chats(context.folder) if chat.started or chat.carries]
    with closing(list_chats(context, context.folder, chats, context.layout.forgotten(), by_last_turn=True)) as rows:
        if row := next(rows, None):
            return row
    raise TwodialsError("There is no conversation in this folder to continue")


def request_from(args: Namespace, context: Context) -> ChoiceRequest:
    """Returns the model and effort that the arguments ask for. A flag overrides the template."""
    if args.model is not None and not args.model.strip():
        raise UsageError("The model is empty. `twodials models` lists them")
    flags = ChoiceRequest(args.model, parse_requested_effort(args.effort), args.fast)
    return flags.with_fallback(context.settings.template(args.template)) if args.template is not None else flags


def require_readable_default(context: Context, request: ChoiceRequest, model: Model) -> None:
    """Raise if `request` leaves the model or the effort to a remembered choice that settings.json fails to give."""
    if request.model and (request.effort or not model.levels):
        return
    settings = context.settings
    # The file's or the entry's error has been printed when the context was opened.
    error = settings.find_default_error(model.harness)
    if not (error or request.model) and settings.last_harness not in ("", *context.lists.names):
        raise TwodialsError(
            f"Nothing was started, since {settings.path} names {settings.last_harness!r} for new chats, which is no "
            "usable harness or gateway. Fix that file, or name the model with --model"
        )
    if error:
        raise TwodialsError(
            f"Nothing was started, since the remembered model and effort cannot be read from {settings.path}. "
            "Fix that file, or name both with --model and --effort"
        )


def require_trust(context: Context, harness: str, trust_flag: bool) -> None:
    """Raises unless the folder is trusted, or the user trusts it now. --yes only agrees to spending."""
    if context.is_trusted(harness):
        return
    if not trust_flag and not (sys.stdin.isatty() and confirm(f"{TRUST_QUESTION}\nTrust {context.folder}?", False)):
        raise TwodialsError(f"{context.folder} is not trusted, so nothing was run. Add --trust if you trust its code")
    context.trust()


def harness_named(context: Context, name: str) -> str:
    if name.lower() not in context.lists.names:
        raise UsageError(f"There is no harness {name!r}. There are: {', '.join(context.lists.harnesses)}")
    return name.lower()
