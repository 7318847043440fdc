"""Brings a chat the turns, the dials and the mode that its conversation has gained somewhere else."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...catalog.conversation import Entry, UserMessage
from ...catalog.levels import Level
from ...catalog.text import one_line
from ...harnesses.capabilities import KeepsRecords
from ..services.context import Context
from ..services.endpoints import describe_endpoint
from ..storage.layout import TITLE_LENGTH, Chat
from .entry_log import EntryLog
from .modes import ChatMode

if TYPE_CHECKING:
    from ..services.session import Session
    from .record_sync import Obstacle, RecordSync
    from .tasks import ChatTasks


class ChatRecord:
    def __init__(
        self,
        context: Context,
        chat: Chat,
        log: EntryLog,
        mode: ChatMode,
        session: Callable[[], Session | None],
        on_change: Callable[[], None],
    ) -> None:
        self.obstacle: Obstacle | None = None
        self.has_read = False
        self._context, self._chat, self._log, self._mode = context, chat, log, mode
        self._session, self._on_change = session, on_change
        self._sync: RecordSync | None = None

    @property
    def _is_in_turn(self) -> bool:
        return bool((session := self._session()) and session.turn)

    def turn_id_of(self, message: str) -> str:
        return self._sync.turn_id_of(message) if self._sync else ""

    def _find_endpoint_obstacle(self) -> Obstacle | None:
        from .record_sync import Obstacle

        chat = self._chat
        if chat.is_endpoint_unknown:
            return Obstacle.UNKNOWN_ENDPOINT
        if not (chat.choice and chat.endpoint and (chat.started or chat.carries)):
            return None
        endpoint = describe_endpoint(self._context.lists.listing(chat.choice.harness))
        if endpoint and endpoint != chat.endpoint:
            return Obstacle.CHANGED_ENDPOINT
        return None

    async def read(self, tasks: ChatTasks, heading: Entry | None = None, once: Level | None = None) -> list[Entry]:
        """Returns the new entries. `heading` goes above any new turns. A level that is `once` is not taken on."""
        from .record_sync import Obstacle, RecordSync, adopt_dials

        chat, lists = self._chat, self._context.lists
        harness = chat.choice and lists.harnesses.get(chat.choice.harness)
        if not (chat.resume_id and isinstance(harness, KeepsRecords)) or self._is_in_turn:
            self.obstacle, self.has_read = self._find_endpoint_obstacle(), True
            return []
        await tasks.ended()  # or our own harness, on its way out, would count as another process
        if not self._sync or (self._sync.harness, self._sync.resume_id) != (harness, chat.resume_id):
            self._sync = RecordSync(lists, harness, chat.resume_id)
        session = self._session()
        own = session.conversation if session and session.is_open else None
        known = len(self._log.entries)
        news = await self._sync.read(self._log.entries, chat.last_carried_id, own)
        if len(self._log.entries) != known or self._is_in_turn:  # a subagent's report came meanwhile
            return []
        shown = self.obstacle, self.has_read
        is_harmless = chat.forks if news.obstacle is Obstacle.OPEN_ELSEWHERE else not (chat.started or heading)
        self.obstacle, self.has_read = None if is_harmless else news.obstacle, True
        self.obstacle = self.obstacle or self._find_endpoint_obstacle()
        if message := next((entry.text for entry in news.entries if isinstance(entry, UserMessage)), None):
            chat.started, chat.failed_message_id = True, None
            if not chat.waiting:  # the turns from elsewhere are now the last
                chat.undelivered_message = ""
            chat.title = chat.title or one_line(news.title or message, TITLE_LENGTH)
            self._context.layout.save(chat)
            if session and own:  # it has the conversation as it was
                await session.close()
        if news.mode_id is not None and (message or heading) and not chat.waiting:
            self._mode.adopt(news.mode_id)
        if news.entries:
            self._log.add(*([heading] if message and heading else []), *news.entries)
        # A message that is on its way goes at the dials that were shown, which makes those the newer ones.
        is_newer = news.dials.at > chat.dials_at and (message or (chat.dials_at and not own)) and not chat.waiting
        if is_newer:
            dials = replace(news.dials, effort=None) if news.dials.effort == once else news.dials
            self._log.add(*await adopt_dials(lists, chat, dials, self._mode.shown))
            self._context.layout.save(chat)
        if news.entries or is_newer or shown != (self.obstacle, True):
            self._on_change()
        return news.entries
