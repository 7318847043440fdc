"""Types that explain why a harness sends a model, an effort and Fast: which source won, and how its value changed."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, Literal, get_args

from msgspec import Struct, field

from .json_text import value_at
from .text import one_line

# Where a source ranks beside the files that a default can be written to. The highest first.
Rank = Literal["above", "local", "project", "user", "below"]
RANKS: tuple[Rank, ...] = get_args(Rank)
_FAST_ON_THE_WIRE = ("fast", "priority")
_DIAL_WORDS = {"model", "models", "effort", "reasoning", "thinking", "fast", "speed", "tier", "ultra", "ultrafast"}

SourceKind = Literal["flag", "variable", "file", "chat", "default"]


class Ignored(StrEnum):
    """The reason why a harness ignores a source."""

    EMPTY = "empty"
    OVERRIDDEN = "overridden"
    NOT_A_LEVEL = "not a level"
    NOT_ALLOWED = "not allowed here"
    UNTRUSTED = "the folder is not trusted"
    HIDDEN_BY_EMPTY_MODEL = "an empty model hides it"
    BY_THIS_MODEL = "ignored by this model"
    NOT_FOR_A_FILE = "dropped: a settings file cannot hold it"
    NOT_IN_THIS_MODE = "only the harness's own interface reads it"
    BESIDE_A_VARIABLE = "not restored while a variable names a model"
    BY_PLAN_MODE = "plan mode picks the model"
    ASKED_EACH_TIME = "Fast must be turned on in each session"


class Source(Struct, frozen=True):
    """One place that sets a dial."""

    kind: SourceKind
    where: str  # for the user to read
    value: str
    rank: Rank = "above"
    ignored: Ignored | None = None
    path: str | None = None  # of a file
    key: str = ""  # the name of a variable, or the last part of a file's key

    @classmethod
    def default(cls, where: str, value: str | None) -> Source:
        """Returns the source that applies when nothing sets the value."""
        return cls("default", where, "none" if value is None else value, "below")

    @classmethod
    def chat(cls, value: str | None) -> Source:
        """Returns the source for a value that a subagent inherits from the chat."""
        return cls("chat", "the chat", value or "none", "below")

    def __str__(self) -> str:
        value = "" if self.where.endswith(f" {self.value}") else f" = {self.value}"  # not "own default = default"
        return f"{self.where}{value}" + (f" ({self.ignored})" if self.ignored else "")


class SettingsLayer(Struct):
    """One file or flag among those that a harness merges into its settings."""

    where: str
    rank: Rank
    settings: dict[str, Any]
    path: str | None = None
    is_flag: bool = False
    ignored: Ignored | None = None
    separator: str = ": "  # between `where` and a key

    def sources_for(self, *key: str, ignored: Ignored | None = None) -> list[Source]:
        """Returns the key's source in a list, which is empty if this layer does not set the key."""
        if (value := value_at(self.settings, key)) is None:
            return []
        where = f"{self.where}{self.separator}{'.'.join(key)}"
        text = str(value).lower() if isinstance(value, bool) else one_line(str(value), 300)
        kind = "flag" if self.is_flag else "file"
        return [Source(kind, where, text, self.rank, ignored or self.ignored, self.path, key[-1])]


def sources_in(layers: Sequence[SettingsLayer], *key: str) -> list[Source]:
    """Returns the key's source from every layer that sets it, in the layers' order."""
    return [source for layer in layers for source in layer.sources_for(*key)]


class Resolution(Struct):
    """How a dial was decided: the winning source, the losers, and later changes to the value."""

    sent: str | int | None = None  # the value on the wire
    source: Source | None = None
    overridden: list[Source] = []
    steps: list[str] = []
    renamed: list[str] = []  # earlier values that a step only spelt another way, as the user arranged

    @classmethod
    def first_active(cls, sources: Sequence[Source], otherwise: Source) -> Resolution:
        """Resolves to the first source that is not ignored, or else to `otherwise`."""
        winner = next((source for source in sources if not source.ignored), otherwise)
        return cls(winner.value, winner, [source for source in sources if source is not winner])

    def change_to(self, value: str | int | None, why: str) -> None:
        if value != self.sent:
            self.steps.append(f"{self.sent} → {'nothing' if value is None else value}: {why}")
            self.sent = value

    def rename_to(self, value: str, why: str) -> None:
        self.renamed.append(str(self.sent))
        self.change_to(value, why)

    @property
    def active_sources(self) -> list[Source]:
        return [source for source in (self.source, *self.overridden) if source and not source.ignored]


class Explanation(Struct):
    model: Resolution = field(default_factory=Resolution)
    effort: Resolution = field(default_factory=Resolution)
    notes: list[str] = []  # plan mode, the fallback chain
    problems: list[str] = []  # settings that silently do nothing, each with its fix
    ignored_files: dict[str, str] = {}  # those of the problems that void a whole file, by its path
    doubts: list[str] = []  # why we are not sure
    follows: bool | None = None  # for a subagent: whether it runs at the chat's level
    fast: Resolution = field(default_factory=Resolution)  # `sent` is the speed or the service tier on the wire
    named_files: list[str] = []  # those that count only because an argument names them

    @classmethod
    def nothing_sent(cls, *problems: str) -> Explanation:
        return cls(problems=list(problems))

    @property
    def sure(self) -> bool:
        return not self.doubts

    @property
    def is_fast(self) -> bool:
        return self.fast.sent in _FAST_ON_THE_WIRE


def sounds_like_a_dial(name: str) -> bool:
    """Returns whether a key or a variable, in any style of capitals, has a word for a model, an effort or a speed."""
    return not _DIAL_WORDS.isdisjoint(word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name))


def unknown_setting(where: str) -> str:
    return f"twodials does not know what {one_line(where, 300)} does"
