"""Decodes one key sequence into Textual's key events, so that a key has the same name in every terminal and layout.

The kitty keyboard protocol is specified at https://sw.kovidgoyal.net/kitty/keyboard-protocol/.
"""

import re
import sys
import unicodedata
from typing import NamedTuple

from textual import events
from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual._keyboard_protocol import FUNCTIONAL_KEYS, MODIFIER_FUNCTIONAL_KEYS
from textual.keys import _character_to_key

_CODE = r"\d{0,7}"  # enough digits for any code point
_KITTY_KEY = re.compile(
    rf"\x1b\[(?P<code>{_CODE})(?::(?P<shifted>{_CODE})(?::(?P<base>{_CODE}))?)?"
    rf"(?:;(?P<modifiers>\d{{0,3}})(?::(?P<event_type>[123]?))?(?:;(?P<text>{_CODE}(?::{_CODE})*))?)?"
    r"(?P<final>[u~ABCDEFHPQS])"
)
_XTERM_KEY = re.compile(r"\x1b\[27;(\d+);(\d+)~")  # modifyOtherKeys, which tmux can send
_RELEASE = "3"
_MODIFIER_BITS = {"shift": 1, "alt": 2, "ctrl": 4, "super": 8, "hyper": 16, "meta": 32}
_CAPS_LOCK_BIT = 64
_FUNCTIONAL_CODES = range(57344, 63744)
_KEYPAD_CHARACTERS = dict(enumerate("0123456789./*-+", start=57399)) | {57415: "=", 57416: ","}
_IGNORED_KEYS = {*MODIFIER_FUNCTIONAL_KEYS, "caps_lock", "num_lock", "scroll_lock"}
# Greek and Hebrew have ASCII punctuation on Q and W. Each pair is the layout's key and the US layout's.
_NON_LATIN_PUNCTUATION = {(";", "q"), ("/", "q"), ("'", "w")}
# Without the kitty protocol, a terminal sends the same byte for both keys of a pair.
_CONTROL_ALIASES = {
    "ctrl+h": "backspace",
    "ctrl+i": "tab",
    "ctrl+m": "enter",
    "ctrl+left_square_bracket": "escape",
    "ctrl+slash": "ctrl+underscore",
}
_ALT_CONTROLS = {"\r": "alt+enter", "\x7f": "alt+backspace", "\b": "alt+backspace", "\t": "shift+tab"}


class TextKey(events.Key):
    """A character to insert. Textual would drop joiners, U+3000 and whatever else fails `str.isprintable`."""

    def __init__(self, character: str) -> None:
        super().__init__(_character_to_key(character), character)

    @property
    def is_printable(self) -> bool:
        return True


TextKey.handler_name = events.Key.handler_name  # Textual derives it from the class name


class _CharacterKey(NamedTuple):
    """A key that has a character. An alternate that the terminal did not report is empty."""

    unshifted: str
    shifted: str
    base: str  # the same physical key in the US layout
    modifiers: frozenset[str]

    def get_text(self, has_caps_lock: bool) -> str:
        has_shift = "shift" in self.modifiers
        if has_shift and self.shifted and not self.unshifted.isalpha():
            return self.shifted
        if has_shift != has_caps_lock:
            return self.shifted or self.unshifted.upper()
        return self.unshifted

    def get_shortcut_name(self) -> str:
        """Prefers the layout's character, as Dvorak needs. Uses `base` where no shortcut could have that character."""
        if "shift" in self.modifiers and self.shifted and self.shifted.isascii() and not self.shifted.isalpha():
            return _format_key_name(_character_to_key(self.shifted), self.modifiers - {"shift"})
        character = self.unshifted.lower()[0]
        is_non_latin = not character.isascii() or (character, self.base) in _NON_LATIN_PUNCTUATION
        # AZERTY and Czech have their digits on Shift.
        is_digit_row = self.modifiers == {"alt"} and self.base.isdigit() and not character.isalnum()
        if self.base and (is_non_latin or is_digit_row):
            character = self.base
        return _format_key_name(_character_to_key(character), self.modifiers)


def decode_key(sequence: str) -> list[events.Key]:
    """Returns the events for `sequence`, a character or a complete escape sequence. An unknown one has none."""
    if len(sequence) == 1:
        return _decode_text(sequence) or _look_up_legacy_key(sequence)
    if len(sequence) == 2:
        return _decode_alt_key(sequence[1])
    if sequence.startswith("\x1b\x1b"):  # Alt with an arrow key
        return [events.Key(f"alt+{event.key}", None) for event in decode_key(sequence[1:])]
    if match := _XTERM_KEY.fullmatch(sequence):
        sequence = f"\x1b[{match[2]};{match[1]}u"
    if match := _KITTY_KEY.fullmatch(sequence):
        return _decode_kitty_key(match)
    return _look_up_legacy_key(sequence)


def _decode_text(text: str) -> list[events.Key]:
    return [TextKey(character) for character in text if _is_text(character)]


def _is_text(character: str) -> bool:
    return unicodedata.category(character) not in ("Cc", "Cs")


def _look_up_legacy_key(sequence: str) -> list[events.Key]:
    match ANSI_SEQUENCES_KEYS.get(sequence):
        case str(text):
            return _decode_text(text)
        case (key,):  # an entry with two keys spells Alt as Escape
            return [events.Key(key.value, None)]
    return []


def _decode_alt_key(character: str) -> list[events.Key]:
    """Ignores the case of `character`, since Caps Lock changes it."""
    if character in _ALT_CONTROLS:
        return [events.Key(_ALT_CONTROLS[character], None)]
    if not _is_text(character):
        return _look_up_legacy_key(character)
    return [events.Key(f"alt+{_character_to_key(character.lower()[0])}", None)]


def _decode_kitty_key(match: re.Match[str]) -> list[events.Key]:
    modifier_bits = int(match["modifiers"] or 1) - 1
    if match["event_type"] == _RELEASE or modifier_bits not in range(256):
        return []
    modifiers = frozenset(name for name, bit in _MODIFIER_BITS.items() if modifier_bits & bit)
    code = int(match["code"] or 1)
    text = "".join(map(_parse_character, (match["text"] or "").split(":")))
    character = _KEYPAD_CHARACTERS.get(code, "")
    if code not in _FUNCTIONAL_CODES:
        character = _parse_character(match["code"])
    if match["final"] != "u" or not character:
        return _decode_text(text) or _decode_functional_key(f"{code}{match['final']}", modifiers)

    key = _CharacterKey(character, _parse_character(match["shifted"]), _parse_character(match["base"]), modifiers)
    if modifiers <= {"shift"}:
        return _decode_text(text or key.get_text(bool(modifier_bits & _CAPS_LOCK_BIT)))
    if "alt" in modifiers and text.lower() not in ("", key.unshifted, key.shifted.lower()):  # AltGr or Option
        return _decode_text(text)
    name = key.get_shortcut_name()
    return [events.Key(_CONTROL_ALIASES.get(name, name), None)]


def _decode_functional_key(identifier: str, modifiers: frozenset[str]) -> list[events.Key]:
    name = FUNCTIONAL_KEYS.get(identifier)
    if name is None or name in _IGNORED_KEYS:
        return []
    if name == "backspace":
        modifiers -= {"shift"}  # it is often still held after a capital letter
    return [events.Key(_format_key_name(name, modifiers), None)]


def _parse_character(digits: str | None) -> str:
    """Returns the character with the decimal code point `digits`, or "" if that is missing, invalid or a control."""
    code = int(digits or 0)
    if code <= sys.maxunicode and _is_text(chr(code)):
        return chr(code)
    return ""


def _format_key_name(name: str, modifiers: frozenset[str]) -> str:
    return "+".join([*sorted(modifiers), name])
