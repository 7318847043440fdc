"""Turns the workspace's state into what the chat screen's widgets show."""

from typing import NamedTuple

from msgspec.structs import replace

from ...catalog.choice import Choice
from ...catalog.commands import Command
from ...catalog.conversation import LiveTurn, PermissionRequest, Receipt, SystemMessage
from ...catalog.errors import TwodialsError
from ...catalog.levels import label
from ...catalog.model_menu import ModelMenu
from ...catalog.models import FAST
from ...catalog.names import display_name, short_name
from ...catalog.preview import Note
from ...catalog.text import format_duration, one_line
from ...harnesses.capabilities import HasInterface, KeepsRecords
from ...harnesses.contract import SessionSetup
from ...harnesses.system import shown_path
from ...widgets.drawing.bars import ASKS, WORKS, ChatTab, ChatTabs, Dials
from ...widgets.drawing.frames import KeyHint
from ...widgets.drawing.spans import Line, Span
from ..chat.controller import CONTINUE_PROMPT
from ..chat.workspace import Workspace
from ..storage.layout import Chat
from ..storage.transcript import CUT_OFF
from .meters import limit_warnings, with_limits

PICKER_ROWS = 38  # at most
_TABS_EACH_SIDE = 20
_SILENT_SECONDS = 60

WELCOME: list[Line] = [
    [Span("    twodials", "strong"), Span("  What the composer shows is what is sent.", "muted")],
    [],
    *(
        [Span(f"    {key:10}", "accent"), Span(description)]
        for key, description in (
            ("ctrl+l", "pick a model: try typing “sonnet high”"),
            ("ctrl+t", "set the reasoning effort"),
            ("enter", "send a message"),
            ("/ and @", "commands and skills, and files"),
            ("ctrl+o", "go on in the harness's own interface"),
            ("ctrl+p", "every command"),
        )
    ),
]


class ChatLayout[Part](NamedTuple):
    """The chat screen from top to bottom. `ChatScreen` fills it with widgets, and `FirstFrame` with lines."""

    tabs: Part
    transcript: Part
    picker: Part
    slider: Part
    notices: Part
    completions: Part
    composer: Part
    dials: Part
    hints: Part


def tabs(workspace: Workspace) -> ChatTabs:
    def mark(chat: Chat) -> str:
        controller = workspace.controller_of(chat)
        if not controller:
            return ""
        if controller.met_limit:
            return ASKS
        return ASKS if controller.session and controller.session.agent_requests else WORKS if controller.busy else ""

    def harness_of(chat: Chat) -> str:
        return chat.choice.harness if chat.choice else ""

    chats = workspace.open_chats
    active = chats.index(workspace.chat)
    first, end = max(active - _TABS_EACH_SIDE, 0), min(active + _TABS_EACH_SIDE + 1, len(chats))
    near, context = (
        [ChatTab(chat.id, chat.label, mark(chat), harness_of(chat)) for chat in chats[first:end]],
        workspace.context,
    )
    return ChatTabs(near, active - first, first, len(chats) - end, shown_path(context.folder), context.demo)


def dials(workspace: Workspace) -> Dials:
    listing, choice, model = (
        workspace.context.lists.listing(workspace.dials.harness),
        workspace.chat.choice,
        workspace.dials.model,
    )
    if not choice:
        return Dials("No model" if listing.problem else "Asking for the models…", "", None, listing.title)
    if not model:
        return Dials(display_name(choice.model), label(choice.effort), choice.effort, listing.title)
    shares_name = any(
        other.name == model.name and other.listed and other is not model for other in listing.models[:100]
    )
    # An alias is shown only if the name does not already say it: `best`, but not `opus`.
    is_told_apart = shares_name and model.id.partition("[")[0] not in model.name.lower()
    alias = model.provider or (model.id if is_told_apart else "")
    setup, command = workspace.dials.setup(), workspace.drafted_command
    if command and command.has_own_dials:
        return _as_sent(workspace.commands.setup_for(command, setup), listing.title, once=True)
    return _as_sent(setup, listing.title, once=bool(workspace.dials.once))._replace(alias=alias)


def _as_sent(setup: SessionSetup, harness: str, once: bool) -> Dials:
    """Returns the dials with what the chat's mode and the user's settings make of them."""
    model, planning = setup.model, setup.planning
    level = setup.level_in_mode
    effort = label(level) if once and level else replace(model, default_level=level).effort_label(setup.effort)
    effort += ", once" if once else ""
    if (on_wire := model.sent_as(level, planning)) != level:
        effort += f" (sent as {on_wire})" if on_wire else " (none sent)"
    sent = model.real_name
    if model.plan_model and planning:
        sent = short_name(model.plan_model) + ("" if "plan mode" in model.name else " in plan mode")
    if not sent:
        return Dials(model.name, effort, level, harness, fast=setup.fast)
    shorter = f"{short_name(model.name)} → {sent}", f"{model.id} → {sent.removesuffix(' in plan mode')}", f"→ {sent}"
    return Dials(f"{model.name} → {sent}", effort, level, harness, fast=setup.fast, shorter_names=shorter)


def about_command(workspace: Workspace, command: Command) -> str:
    """A row's text in the list of commands. Its own dials come first, since the row is cut at the edge."""
    if command.needs_interface:
        return "Only in the harness's own interface (ctrl+o)"
    own = [display_name(command.model)] if command.model else []
    if model := workspace.context.lists.listing(workspace.dials.harness).find(command.model):
        own = [short_name(model.name)]
    return " · ".join(filter(None, [*own, command.effort and f"{label(command.effort)} effort", command.description]))


def _command_notes(workspace: Workspace) -> list[Note]:
    if not (workspace.dials.model and (command := workspace.drafted_command)):
        return []
    if command.needs_interface:
        return [Note(f"/{command.name} runs only in the harness's own interface (ctrl+o)")]
    shown = [Note(f"Not sure of the dials: {command.doubt}", True)] if command.doubt else []
    if command.model and not workspace.context.lists.listing(workspace.dials.harness).find(command.model):
        shown.append(Note(f"/{command.name} asks for {command.model}, which is not offered here", True))
    elif command.keeps_level and command.effort:
        shown.append(Note(f"On this model, /{command.name} runs at the level of the last message"))
    elif command.has_own_dials:
        dials = {"model": command.model, "effort": command.effort or command.drops_level}
        own = " and ".join(word for word, is_set in dials.items() if is_set)
        shown.append(Note(f"/{command.name} sets its own {own}, for this message only"))
    return shown


def _get_waiting_request_notes(workspace: Workspace) -> list[Note]:
    session = workspace.controller.session
    if not (session and session.agent_requests and workspace.chat.draft):
        return []
    request = next(iter(session.agent_requests.values()))
    title = f"{session.harness.title} has a question"
    if isinstance(request, PermissionRequest):
        title = one_line(request.title, 100)
    return [Note(f"{title}. The request is waiting: Alt+A opens it", True)]


def notes(workspace: Workspace) -> list[Note]:
    shown = _get_waiting_request_notes(workspace)
    shown += [workspace.notes.sticky] if workspace.notes.sticky else []
    modes = workspace.controller.mode
    outdated = {mode.announcement for mode in modes.offered if mode != modes.shown}  # the harness has moved on since
    shown += [note for note in workspace.notes.current if note.text not in outdated]
    shown += [*_command_notes(workspace), *limit_warnings(workspace)]
    if problem := workspace.context.lists.listing(workspace.dials.harness).problem:
        shown.append(Note(problem, True))
    if obstacle := workspace.controller.record.obstacle:
        title = workspace.context.lists.listing(workspace.dials.harness).title
        harness = workspace.context.lists.harnesses.get(workspace.dials.harness)
        delay = harness.letting_go if isinstance(harness, KeepsRecords) and obstacle is obstacle.OPEN_ELSEWHERE else ""
        shown.append(Note(f"{title} {obstacle}. {delay or 'Sending a message offers ways to go on'}".rstrip("."), True))
    last = workspace.controller.entries[-1] if workspace.controller.entries else None
    if isinstance(last, SystemMessage) and last.failure and workspace.chat.draft and not workspace.controller.busy:
        if workspace.chat.draft.startswith(CONTINUE_PROMPT):
            shown.append(Note("The work done so far is kept. Enter asks the model to go on"))
        elif last.text != CUT_OFF:
            shown.append(Note("Your message is still here. Enter tries again"))
    if workspace.dials.once and workspace.dials.model and workspace.chat.choice:
        usual = workspace.dials.model.effort_label(workspace.chat.choice.effort)
        shown.append(
            Note(f"{label(workspace.dials.once)} is for the next message only. Then the effort is {usual} again")
        )
    return list({note.text: note for note in shown}.values())


def _queued(workspace: Workspace) -> tuple[str, ...]:
    """Each goes at the dials of its own Enter, which it names if the composer no longer shows them."""
    if not (queued := workspace.controller.queued):
        return ()
    now, lines = dials(workspace), list[str]()
    for text, outgoing in queued:
        own = _as_sent(replace(outgoing.shown, mode=workspace.controller.mode.shown), now.harness, once=False)
        named = " · ".join([own.model, own.effort, *([FAST] if own.fast else [])])
        is_shown = (own.model, own.level, own.fast) == (now.model, now.level, now.fast)
        lines.append(f"Queued: {text}" if is_shown else f"Queued for {named}: {text}")
    return tuple(lines)


def live_turn(workspace: Workspace) -> LiveTurn:
    controller = workspace.controller
    session, waiting = controller.session, _queued(workspace)
    if controller.chat.started and not (controller.entries or controller.record.has_read or waiting):
        return LiveTurn(status="Reading the conversation…")
    if not (session and session.turn):
        return LiveTurn(status="Starting… · esc to stop" if waiting else "", waiting=waiting)
    turn = session.turn
    status = f"{turn.activity}… {format_duration(int(turn.seconds)).replace('.0s', 's')}"
    if session.agent_requests:
        return LiveTurn(turn.reply_so_far, "Waiting for your answer", waiting)
    if turn.silent_seconds > _SILENT_SECONDS:
        status += f" · no word from {session.harness.title} for {format_duration(turn.silent_seconds)}"
    edit = " · ↑ to edit the queue" if controller.can_withdraw and not controller.chat.draft else ""
    return LiveTurn(turn.reply_so_far, f"{status} · esc to interrupt{edit}", waiting)


def hints(workspace: Workspace) -> list[KeyHint]:
    """Those that do not fit are dropped from the end, so the favourites come last. Help always stays."""
    shown: list[KeyHint] = []
    if _get_waiting_request_notes(workspace):
        shown.append(KeyHint("alt+a", "answer", "answer_request", "warning"))
    if mode := workspace.controller.mode.shown:
        role = "error" if mode.bypasses else "warning" if mode.plans else "strong"
        shown.append(KeyHint("⇧tab", one_line(mode.name), "switch_mode", role))
    shown += [KeyHint("^l", "model", "pick"), KeyHint("^t", "effort", "slide")]
    shown.append(KeyHint("^p", "commands", "app.command_palette"))
    if workspace.controller.entries and isinstance(workspace.controller.entries[-1], Receipt):
        shown.append(KeyHint("^g", "wrong answer", "app.wrong_answer"))
    if isinstance(workspace.context.lists.harnesses.get(workspace.dials.harness), HasInterface):
        words = "harness" if workspace.context.settings.favourites else "open in harness"  # they need the room
        shown.append(KeyHint("^o", words, "app.open_in_harness"))
    for number, choice in enumerate(workspace.context.settings.favourites[:9], 1):
        name = short_name(one_line(workspace.context.lists.name_of(choice), 24))
        speed = f" {FAST}" if choice.fast else ""
        shown.append(KeyHint(f"alt+{number}", f"{name} {label(choice.effort)}{speed}", f"favourite({number})"))
    return [*shown, KeyHint("f1", "help", "app.help")]


def model_menu(workspace: Workspace) -> ModelMenu:
    lists, settings = workspace.context.lists, workspace.context.settings
    menu = ModelMenu(lists.all(), lists.likely_harness, workspace.chat.choice, settings.favourites, settings.recents)
    return with_limits(menu, workspace)


def preview(workspace: Workspace, choice: Choice) -> list[Note]:
    try:
        return workspace.dials.preview(choice)
    except TwodialsError:
        return []  # the list has just changed, and the panel is about to follow
