"""Keeps a chat's transcript level with the harness's own record of the conversation."""

import asyncio
import threading
from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from ...catalog.conversation import Entry, SystemMessage, TakenBack
from ...catalog.errors import TwodialsError
from ...catalog.history import RecordedDials, RecordedTurn, abandoned_turns, adopted_choice, entries_of, unseen_turns
from ...catalog.modes import Mode
from ...catalog.text import one_line, plural
from ...harnesses.capabilities import KeepsRecords
from ...harnesses.contract import Conversation
from ...harnesses.process.child import is_any_stopping, wait_for_stopping
from ...harnesses.records import Record
from ..services.context import Context
from ..services.model_lists import ModelLists
from ..storage.layout import Chat


class Obstacle(StrEnum):
    """Why nothing can be sent to a conversation now. Each value follows the harness's title."""

    MISSING = "cannot find this conversation now"
    OPEN_ELSEWHERE = "has this conversation open in another process"
    UNKNOWN_ENDPOINT = "may not be where this conversation ran"
    CHANGED_ENDPOINT = "now has another provider or account than this chat had"


class ObstacleError(TwodialsError):
    def __init__(self, title: str, obstacle: Obstacle) -> None:
        super().__init__(f"{title} {obstacle}, so nothing was sent")


class News(Struct):
    """What the record has that the chat lacks."""

    entries: list[Entry]
    dials: RecordedDials
    title: str
    obstacle: Obstacle | None
    mode_id: str | None  # the last, if any row since the read before has named one


class RecordSync:
    def __init__(self, lists: ModelLists, harness: KeepsRecords, resume_id: str) -> None:
        self.harness, self.resume_id = harness, resume_id
        self._lists = lists
        self._record: Record | None = None
        self._has_existed = False
        self._reported_rows = 0
        self._reading = threading.Lock()  # a cancelled wait leaves its thread running

    async def read(self, entries: Sequence[Entry], also_known: str, own: Conversation | None) -> News:
        """Reads on in the record, and changes nothing of the chat. `own` is our own running conversation."""
        if is_any_stopping() and await asyncio.to_thread(self.harness.is_open_elsewhere, self.resume_id, own):
            await wait_for_stopping()  # the other process may be one of ours
        news, turns, unreadable = await asyncio.to_thread(self._read_turns, entries, also_known, own)
        if turns:
            if not self._lists.listing(self.harness.name).models:
                await self._lists.ensure(self.harness.name)
            requests = (request for turn in turns for request in turn.requests)
            models = await self._lists.models_for(self.harness.name, requests)
            news.entries += await asyncio.to_thread(
                lambda: [each for turn in turns for each in entries_of(turn, models)]
            )
        if (turns or not entries) and (damaged := unreadable - self._reported_rows):
            self._reported_rows = unreadable
            notice = f"Left out: {plural(damaged, 'row')} of {self.harness.title}'s record that cannot be read"
            news.entries.append(SystemMessage(notice, failure=True))
        return news

    def _read_turns(
        self, entries: Sequence[Entry], also_known: str, own: Conversation | None
    ) -> tuple[News, list[RecordedTurn], int]:
        with self._reading:
            record = self._record = self._record or self.harness.record(self.resume_id)
            is_open = self.harness.is_open_elsewhere(self.resume_id, own)  # first, so that a last turn is whole
            mode_rows = record.mode_rows
            record.read()
            turns = record.turns
            unseen = unseen_turns(turns, entries, also_known)
            if unseen and is_open and not unseen[-1].finished:
                unseen.pop()
            notice = f"Taken back in {self.harness.title}: the model no longer sees an earlier turn"
            abandoned = abandoned_turns(turns, entries, record.turn_ids) if unseen or not own else []
            # Our own harness may not have written one yet. After a deletion it would write only the later turns.
            is_missing = not record.exists and (self._has_existed or not own)
            self._has_existed |= record.exists
            obstacle = Obstacle.OPEN_ELSEWHERE if is_open else Obstacle.MISSING if is_missing else None
            mode_id = record.mode_id if record.mode_rows > mode_rows else None
            news = News(
                [TakenBack(notice, turn_id) for turn_id in abandoned], record.dials, record.title, obstacle, mode_id
            )
            return news, unseen, record.unreadable_rows

    def turn_id_of(self, message: str) -> str:
        turns = self._record.turns if self._record else []
        return next((turn.id for turn in reversed(turns) if (turn.message or "").strip() == message.strip()), "")


async def adopt_dials(lists: ModelLists, chat: Chat, dials: RecordedDials, mode: Mode | None) -> list[Entry]:
    """Gives the chat the dials that its conversation was left at somewhere else. Returns the notice, if any."""
    if not (before := chat.choice):
        return []
    shown = lists.model(before)  # before the list is asked for again, since /effort there also changes Default
    await lists.ensure(before.harness, [before.model, *filter(None, [dials.model])])
    listing = lists.listing(before.harness)
    if chat.dials_at >= dials.at or not listing.models:  # a pick made meanwhile is the newer
        return []
    model = listing.find(dials.model)
    sent = model.level_of(dials.other_setting) if model and dials.other_setting else None
    if model and sent in model.levels:
        dials = dials.with_setting(sent)
    chat.dials_at, after = dials.at, adopted_choice(dials, listing, before, shown, mode)
    if not after:
        return [SystemMessage(f"It last ran on {one_line(dials.model or '', 80)}, which is not offered here", True)]
    model = lists.require(after.harness, after.model)
    now = model.at(after.effort, after.fast)
    if dials.other_setting and sent != model.level_in_force(after.effort):
        chat.choice, left_at = after, f"the effort “{one_line(dials.other_setting, 30)}” in {listing.title}"
        return [SystemMessage(f"It was left at {left_at}, which is not offered here, so this chat goes on with {now}")]
    if replace(after, picked=None) == replace(before, picked=None):
        return []
    chat.choice = after
    return [SystemMessage(f"It was left at {now} in {listing.title}, so this chat goes on with that")]


async def whole_transcript(context: Context, chat: Chat) -> list[Entry]:
    """For a command that only looks: the stored entries and those that the record has beyond them."""
    entries = await asyncio.to_thread(context.transcript(chat.id).read)
    harness = chat.choice and context.lists.harnesses.get(chat.choice.harness)
    if chat.resume_id and isinstance(harness, KeepsRecords):
        news = await RecordSync(context.lists, harness, chat.resume_id).read(entries, chat.last_carried_id, None)
        entries += news.entries
    return entries
