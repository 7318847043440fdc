"""The Help screen: every key, and what each effort level means."""

from ....catalog.levels import MEANINGS, label
from ....widgets.text_view import Paragraph
from ..actions import ACTIONS, GROUPS, key_label
from .choice import ChoiceDialog

_COMPOSER_KEYS = [
    ("enter", "Send"),
    ("ctrl+j", "A new line (also shift+enter)"),
    ("/", "A command or a skill"),
    ("@", "A file; an image's path attaches it"),
    ("↑ ↓", "Earlier messages, while the draft is empty"),
    ("ctrl+u", "Clear the line"),
    ("ctrl+_", "Undo typing"),
    ("alt+1…9", "Switch to that favourite"),
]
_PICKER_KEYS = [
    ("type", "Search; end with a level, as in “sol high”"),
    ("↑ ↓", "Model"),
    ("← →", "Effort"),
    ("ctrl+f", "Fast, where the model has it"),
    ("enter", "Pick, and make it the default for new chats"),
    ("tab", "Pick for this chat only. Settings › Defaults can swap these two"),
    ("ctrl+s", "Add or remove a favourite"),
    ("esc", "Change nothing"),
]
_MARKS = [
    ("✓ ★", "In the picker: this chat's model, a favourite"),
    ("└", "A receipt: what the turn really ran at, and its cost"),
    ("├", "A part of the turn that ran at other dials"),
    ("!", "The turn did not run as the composer showed"),
    ("$0.34+", "At least that much"),
]
_DEFAULTS = [
    ("For new chats", "What a new chat in twodials starts with"),
    ("Its own", "What a harness starts with when you run it yourself"),
]


class HelpScreen(ChoiceDialog):
    def __init__(self) -> None:
        sections = {"In the composer": _COMPOSER_KEYS, "In the picker": _PICKER_KEYS}
        for title, actions in GROUPS.items():
            sections[title] = [(key_label(action.key), action.title) for action in actions if action.key]
        sections["Only under ctrl+p"] = [("", action.title) for action in ACTIONS if not action.key]
        sections["Marks"] = _MARKS
        sections["Levels"] = [(label(level), meaning) for level, meaning in MEANINGS.items()]
        sections["Two defaults"] = _DEFAULTS
        body: list[Paragraph | str] = []
        for title, rows in sections.items():
            body += [Paragraph(title, "accent"), *(f"  {key:15}{text}" for key, text in rows), ""]
        super().__init__("Help", body[:-1])
