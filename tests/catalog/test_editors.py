"""The in-place editors change their key and no other byte."""

import json
from difflib import ndiff
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.screen import scripted
from twodials.app.services.file_edits import diff_of, last_step, undo, write_edits
from twodials.catalog.edits import FileEdit, KeyChange
from twodials.catalog.errors import TwodialsError
from twodials.catalog.json_edit import JSON
from twodials.catalog.json_text import parse_object, value_at
from twodials.catalog.toml_edit import TOML, parse_table
from twodials.harnesses.claude.frontmatter import FRONTMATTER, read_frontmatter

DATA = Path(__file__).parents[1] / "data"
SAMPLES = sorted(
    path for path in (*DATA.glob("claude-settings/*"), *DATA.rglob("*-config/**/*.toml")) if "invalid" not in path.name
)
SAVED = ("modelSettings", "claude-opus-5-5", "effortLevel")


def edit_of(path, model="new-model", effort="medium"):
    if path.suffix == ".json":
        return FileEdit(path, "json", (KeyChange(("model",), model), KeyChange(SAVED, effort)))
    return FileEdit(path, "toml", (KeyChange(("model",), model), KeyChange(("model_reasoning_effort",), effort)))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
@pytest.mark.parametrize("dials", [("new-model", "medium"), (None, None)], ids=["set", "default"])
def test_a_real_file_keeps_all_else_and_undo_gives_its_bytes_back(machine, sample, dials):
    before = sample.read_bytes()
    real = machine.write(f"~/dotfiles/{sample.name}", before)
    real.chmod(0o640)
    link = machine.path(sample.name)
    link.symlink_to(real)
    context, edit = scripted(machine), edit_of(link, *dials)
    changes = bool(diff_of(edit))
    write_edits(context, [edit])
    old, new = before.decode(), real.read_bytes().decode()
    editor = JSON if sample.suffix == ".json" else TOML
    assert tuple(editor.get(new, change.key) for change in edit.changes) == dials
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert new.startswith("\ufeff") == old.startswith("\ufeff")
    assert new.count("\r\n") == new.count("\n") * ("\r\n" in old)
    assert new.count("#") == old.count("#")
    gone = [
        line[2:]
        for line in ndiff(old.replace(",", "").splitlines(), new.replace(",", "").splitlines())
        if line[0] == "-"
    ]
    assert all(any(word in line for word in ("model", "effortLevel", "claude-opus-5-5", "}")) for line in gone)
    if changes:
        undo(context, last_step(context))
    assert real.read_bytes() == before


names = st.sampled_from(["model", "modelSettings", "claude-opus-5-5", "effortLevel", "$schema", 'a"}', "é"])
documents = st.dictionaries(
    names,
    st.recursive(
        st.none() | st.integers() | st.text(max_size=5),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner),
    ),
)


def without(document, key):
    """And without the tables that this leaves empty."""
    if not isinstance(document, dict) or key[0] not in document:
        return document
    inner = without(document[key[0]], key[1:]) if key[1:] else {}
    return {
        name: inner if name == key[0] else value for name, value in document.items() if name != key[0] or inner != {}
    }


@given(
    documents,
    st.sampled_from([None, 0, 2, "\t"]),
    st.booleans(),
    st.sampled_from([("model",), SAVED]),
    st.none() | st.text(max_size=5),
)
def test_any_json_gets_the_value_and_keeps_the_rest(document, indent, crlf, key, value):
    text = json.dumps(document, indent=indent).replace("\n", "\r\n" if crlf else "\n")
    try:
        edited = parse_object(JSON.put(text, KeyChange(key, value)))
    except ValueError as error:
        assert "is not an object" in str(error)
        return
    assert value_at(edited, key) == value
    assert json.dumps(without(edited, key)) == json.dumps(without(document, key))


def test_a_duplicate_key_is_removed_altogether():
    assert JSON.put('{"model": "a", "x": 1.50, "model": "b"}', KeyChange(("model",))) == '{"x": 1.50}'


toml_lines = [
    'model = "a" # why',
    "'model' = 'b'",
    "[t]",
    's = """',
    '"""',
    "# model = 1",
    "x.model = 2",
    "n = nan",
    "",
]


@given(
    st.lists(st.sampled_from(toml_lines), max_size=6), st.sampled_from(["\n", "\r\n"]), st.sampled_from([None, 'n"ew'])
)
def test_any_toml_gets_the_value_and_keeps_the_rest(lines, line_end, value):
    text = line_end.join(lines)
    try:
        before = parse_table(text)
    except ValueError:
        with pytest.raises(ValueError):
            TOML.put(text, KeyChange(("model",), value))
        return
    after = parse_table(TOML.put(text, KeyChange(("model",), value)))
    assert after.pop("model", None) == value
    assert repr(after) == repr({name: kept for name, kept in before.items() if name != "model"})


pieces = [
    "name: a",
    "model: b # c",
    "model:",
    "  more",
    "description: |",
    "x: a: b",
    "\t- t",
    "---",
    "[",
    "'",
    "\x00",
    "*z",
    "- ",
]


@given(st.lists(st.sampled_from(pieces) | st.text(max_size=4), max_size=7), st.sampled_from(["\n", "\r\n"]))
def test_any_frontmatter_is_edited_or_refused(lines, line_end):
    text = line_end.join(["---", *lines, "---", "body"])
    try:
        edited = FRONTMATTER.put(text, KeyChange(("model",), "sonnet[1m]"))
    except ValueError:
        return
    assert FRONTMATTER.get(edited, ("model",)) == "sonnet[1m]"
    assert edited.endswith(text[read_frontmatter(text).end :])


@pytest.mark.parametrize("opening", ["[", "{a: ", "- "])
def test_deep_nesting_is_refused(opening):
    with pytest.raises(ValueError):
        read_frontmatter(f"---\nx:\n {opening * 100_000}\n---\n")


def test_others_edits_survive_the_write_and_the_undo(machine):
    path = machine.write("settings.json", {"model": "old", "env": {"KEY": "hush"}})
    context, edit = scripted(machine), edit_of(path)
    assert diff_of(edit)
    machine.write(path, {"model": "old", "env": {"KEY": "hush"}, "theme": "dark"})
    write_edits(context, [edit])
    edited = json.loads(path.read_text())
    edited["modelSettings"]["claude-opus-5-5"]["effortLevel"] = "low"
    machine.write(path, edited | {"later": 1})
    assert "has changed since" in undo(context, last_step(context))[1]
    assert json.loads(path.read_text()) == edited | {"later": 1, "model": "old", "theme": "dark"}


def test_no_secret_is_in_the_diff_or_the_undo_record(machine):
    path = machine.write("settings.json", '{"env":{"KEY":"hush"},"model":"old","list":["hush"]}')
    assert "hush" not in diff_of(edit_of(path))
    write_edits(scripted(machine), [edit_of(path)])
    assert "hush" not in (machine.ours / "undo.json").read_text()


@pytest.mark.parametrize(("content", "mode", "said"), [("{,}", 0o644, "line 1"), ("{}", 0o444, "read-only")])
def test_a_file_that_cannot_be_edited_is_left_alone(machine, content, mode, said):
    path = machine.write("settings.json", content)
    path.chmod(mode)
    for attempt in (diff_of, lambda edit: write_edits(scripted(machine), [edit])):
        with pytest.raises(TwodialsError, match=said):
            attempt(edit_of(path))
    assert path.read_text() == content
