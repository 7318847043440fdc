"""Shows an agent's permission requests, plans and questions, and sends back the user's answer."""

from contextlib import suppress
from typing import Any

from textual.app import App

from ....catalog.conversation import Answer, PermissionRequest, Question
from ....catalog.text import one_line, printable
from ....harnesses.system import import_in_thread
from ....widgets.text_view import Paragraph, diff_paragraphs
from ...services.session import Session
from ..request_watch import Opening
from ..screens.choice import MenuItem, RequestDialog
from ..screens.dialog import Dialog
from ..screens.prompt import PromptDialog


class _NotAnsweredError(Exception):
    """The user has stopped the turn, or has begun a message, for which the request stays open."""


class _RequestPrompter:
    """Opens the dialogs of one request. Only the first can be unprompted: each later one follows an answer."""

    def __init__(self, app: App[Any], session: Session, request_id: str, is_unprompted: bool) -> None:
        self._app = app
        self._session = session
        self._request_id = request_id
        self._is_unprompted = is_unprompted

    async def prompt_for_options(self, dialog: RequestDialog) -> list[int] | None:
        dialog.can_interrupt = self._session.turn is not None
        chosen = await self._open_dialog(dialog)
        if dialog.has_interrupted:
            self._session.stop_instead_of_answering(self._request_id)
        if dialog.has_yielded_to_draft or dialog.has_interrupted:
            raise _NotAnsweredError
        return chosen

    async def prompt_for_text(self, title: str) -> str | None:
        return await self._open_dialog(PromptDialog(title))

    async def _open_dialog[Outcome](self, dialog: Dialog[Outcome]) -> Outcome | None:
        is_unprompted = self._is_unprompted
        self._is_unprompted = False
        return await dialog.ask(self._app, is_unprompted)


async def answer_request(app: App[Any], session: Session, request_id: str, opening: Opening) -> None:
    """The chat screen cancels this if the agent withdraws the request, which closes the dialog."""
    prompter = _RequestPrompter(app, session, request_id, is_unprompted=opening is not Opening.BY_KEY)
    with suppress(_NotAnsweredError):
        if isinstance(request := session.agent_requests.get(request_id), PermissionRequest):
            session.answer(request_id, await _ask_permission(prompter, request, opening))
        elif request is not None:
            session.answer(request_id, await _ask_questions(prompter, request))


async def _ask_permission(prompter: _RequestPrompter, request: PermissionRequest, opening: Opening) -> Answer:
    """Yes and no keep their numbers whatever else is offered, so that a practised key never grants more."""
    body = [Paragraph(f"The model's reason: {one_line(request.reason)}", "muted")] if request.reason else []
    body += [Paragraph(detail, "warning") for detail in request.details]
    if request.markdown:
        await import_in_thread("....widgets.markdown", __package__)
        body.append(Paragraph(request.body, markdown=True))
    else:
        body += diff_paragraphs(request.body) if request.diff else [Paragraph(request.body, verbatim=True)]
    # An option's own row is cut at the edge, so what it allows is said in the body.
    body += [Paragraph("")] if request.choices else []
    for number, choice in enumerate(request.choices, 3):
        effect = printable(choice.effect).replace("\n", "\\n")
        body.append(Paragraph(f"Option {number}: {effect}.", "muted"))
    answers: list[Answer] = [True, False, *request.choices]
    labels = [request.yes, request.no, *(choice.label for choice in request.choices)]
    dialog = RequestDialog(request.title, body, labels, read_first={*range(len(labels))} - {1})
    if opening is Opening.AFTER_DRAFT:  # a digit may begin the next draft, and must not save a lasting rule
        dialog.enter_only_indexes = range(2, len(labels))
    chosen = await prompter.prompt_for_options(dialog)
    return answers[chosen[0]] if chosen else False


async def _ask_questions(prompter: _RequestPrompter, questions: tuple[Question, ...]) -> Answer:
    answers: list[list[str]] = []
    for number, question in enumerate(questions, 1):
        if not question.options:
            if not (typed := await prompter.prompt_for_text(question.text)):
                return False
            answers.append([typed])
            continue
        title = "A question" if len(questions) == 1 else f"Question {number} of {len(questions)}"
        body = [Paragraph(question.text, "strong")]
        # Long options are repeated in the body, since an option's own row is cut at the edge.
        body += [Paragraph(f"{name}: {about}", "muted") for name, about in question.options if len(name + about) > 50]
        for name, preview in question.previews:
            body += [Paragraph(f"\n{one_line(name)}"), Paragraph(preview, verbatim=True)]
        options = [*(MenuItem(*option) for option in question.options), "Something else…"]
        chosen = await prompter.prompt_for_options(
            RequestDialog(title, body, options, ticked=() if question.multi_select else None)
        )
        if not chosen:
            return False
        answer = [question.options[at][0] for at in chosen if at < len(question.options)]
        if len(question.options) in chosen:
            if not (typed := await prompter.prompt_for_text(question.text)):
                return False
            answer.append(typed)
        answers.append(answer)
    return answers
