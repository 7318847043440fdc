"""Terminal input is decoded into the same keys in every protocol, input method and keyboard layout."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual import events, messages

from twodials.app.tui import key_parser
from twodials.app.tui.handover import parse_keys
from twodials.app.tui.paste_parser import PasteParser

TEXTS = {
    "five CJK characters": "请修复错误",
    "long commit": "日本語の入力" * 100,
    "ZWJ emoji": "👩\u200d👩\u200d👧",
    "tag sequence": "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
    "Persian non-joiner": "می\u200cروم",
    "ideographic and no-break spaces": "あ\u3000a\u00a0b",
    "combining accent": "e\u0301",
    "private use": "\uf8ff",
}
TEXT_KEYS = {
    "dead key": ("\x1b[101;;233u", "é"),
    "AltGr": ("\x1b[113;;64u", "@"),
    "AltGr as Ctrl+Alt": ("\x1b[113;7;64u", "@"),
    "Option": ("\x1b[97;3;229u", "å"),
    "Shift": ("\x1b[49:33;2u", "!"),
    "Shift+Space": ("\x1b[32;2u", " "),
    "Caps Lock": ("\x1b[97;65u", "A"),
    "Caps Lock and Shift": ("\x1b[97:65;66u", "a"),
    "Cyrillic": ("\x1b[1092::97;;1092u", "ф"),
    "keypad": ("\x1b[57400;129u\x1b[57409;129u\x1b[57413u", "1.+"),
    "keypad decimal comma": ("\x1b[57409;129;44u", ","),
    "application keypad": ("\x1bOq", "1"),
    "repeat": ("\x1b[97;1:2;97u", "a"),
    "control in a commit": ("\x1b[0;1;97:13:27:98u", "ab"),
}
SHORTCUTS = {
    "Shift+Enter": ("\x1b[13;2u", "shift+enter"),
    "Shift+Enter with locks": ("\x1b[13;194u", "shift+enter"),
    "modifyOtherKeys": ("\x1b[27;2;13~", "shift+enter"),
    "keypad Enter": ("\x1b[57414;129u", "enter"),
    "keypad arrow": ("\x1b[57419u", "up"),
    "keypad digit": ("\x1b[57400;131u", "alt+1"),
    "Escape": ("\x1b[27u", "escape"),
    "arrow with Num Lock": ("\x1b[1;129A", "up"),
    "Shift+Tab": ("\x1b[9;2u", "shift+tab"),
    "Shift+Backspace": ("\x1b[127;2u", "backspace"),
    "F3": ("\x1b[13~", "f3"),
    "Caps Lock": ("\x1b[108;69u", "ctrl+l"),
    "Alt with its own text": ("\x1b[114;3;114u", "alt+r"),
    "Ctrl+H": ("\x1b[104;5u", "backspace"),
    "Ctrl+_": ("\x1b[45:95;6u", "ctrl+underscore"),
    "Ctrl+Shift": ("\x1b[107:75;6u", "ctrl+shift+k"),
    "Russian Ctrl+L": ("\x1b[1076::108;5u", "ctrl+l"),
    "Russian Alt+,": ("\x1b[1073::44;3u", "alt+comma"),
    "Greek Ctrl+C": ("\x1b[968::99;5u", "ctrl+c"),
    "Greek Ctrl+Q": ("\x1b[59::113;5u", "ctrl+q"),
    "Hebrew Alt+R": ("\x1b[1512::114;3u", "alt+r"),
    "Hebrew Ctrl+W": ("\x1b[39::119;5u", "ctrl+w"),
    "AZERTY Ctrl+A": ("\x1b[97::113;5u", "ctrl+a"),
    "AZERTY Alt+1": ("\x1b[38::49;3u", "alt+1"),
    "AZERTY Alt+2": ("\x1b[233::50;3u", "alt+2"),
    "AZERTY Alt+Shift+1": ("\x1b[38:49:49;4u", "alt+1"),
    "AZERTY Alt+,": ("\x1b[44::109;3u", "alt+comma"),
    "AZERTY Alt+.": ("\x1b[59:46:44;4u", "alt+full_stop"),
    "AZERTY Ctrl+_": ("\x1b[95::56;5u", "ctrl+underscore"),
    "German Ctrl+Y": ("\x1b[121::122;5u", "ctrl+y"),
    "Dvorak Ctrl+L": ("\x1b[108::112;5u", "ctrl+l"),
    "Dvorak Alt+,": ("\x1b[44::119;3u", "alt+comma"),
    "Dvorak Ctrl+'": ("\x1b[39::113;5u", "ctrl+apostrophe"),
    "legacy Alt+,": ("\x1b,", "alt+comma"),
    "legacy Alt+1": ("\x1b1", "alt+1"),
    "legacy Caps Lock": ("\x1bR", "alt+r"),
    "legacy Alt+Enter": ("\x1b\r", "alt+enter"),
    "legacy Alt+Backspace": ("\x1b\x7f", "alt+backspace"),
    "legacy Alt+Up": ("\x1b\x1b[A", "alt+up"),
    "legacy Shift+Tab": ("\x1b[Z", "shift+tab"),
    "legacy F3": ("\x1bOR", "f3"),
    "Linux console F1": ("\x1b[[A", "f1"),
    "rxvt Shift+Delete": ("\x1b[3$", "shift+delete"),
}
IGNORED_SEQUENCES = {
    "device attributes": "\x1b[?62;1;2;4;6;9;15;16;17;18;21;22;28c",
    "keyboard flags": "\x1b[?13u",
    "cursor position": "\x1b[13;1R",
    "mode report": "\x1b[4;2$y",
    "OSC with BEL": "\x1b]11;rgb:0000/0000/0000\x07",
    "OSC with a carriage return": "\x1b]l1\r2\x1b\\",
    "DCS": "\x1bP>|kitty(0.42)\x1b\\",
    "APC": "\x1b_Gi=1;OK\x1b\\",
    "X10 mouse": "\x1b[M 11",
    "release": "\x1b[13;1:3u",
    "modifier": "\x1b[57441;2u",
    "unknown functional key": "\x1b[58000u",
    "no key": "\x1b[0u",
    "invalid code points": "\x1b[0;1;9999999:55296u",
    "overlong number": f"\x1b[{'1' * 5000}u",
    "extra field": "\x1b[13;1;1;1u",
    "stray paste end": "\x1b[201~",
}


def get_key_names(parsed):
    return [event.key for event in parsed]


def get_inserted_text(parsed):
    assert all(event.is_printable for event in parsed)
    return "".join(event.character for event in parsed)


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_utf8_text_is_inserted(text):
    assert get_inserted_text(parse_keys(text)) == text


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_ime_commit_in_associated_text_is_inserted(text):
    code_points = ":".join(str(ord(character)) for character in text)
    assert get_inserted_text(parse_keys(f"\x1b[0;1;{code_points}u")) == text


@pytest.mark.parametrize(("sequence", "expected"), TEXT_KEYS.values(), ids=TEXT_KEYS)
def test_text_key_is_inserted(sequence, expected):
    assert get_inserted_text(parse_keys(sequence)) == expected


@pytest.mark.parametrize(("sequence", "expected"), SHORTCUTS.values(), ids=SHORTCUTS)
def test_shortcut_is_decoded_without_text(sequence, expected):
    parsed = parse_keys(sequence)
    assert get_key_names(parsed) == [expected]
    assert not parsed[0].is_printable


@pytest.mark.parametrize("sequence", IGNORED_SEQUENCES.values(), ids=IGNORED_SEQUENCES)
def test_terminal_reply_or_unknown_sequence_is_discarded(sequence):
    assert get_key_names(parse_keys(f"a{sequence}b")) == ["a", "b"]


SEQUENCES = [*(sequence for sequence, _ in [*TEXT_KEYS.values(), *SHORTCUTS.values()]), *IGNORED_SEQUENCES.values()]
FRAGMENTS = st.sampled_from([*"\x1b\x1b[]OPM13;:$u~\\\r\x07é", *SEQUENCES])


@given(st.lists(FRAGMENTS, max_size=20).map("".join), st.integers(1, 7))
def test_read_boundaries_do_not_change_the_keys(user_input, read_size):
    parser = PasteParser()
    chunks = [user_input[index : index + read_size] for index in range(0, len(user_input), read_size)]
    parsed = [event for chunk in [*chunks, ""] for event in parser.feed(chunk) if isinstance(event, events.Key)]
    assert get_key_names(parsed) == get_key_names(parse_keys(user_input))


@pytest.mark.parametrize(
    ("before", "delay", "after", "expected"),
    [
        ("\x1b", 0.2, "r", ["escape", "r"]),
        ("\x1b\x1b", 0.2, "r", ["escape", "escape", "r"]),
        ("\x1b]", 0.2, "r", ["r"]),
        ("\x1b[13", 1, ";2u", ["shift+enter"]),
        ("\x1b[13", 3, "u", ["u"]),
        ("\x1b]11;rgb", 3, "r", ["r"]),
    ],
)
def test_incomplete_sequence_times_out(monkeypatch, before, delay, after, expected):
    parser = PasteParser()
    monkeypatch.setattr(key_parser.time, "monotonic", lambda: 0)
    parsed = list(parser.feed(before))
    monkeypatch.setattr(key_parser.time, "monotonic", lambda: delay)
    parsed += [*parser.tick(), *parser.feed(after)]
    assert get_key_names(parsed) == expected


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ("\x1b[I", events.AppFocus),
        ("\x1b[<0;5;5M", events.MouseDown),
        ("\x1b[?2026;2$y", messages.TerminalSupportsSynchronizedOutput),
        ("\x1b[48;24;80;480;800t", events.Resize),
    ],
)
def test_report_reaches_textual(report, expected):
    assert [type(event) for event in PasteParser().feed(report)] == [expected]


@pytest.mark.parametrize("size", ["0;0;480;800", "24;80;0;0"])
def test_mouse_event_is_decoded_after_zero_size_report(size):
    parsed = list(PasteParser().feed(f"\x1b[48;{size}t\x1b[<0;5;5M"))
    assert isinstance(parsed[-1], events.MouseDown)
