"""Kills, full disks, and several windows at once."""

import errno
import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import tomli_w

from tests.support import killed_writer
from tests.support.machine import TWODIALS
from tests.support.screen import until
from twodials.app.services.context import Context
from twodials.app.services.file_edits import last_step, undo, write_edits
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.conversation import UserMessage
from twodials.catalog.edits import FileEdit, KeyChange
from twodials.catalog.errors import TwodialsError


def stored_chats(machine):
    return tomllib.loads((machine.ours / "layout.toml").read_text())["chats"]


def test_after_each_of_200_kills_every_file_is_whole_and_old_or_new(machine):
    machine.write("~/.claude/settings.json", {"theirs": "kept " * 200})
    done = machine.run(sys.executable, killed_writer.__file__, "200")
    assert done.returncode == 0, done.stderr
    before, outcomes = ["first"] * 4, set()
    for token, settings, layout, transcript, steps, theirs in map(json.loads, done.stdout.splitlines()):
        (chat,) = tomllib.loads(layout)["chats"]
        now = [
            json.loads(settings)["defaults"]["claude"]["model"],
            chat["draft"].split()[0],
            re.findall(r'"text": "(\w+)"}', transcript)[-1],  # a kill can cut the line that is being added
            json.loads(theirs)["model"],
        ]
        assert all(value in (old, token) for value, old in zip(now, before, strict=True))
        assert chat["draft"] == f"{now[1]} " * 500 and json.loads(theirs)["theirs"] == "kept " * 200
        assert json.loads(steps)["steps"]
        before = now
        outcomes.add(now.count(token))
    assert outcomes == {0, 1, 2, 3, 4}
    assert len(list(machine.ours.glob(".*"))) <= 3  # what a kill leaves behind does not pile up


async def test_on_a_full_disk_the_app_says_so_goes_on_and_saves_later(demo, machine, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    async with demo() as ui:
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            await ui.pick("sonnet high")
            await ui.sees("was not saved: No space left on device")
            await ui.say("still works")
            assert ui.workspace.context.saver.flush() and not list(machine.ours.glob(".*"))
    assert machine.settings["defaults"]["claude"] == {"model": "sonnet", "effort": "high"}
    async with demo() as ui:
        await ui.sees("still works")


async def test_with_a_folder_that_cannot_be_written_the_app_and_the_commands_go_on(demo, machine):
    machine.ours.write_text("a file stands in the folder's place, which stops root too")
    async with demo() as ui:
        await ui.pick("sonnet high")
        await ui.sees("was not saved")
        await ui.say("hello")
    assert ui.app.failures
    add = ("gateway", "add", "gw", "--url", "http://127.0.0.1:1", "--runs-on", "codex", "--model", "m")
    assert "settings.json was not saved" in machine.twodials(*add, status=1).stderr


async def test_windows_and_commands_at_once_lose_nothing(demo, machine, mock):
    mock.routes["/v1/models"] = {"data": [{"id": "m"}]}
    add = [TWODIALS, "gateway", "add", "--url", mock.url, "--runs-on", "codex"]
    async with demo() as one:
        await one.press(["draft one"])
        await until(lambda: (machine.ours / "layout.toml").exists() and list(machine.ours.glob("locks/chat-*")))
        async with demo() as two:
            await two.sees("is open in another twodials window")
            commands = [subprocess.Popen([*add, f"gw{at}"], stdout=subprocess.DEVNULL) for at in range(6)]
            while any(command.poll() is None for command in commands):
                await one.pick("sonnet low")
                await two.pick("sol max")
            await two.press(["draft two"], "tab")
            await two.sees("is open in another twodials window")
            assert [command.returncode for command in commands] == [0] * 6
        await one.shows("Claude Sonnet 4.6", "Low")
    assert [(chat["draft"], chat["effort"]) for chat in stored_chats(machine)] == [
        ("draft one", "low"),
        ("draft two", "max"),
    ]
    assert sorted(machine.settings["gateways"]) == [f"gw{at}" for at in range(6)]
    assert {name: each["effort"] for name, each in machine.settings["defaults"].items()} == {
        "claude": "low",
        "codex": "max",
    }


async def test_windows_in_different_folders_keep_their_own_chats(demo, machine):
    async with demo() as one:
        await one.press(["in the shop"])
        machine.project = machine.home
        async with demo() as two:
            await two.press(["at home"])
    async with demo() as ui:
        assert [chat.draft for chat in ui.workspace.chats] == ["at home"]
    assert len(stored_chats(machine)) == 2


async def test_a_chat_that_is_open_is_refused_by_its_id_until_its_window_closes(demo, machine):
    async with demo(ChoiceRequest("sonnet")) as one:
        chat = one.workspace.chat.id
        await until(lambda: (machine.ours / "layout.toml").exists() and list(machine.ours.glob("locks/chat-*")))
        with pytest.raises(TwodialsError, match="open in another twodials window"):
            async with demo(chat_id=chat):
                pass
    async with demo(chat_id=chat) as ui:
        await ui.shows("Claude Sonnet 4.6")


def test_a_message_is_added_to_a_transcript_in_place_also_after_a_line_that_was_cut_short(machine):
    context = Context.real(machine.project)
    transcript = context.transcript("chat")
    transcript.append(UserMessage("one"))
    context.save_now()
    with transcript.path.open("ab") as file:
        file.write(b'{"kind": "sa')
    inode = transcript.path.stat().st_ino
    transcript.append(UserMessage("two"))
    context.save_now()
    assert [entry.text for entry in transcript.read()] == ["one", "two"] and transcript.path.stat().st_ino == inode


async def test_among_many_chats_a_draft_is_saved_apart_until_its_chat_is_saved_whole(demo, machine):
    chats = [{"id": f"c{at}", "folder": str(machine.project), "used_at": at + 1.0} for at in range(500)]
    machine.write(machine.ours / "layout.toml", tomli_w.dumps({"version": 1, "chats": chats}))

    def stored_draft():
        return Context.real(machine.project).layout.chats()[-1].draft

    async with demo() as ui:
        await ui.pick("sonnet high")
        await ui.press(["kept"])
        await until(lambda: stored_draft() == "kept")
        assert "draft" not in stored_chats(machine)[-1]
        outdated = machine.path(machine.ours / "drafts/c499.json").read_bytes()
        await ui.say("")
    assert not list(machine.ours.glob("drafts/*"))
    machine.write(machine.ours / "drafts/c499.json", outdated)  # as after a kill between the two writes
    assert stored_draft() == ""


def model_edit(path, model):
    return FileEdit(path, "json", (KeyChange(("model",), model),))


def test_a_file_changes_only_once_its_undo_is_stored(machine, monkeypatch):
    context, path = Context.real(machine.project), machine.write("~/.claude/settings.json", {"model": "opus"})
    write_edits(context, [model_edit(path, "haiku")])
    real_replace = Path.replace

    def full_for_undo(source, target):
        if target.name == "undo.json":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real_replace(source, target)

    monkeypatch.setattr(Path, "replace", full_for_undo)
    with pytest.raises(TwodialsError, match="No space left"):
        write_edits(context, [model_edit(path, "sonnet")])
    assert json.loads(path.read_text())["model"] == "haiku"


def test_a_failed_write_leaves_an_undo_for_just_the_files_that_changed(machine):
    context = Context.real(machine.project)
    first, second = (machine.write(name, {"model": "opus"}) for name in ("a.json", "b.json"))
    machine.path(".b.json.twodials").mkdir()  # where the new content would be written
    with pytest.raises(TwodialsError, match="1 file before it changed"):
        write_edits(context, [model_edit(first, "haiku"), model_edit(second, "haiku")])
    assert undo(context, last_step(context)) == [f"Restored {first}"]
    with pytest.raises(TwodialsError):
        write_edits(context, [model_edit(second, "haiku")])
    with pytest.raises(TwodialsError, match="nothing to undo"):
        last_step(context)


def test_a_hard_link_is_never_broken(machine):
    context, path = Context.real(machine.project), machine.write("~/.claude/settings.json", {"model": "opus"})
    write_edits(context, [model_edit(path, "haiku")])
    machine.path("~/dotfile").hardlink_to(path)
    for write in (
        lambda: write_edits(context, [model_edit(path, "sonnet")]),
        lambda: undo(context, last_step(context)),
    ):
        with pytest.raises(TwodialsError, match="has hard links"):
            write()
    assert path.samefile(machine.path("~/dotfile"))


async def test_undo_in_subagents_asks_first_and_leaves_a_default_alone(app, machine, wire):
    agent = machine.write(".claude/agents/r.md", "---\nname: r\ndescription: Reviews\nmodel: sonnet\n---\nGo.\n")
    machine.twodials("agents", "--fix", "--yes")
    machine.twodials("defaults", "set", "claude", "--model", "haiku", "--yes")
    async with app() as ui:
        await ui.press("f5")
        await ui.sees("1 subagent")
        await ui.press("u")
        await ui.sees("Undo the last change to 1 subagent?", "r.md")
        assert "effort" in agent.read_text()
        await ui.press("enter")
        await ui.sees("Restored")
    assert "effort" not in agent.read_text() and "haiku" in machine.path("~/.claude/settings.json").read_text()
