"""endpoints.jsonl: the harness or gateway on which twodials started each conversation."""

from msgspec import Struct

from .home import Home
from .journal import Journal
from .saver import Saver


class EndpointRecord(Struct, frozen=True, omit_defaults=True):
    """Has `conversation`, or `folder` and `model` for a launch whose harness chooses the conversation's id."""

    harness: str
    conversation: str = ""
    folder: str = ""
    model: str = ""


class EndpointLog:
    def __init__(self, home: Home, saver: Saver) -> None:
        self._journal = Journal(home, saver, home.data / "endpoints.jsonl", EndpointRecord)

    def record_conversation(self, conversation_id: str, harness: str) -> None:
        self._journal.append(EndpointRecord(harness, conversation_id))

    def record_launch(self, directory: str, model_id: str, harness: str) -> None:
        record = EndpointRecord(harness, folder=directory, model=model_id)
        if record not in self._journal.read():
            self._journal.append(record)

    def find_harness(self, conversation_id: str) -> str | None:
        """Return the harness or gateway on which the conversation was last started."""
        records = reversed(self._journal.read())
        return next((record.harness for record in records if record.conversation == conversation_id), None)

    def find_launch_harnesses(self, directory: str, model_id: str) -> set[str]:
        records = self._journal.read()
        return {record.harness for record in records if record.folder == directory and record.model == model_id}
