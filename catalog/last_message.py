"""Finds the message that a retry sends again: the last one submitted, whatever its outcome."""

from collections.abc import Sequence
from enum import Enum, auto

from msgspec import Struct

from .commands import command_name
from .conversation import INTERRUPTED, Entry, TakenBack, UserMessage
from .history import has_failed_without_tools, split_turns, was_answered


class Outcome(Enum):
    ANSWERED = auto()  # the model's context has its reply or its tool calls, finished or not
    UNANSWERED = auto()  # interrupted before any output
    FAILED = auto()  # ended in an error before any tool call
    REVERTED = auto()
    UNDELIVERED = auto()  # failed or was stopped before the harness had it, so the transcript lacks it


class LastMessage(Struct, frozen=True):
    message: UserMessage
    outcome: Outcome
    earlier_entries: list[Entry]


def find_last_message(entries: Sequence[Entry], undelivered_text: str) -> LastMessage | None:
    if undelivered_text:
        return LastMessage(UserMessage(undelivered_text), Outcome.UNDELIVERED, list(entries))
    end_index = len(entries)
    for turn in reversed(split_turns(entries)):
        start_index = end_index - len(turn)
        if isinstance(message := turn[0], UserMessage) and not _is_completed_command(message, turn):
            outcome = _get_outcome(message, turn, entries[end_index:])
            return LastMessage(message, outcome, list(entries[:start_index]))
        end_index = start_index
    return None


def _is_completed_command(message: UserMessage, turn: Sequence[Entry]) -> bool:
    """A command such as /compact has no answer that another model or effort could improve."""
    is_cut_short = INTERRUPTED in turn or has_failed_without_tools(turn)
    return bool(command_name(message.text)) and not is_cut_short and not was_answered(turn)


def _get_outcome(message: UserMessage, turn: Sequence[Entry], later_entries: Sequence[Entry]) -> Outcome:
    reverted_ids = {entry.turn_id for entry in (*turn, *later_entries) if isinstance(entry, TakenBack)}
    if reverted_ids & {"", message.turn_id}:
        return Outcome.REVERTED
    if has_failed_without_tools(turn):
        return Outcome.FAILED
    if was_answered(turn):
        return Outcome.ANSWERED
    return Outcome.UNANSWERED
