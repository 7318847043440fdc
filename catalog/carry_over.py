"""What goes along when a conversation is carried to another harness, and what that costs."""

from collections.abc import Sequence

from msgspec import Struct

from .choice import Choice
from .conversation import Entry, Reply, TakenBack, ToolCall, UserMessage
from .history import split_turns
from .models import Listing, Model, Tokens
from .preview import Note
from .requests import ModelRequest, cost_range
from .text import format_cost_range, format_tokens, one_line, plural

_BYTES_PER_TOKEN = 3.5  # prose has about 4, and code about 3
_ASSUMED_WINDOW = 128_000
_HARNESS_PROMPT = 20_000  # tokens, for its instructions and tools
_SHARE_OF_WINDOW = 0.8  # the rest is for the work that follows
_TOOL_CALLS_NAMED = 20  # in a row
_TOOL_CHARACTERS = 200


class Exchange(Struct, frozen=True):
    """One message of the user's, and the answer to it."""

    message: str
    answer: str


class Carried(Struct, frozen=True):
    entries: list[Entry]  # for the new chat's transcript
    exchanges: list[Exchange]  # for the model
    tokens: int
    left_out: int  # turns that do not fit
    is_cut: bool = False  # the one turn that goes is itself too long


def estimate_tokens(text: str) -> int:
    return round(len(text.encode(errors="replace")) / _BYTES_PER_TOKEN)


def carry(entries: Sequence[Entry], model: Model) -> Carried:
    """Takes the latest turns that fit the model. Turns that were taken back or never answered stay behind."""
    window = model.compacts_at or model.context or _ASSUMED_WINDOW
    room = int(max(window - _HARNESS_PROMPT, window / 4) * _SHARE_OF_WINDOW)
    turns = _turns_in_force(entries)
    kept: list[tuple[list[Entry], Exchange]] = []
    tokens = 0
    for turn in reversed(turns):
        exchange = _exchange(turn)
        size = estimate_tokens(exchange.message) + estimate_tokens(exchange.answer)
        if tokens + size > room:
            break
        kept.append((turn, exchange))
        tokens += size
    if turns and not kept:
        whole = _exchange(turns[-1])
        message, answer = (_cut(text, room // 2) for text in (whole.message, whole.answer))
        tokens = estimate_tokens(message) + estimate_tokens(answer)
        return Carried([UserMessage(message), Reply(answer)], [Exchange(message, answer)], tokens, len(turns) - 1, True)
    kept.reverse()
    shown = [entry for turn, _ in kept for entry in turn]
    return Carried(shown, [exchange for _, exchange in kept], tokens, len(turns) - len(kept))


def _turns_in_force(entries: Sequence[Entry]) -> list[list[Entry]]:
    taken_back = {entry.turn_id for entry in entries if isinstance(entry, TakenBack)}
    turns: list[list[Entry]] = []
    for first, *rest in split_turns(entries):
        answer = [entry for entry in rest if isinstance(entry, Reply | ToolCall)]
        was_retried = any(isinstance(entry, TakenBack) and not entry.turn_id for entry in rest)
        if (
            isinstance(first, UserMessage)
            and answer
            and not (was_retried or (first.turn_id and first.turn_id in taken_back))
        ):
            turns.append([UserMessage(first.text, had_more=first.had_more), *answer])
    return turns


def _exchange(turn: Sequence[Entry]) -> Exchange:
    pieces: list[str] = []
    in_a_row = 0
    for entry in turn:
        in_a_row = in_a_row + 1 if isinstance(entry, ToolCall) else 0
        if isinstance(entry, UserMessage | Reply):
            pieces.append(entry.text)
        elif isinstance(entry, ToolCall) and in_a_row <= _TOOL_CALLS_NAMED:
            pieces.append(f"[Tool call: {one_line(f'{entry.name} {entry.subject}', _TOOL_CHARACTERS)}]")
        elif in_a_row > _TOOL_CALLS_NAMED:
            pieces[len(pieces) - (in_a_row > _TOOL_CALLS_NAMED + 1) :] = [
                f"[{in_a_row - _TOOL_CALLS_NAMED} more tool calls]"
            ]
    return Exchange(pieces[0], "\n\n".join(pieces[1:]))


def _cut(text: str, tokens: int) -> str:
    """Keeps the beginning and the end."""
    data, half = text.encode(errors="replace"), max(int(tokens * _BYTES_PER_TOKEN) // 2 - 30, 1)
    if estimate_tokens(text) <= tokens:
        return text
    return f"{data[:half].decode(errors='ignore')}\n[The middle is left out]\n{data[-half:].decode(errors='ignore')}"


def carry_notes(carried: Carried, model: Model, choice: Choice, listing: Listing) -> list[Note]:
    """Says what goes, where to and at what cost, and what does not fit."""
    fast, provider = model.fast_in_force(choice.fast), model.provider or listing.provider or listing.title
    tool_calls = sum(isinstance(entry, ToolCall) for entry in carried.entries)
    what = plural(2 * len(carried.exchanges), "message")
    if tool_calls:
        what += f" and a short account of {plural(tool_calls, 'tool call')}"
    amounts = cost_range(ModelRequest("", model.sent_id, None, Tokens(cache_write=carried.tokens), fast), [model])
    cost = f"or {format_cost_range(*amounts)} at API prices" if amounts else "at an unknown price"
    notes = [
        Note(f"Carried over, {what} go to {provider}. Thinking and the tools' output do not"),
        Note(f"That is about {format_tokens(carried.tokens)} tokens, {cost}"),
    ]
    if left_out := left_out_notice(carried):
        notes.append(Note(f"Not all of it fits {model.name}: {left_out}", True))
    return notes


def left_out_notice(carried: Carried) -> str:
    earliest = f"the first {plural(carried.left_out, 'turn')}" if carried.left_out else ""
    parts = [part for part in (earliest, "the middle of the last turn" if carried.is_cut else "") if part]
    return (
        f"{' and '.join(parts)} {'stay' if len(parts) > 1 or carried.left_out > 1 else 'stays'} behind" if parts else ""
    )
