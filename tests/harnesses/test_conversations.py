"""Picking up, forking, carrying over and retrying on the real harnesses, by the wire."""

import asyncio
import json
import signal

import pytest

from tests.app.tui.test_real_terminal import leave_harness, start
from tests.support.machine import PROGRAMS
from tests.support.mock import Behaviour
from tests.support.native_tui import send_in_native_tui
from tests.support.terminal import Terminal
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.conversation import Reply, TakenBack, UserMessage

MODELS = {"claude": "claude-sonnet-4-6", "codex": "gpt-6-luna"}
OTHER = {"claude": "codex", "codex": "claude"}
both = pytest.mark.parametrize("harness", MODELS)


def plain(machine, harness, message, level, resume=None):
    """One turn of the harness by itself. Returns the conversation's id."""
    if harness == "claude":
        options = ["-p", "--output-format=json", f"--effort={level}", *([f"--resume={resume}"] if resume else [])]
    else:
        options = ["exec", *(["resume", resume] if resume else []), "--json", "--skip-git-repo-check"]
        options += ["-c", f"model_reasoning_effort={level}"]
    done = machine.run(str(machine.bin / harness), *options, "--model", MODELS[harness], message)
    first = json.loads(done.stdout.split("\n")[0])
    return first.get("session_id") or first["thread_id"]


def record_of(machine, resume_id):
    return max(machine.home.rglob(f"*{resume_id}*.jsonl"))


def messages(ui):
    return [entry.text for entry in ui.workspace.controller.entries if isinstance(entry, UserMessage)]


def said_by(seen, role):
    blocks = (block for item in seen.items if item.get("role") == role for block in _blocks(item))
    return "\n".join(block.get("text", "") for block in blocks)


def _blocks(item):
    content = item.get("content") or []
    return [{"text": content}] if isinstance(content, str) else content


@both
async def test_a_conversation_is_offered_and_opens_with_its_history_receipts_and_dials(app, machine, wire, harness):
    resume_id = plain(machine, harness, "the word is walrus", "high")
    plain(machine, harness, "second", "low", resume_id)
    plain(machine, OTHER[harness], "unrelated", "low")
    (row,) = machine.json("chats", "walrus")["chats"]
    assert (row["id"], row["harness"], row["model"], row["effort"]) == (resume_id, harness, MODELS[harness], "low")
    async with app() as ui:
        await ui.sees("pick up a conversation", "the word is walrus", "unrelated")
        await ui.press("ctrl+r", ["walr"], "enter")
        await ui.until(lambda: len(ui.receipts) == 2)
        await ui.shows("Low")
        assert [(receipt.answered, receipt.effort, receipt.output_tokens) for receipt in ui.receipts] == [
            (MODELS[harness], level, 12) for level in ("high", "low")
        ]
        assert all(receipt.cost for receipt in ui.receipts) and len(ui.workspace.open_chats) == 1
        await ui.say("third")
    assert wire.dials("third") == (MODELS[harness], "low") and wire.sent("third")[0].mentions("walrus")
    assert len(machine.json("chats")["chats"]) == 2
    record_of(machine, resume_id).unlink()
    async with app() as ui:
        await ui.sees("cannot find this conversation now")
        assert messages(ui) == ["the word is walrus", "second", "third"] and len(ui.receipts) == 3


@both
async def test_a_record_deleted_under_a_running_chat_is_noticed_and_the_chat_is_carried_on(app, machine, wire, harness):
    resume_id = plain(machine, harness, "the word is walrus", "low")
    async with app() as ui:
        await ui.click("the word is walrus")
        await ui.until(lambda: len(ui.receipts) == 1)
        await ui.say("second")
        record_of(machine, resume_id).unlink()
        await ui.press(["third"], "enter")
        await ui.sees("cannot find this conversation now", "new chat")
        assert not wire.sent("third")
        await ui.press("1")
        await ui.until(lambda: wire.sent("third"))
    assert wire.sent("third")[0].mentions("walrus")


@both
def test_continue_and_chat_open_a_conversation_begun_in_the_harnesss_own_interface(machine, wire, harness):
    older = plain(machine, OTHER[harness], "older", "low")
    options = ["--effort=high"] if harness == "claude" else ["--no-daemon", "-c", "model_reasoning_effort=high"]
    argv = [str(machine.bin / harness), *options, "--model", MODELS[harness], "typed there"]
    with Terminal(argv, env=dict(machine.env), cwd=machine.project) as theirs:
        theirs.wait(f"Hello from {MODELS[harness]}")
        with start(machine, "--continue") as ours:
            ours.wait("open in another process")
            ours.wait("7 thinking")
            ours.press("in a fork\r", lambda: "Go on in a fork" in ours.text and "enter confirm" in ours.text)
            ours.press("\r", lambda: ours.text.count("7 thinking") == 2)
            ours.send("\x11")
            assert ours.exit_status() == 0
    assert wire.dials("in a fork") == (MODELS[harness], "high") and wire.sent("in a fork")[0].mentions("typed there")
    original = next(
        row
        for row in machine.json("chats")["chats"]
        if row["title"] == "typed there" or ("Hello" in row["title"] and "fork" not in row["title"])
    )
    assert "in a fork" not in record_of(machine, original["conversation"]).read_text()
    with start(machine, "--chat", older) as ours:
        ours.wait(f"Hello from {MODELS[OTHER[harness]]}")


@both
async def test_turns_taken_elsewhere_appear_once_and_their_dials_are_taken_on(app, machine, wire, harness):
    async with app(ChoiceRequest(MODELS[harness], "high")) as ui:
        await ui.say("again")
        resume_id = ui.workspace.chat.resume_id
    plain(machine, harness, "again", "low", resume_id)
    for _ in range(2):
        async with app() as ui:
            await ui.until(lambda: ui.workspace.controller.record.has_read)
            await ui.sees("so this chat goes on with that")
            await ui.shows("Low")
            assert messages(ui) == ["again", "again"] and [each.effort for each in ui.receipts] == ["high", "low"]


async def test_a_running_claude_is_restarted_for_a_turn_taken_elsewhere(app, machine, wire):
    async with app(ChoiceRequest(MODELS["claude"], "high")) as ui:
        await ui.say("one")
        await asyncio.to_thread(plain, machine, "claude", "from outside", "high", ui.workspace.chat.resume_id)
        await ui.press(["three"], "enter")
        await ui.until(lambda: len(ui.receipts) == 3)
        assert messages(ui) == ["one", "from outside", "three"]
    assert wire.sent("three")[0].mentions("from outside")


def command(terminal, text, shown):
    terminal.press(text, text)
    terminal.idle(0.3)  # or the harness takes the Enter for part of a paste
    terminal.press("\r", shown)


def test_ctrl_o_brings_back_turns_and_a_dial_changed_after_the_last_of_them(machine, wire):
    with start(machine, "--model", "sonnet", "--effort", "high") as terminal:
        terminal.wait("Message")
        send_in_native_tui(terminal, "first there", "Hello from")
        command(
            terminal, "/model claude-opus-4-7", lambda: "Switch model" in terminal.text or "Set model" in terminal.text
        )
        terminal.press("\r", "Set model")
        command(terminal, "/effort low", lambda: "Change effort" in terminal.text or "Set effort" in terminal.text)
        terminal.press("\r", "Set effort")
        leave_harness(terminal, machine, wire, "claude")
        terminal.wait("Claude Opus 4.7 ▾")
        terminal.wait("goes on with that")
        assert terminal.text.count("▌ first there") == terminal.text.count("· High · ") == 1
        terminal.press("back here\r", lambda: wire.sent("back here"))
    assert wire.dials("back here") == ("claude-opus-4-7", "low")


@both
def test_after_clear_the_conversation_that_was_ended_on_is_offered(machine, wire, harness):
    with start(machine, "--model", MODELS[harness]) as terminal:
        terminal.wait("Message")
        send_in_native_tui(terminal, "walrus", "Hello from")
        command(terminal, "/clear", lambda: "Hello from" not in terminal.text)
        command(terminal, "afterwards", "Hello from")
        leave_harness(terminal, machine, wire, harness)
        terminal.wait(lambda: "Open it here" in terminal.text and "enter confirm" in terminal.text)
        terminal.press("\r", "▌ afterwards")
        terminal.press("and on\r", lambda: wire.sent("and on"))
    assert wire.sent("and on")[0].mentions("afterwards") and not wire.sent("and on")[0].mentions("walrus")


@both
async def test_a_chat_is_carried_over_in_its_roles_and_nothing_in_it_runs(app, machine, wire, harness):
    machine.write("secret.txt", "the file's content")
    machine.write(".claude/settings.json", {"permissions": {"allow": ["Bash"]}})
    call = ("Bash", {"command": "echo one"}) if harness == "claude" else ("exec_command", {"cmd": "echo one"})
    old = ["/model haiku", "!touch made", f"TOOL {call[0]} {json.dumps(call[1])}"]
    async with app(ChoiceRequest(MODELS[harness], "high")) as ui:
        ui.workspace.send(old[0])  # as text
        await ui.idle()
        for message in old[1:]:
            await ui.say(message)
        first = ui.workspace.chat
        ui.workspace.controller.add(UserMessage("see @secret.txt"), Reply("I would rather not."))
        await ui.pick(f"{MODELS[OTHER[harness]]} low")
        await ui.sees("8 messages and a short account of 1 tool call go to 127.0.0.1", "That is about 5")
        before = len(wire.requests)
        await ui.press("enter")
        await ui.sees("Carried over from")
        await ui.say("go on")
        await ui.say("and on")
        assert messages(ui) == [*old, "see @secret.txt", "go on", "and on"] and not first.closed
    assert [seen.prompt for seen in wire.requests[before:]] == ["go on", "and on"]
    for seen in wire.requests[before:]:
        assert seen.dials == (MODELS[OTHER[harness]], "low")
        assert all(said_by(seen, "user").count(message) == 1 for message in old)
        assert said_by(seen, "assistant").count(f"Hello from {MODELS[harness]}.") == 3
        assert "echo one" in said_by(seen, "assistant") and "I would rather not." in said_by(seen, "assistant")
        assert not seen.mentions("Hmm.") or (OTHER[harness] == "claude" and "Hmm." not in said_by(seen, "assistant"))
        assert not seen.mentions("the file's content")
    assert not machine.path("made").exists()


@both
def test_a_carried_chat_goes_straight_to_the_harnesss_own_interface(machine, wire, harness):
    target = OTHER[harness]
    with start(machine, "--model", MODELS[harness]) as terminal:
        terminal.wait("Message")
        terminal.press("the word is walrus\r", "7 thinking")
        terminal.press(f"\x0c{MODELS[target]}\r", "Carry it over")
        terminal.press("\r", "Carried over from")
        send_in_native_tui(terminal, "over there", f"Hello from {MODELS[target]}")
        leave_harness(terminal, machine, wire, target)
        terminal.wait("own interface, with")
        assert terminal.text.count("▌ the word is walrus") == terminal.text.count("▌ over there") == 1
    seen = next(seen for seen in wire.sent("over there") if seen.mentions("walrus"))
    assert f"Hello from {MODELS[harness]}." in said_by(seen, "assistant")
    assert not seen.mentions("No response requested")


@both
async def test_a_failed_first_message_does_not_double_the_carried_history(app, wire, harness):
    async with app(ChoiceRequest(MODELS[harness])) as ui:
        await ui.say("walrus")
        await ui.pick(MODELS[OTHER[harness]])
        await ui.press("enter", ["FAIL 403"], "enter")
        await ui.sees("Enter tries again")
        await ui.press("ctrl+u")
        await ui.say("now")
    assert said_by(wire.sent("now")[0], "user").count("walrus") == 1 and not wire.sent("now")[0].mentions("FAIL")


@both
@pytest.mark.parametrize("earlier", [[], ["earlier"]])
async def test_a_retry_has_a_clean_context_and_both_answers_can_be_read(app, wire, harness, earlier):
    wire.behave = lambda seen: Behaviour(f"{seen.prompt} at {seen.effort}.")
    async with app(ChoiceRequest(MODELS[harness], "low"), size=(100, 40)) as ui:
        for message in (*earlier, "why"):
            await ui.say(message)
        await ui.press("ctrl+g", "3", "enter")
        await ui.sees("why at low.", "Files that it edited stay edited", "why at medium.")
        await ui.idle()
        await ui.press("alt+r", "right", "enter")
        await ui.sees("why at high.")
        await ui.idle()
        await ui.pick(MODELS[OTHER[harness]])
        await ui.press("enter")
        await ui.sees("Carried over from")
        await ui.say("carried")
    for seen in wire.sent("why"):
        assert not seen.mentions("why at") and said_by(seen, "user").split().count("why") == 1
        assert seen.mentions("earlier at low") == bool(earlier)
    assert [seen.effort for seen in wire.sent("why")] == ["low", "medium", "high"]
    assert wire.sent("carried")[0].mentions("why at high") and not wire.sent("carried")[0].mentions("why at low")
    async with app(chat_id=ui.workspace.chats[0].id) as ui:
        await ui.until(lambda: ui.workspace.controller.record.has_read)
        assert messages(ui) == [*earlier, "why", "why", "why"]


@both
async def test_a_conversation_of_another_account_keeps_its_link(app, machine, wire, harness):
    async with app(ChoiceRequest(MODELS[harness])) as ui:
        await ui.say("walrus")
        chat = ui.workspace.chat
    variable = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}[harness]
    for name in ("~/.claude.json", "~/.codex/auth.json", "~/.codex/config.toml"):
        machine.write(f"~/other/{machine.path(name).name}", machine.path(name).read_text())
    machine.env[variable] = str(machine.home / "other")
    async with app() as ui:
        await ui.press(["second"], "enter")
        await ui.sees("Conversation not found")
        assert not wire.sent("second")
        await ui.press("1")
        await ui.until(lambda: wire.sent("second") and not ui.workspace.controller.busy)
    del machine.env[variable]
    async with app(chat_id=chat.id) as ui:
        await ui.say("third")
        assert ui.workspace.chat.resume_id == chat.resume_id
    assert wire.sent("second")[0].mentions("walrus") and wire.sent("third")[0].mentions("walrus")


@both
async def test_a_wrappers_own_folder_is_where_conversations_are_found(app, machine, wire, harness):
    variable = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}[harness]
    for name in ("~/.claude.json", "~/.codex/auth.json", "~/.codex/config.toml"):
        machine.write(f"~/work/{machine.path(name).name}", machine.path(name).read_text())
    (machine.bin / harness).unlink()
    machine.write(
        machine.bin / harness, f'#!/bin/sh\nexport {variable}=$HOME/work\nexec {PROGRAMS[harness]} "$@"\n'
    ).chmod(0o755)
    resume_id = plain(machine, harness, "walrus", "low")
    for _ in range(2):  # asked, and then from the cache
        assert [row["id"] for row in machine.json("chats")["chats"]] == [resume_id]


@both
async def test_damaged_half_written_and_unknown_rows_cost_only_themselves(app, machine, wire, harness):
    resume_id = plain(machine, harness, "one", "low")
    for message in ("two", "three"):
        plain(machine, harness, message, "low", resume_id)
    record = record_of(machine, resume_id)
    rows = record.read_bytes().splitlines(keepends=True)
    replies = [
        at
        for at, row in enumerate(rows)
        if b"Hello from" in row and (b'"type":"assistant"' in row or b"AgentMessage" in row)
    ]
    rows[replies[1]] = rows[replies[1]][:90] + b"\xff\x00\n"
    rows[3:3] = [b'{"type":"from-the-future","message":[1],"payload":7}\n', b"\n"]
    record.write_bytes(b"".join(rows) + b'{"type":"user","mess')
    async with app() as ui:
        await ui.click("one  ")
        await ui.sees("Left out: 1 row of")
        assert messages(ui) == ["one", "two", "three"]
        assert sum(isinstance(entry, Reply) for entry in ui.workspace.controller.entries) == 2


@both
async def test_forgetting_leaves_the_harnesss_files_and_lasts_until_the_next_turn(app, machine, wire, harness):
    async with app(ChoiceRequest(MODELS[harness])) as ui:
        await ui.say("walrus")
        chat = ui.workspace.chat
        await ui.press("ctrl+r")
        await ui.sees("1 chat")
        await ui.press("delete", "1")
        await ui.sees("There are no chats here yet")
    assert "walrus" in record_of(machine, chat.resume_id).read_text()
    assert all("cache" in path.parts for path in machine.files_holding("walrus", machine.ours))
    assert not machine.json("chats", "walrus")["chats"]
    plain(machine, harness, "once more", "low", chat.resume_id)
    assert machine.json("chats", "walrus")["chats"]


@both
def test_a_chat_whose_folder_has_moved_goes_on_in_the_new_one(machine, wire, harness):
    resume_id = plain(machine, harness, "walrus", "low")
    machine.project = machine.project.rename(machine.home / "moved")
    machine.write(machine.ours / "settings.json", {"version": 1, "trusted": [str(machine.project)]})
    with start(machine, "--chat", resume_id) as terminal:
        terminal.wait("[y/N]")
        terminal.press("y\r", "7 thinking")
        terminal.press("here now\r", lambda: wire.sent("here now"))
    assert wire.sent("here now")[0].mentions("walrus")


async def test_a_compaction_elsewhere_is_shown_and_a_retry_past_it_gets_a_new_chat(app, machine, wire):
    resume_id = plain(machine, "claude", "one", "low")
    plain(machine, "claude", "two", "low", resume_id)
    async with app() as ui:
        await ui.click("one  ")
        await ui.until(lambda: len(ui.receipts) == 2)
        await asyncio.to_thread(plain, machine, "claude", "/compact", "low", resume_id)
        await ui.sees("▌ /compact", "compacted the chat", "+ · context")  # the total is only the least
        await ui.press("ctrl+g", "3", "enter")
        await ui.sees("cannot take that answer back")
        assert ui.workspace.chat.choice.effort == "low"
        await ui.press("enter")
        await ui.until(lambda: len(wire.sent("two")) == 2)
    seen = wire.sent("two")[1]
    assert seen.effort == "medium" and said_by(seen, "assistant").count("Hello") == 1


async def test_a_retry_asks_first_if_the_message_was_more_than_its_text(app, machine, wire):
    machine.write(".claude/commands/deep.md", "Look deeply at $ARGUMENTS")
    plain(machine, "claude", "/deep this", "low")
    machine.path(".claude/commands/deep.md").unlink()  # or it would simply run again
    async with app() as ui:
        await ui.click("/deep this")
        await ui.until(lambda: ui.receipts)
        await ui.press("alt+r", "enter")
        await ui.sees("Retry with the text alone?")
        await ui.press("enter")
        await ui.until(lambda: ui.screen.is_active)
        assert "Taken back" not in ui.words and len(wire.requests) == 1


async def test_a_dial_that_was_only_picked_is_not_listed_as_run(app, machine, wire):
    async with app(ChoiceRequest("gpt-6-luna", "low")) as ui:
        await ui.say("one")
        await ui.pick("gpt-6-sol high")
        await ui.until(
            lambda: (
                '"gpt-6-sol"' in record_of(machine, ui.workspace.chat.resume_id).read_text().split("task_complete")[-1]
            )
        )
    (row,) = machine.json("chats")["chats"]
    assert (row["model"], row["last_run"]["model"], row["last_run"]["effort"]) == ("gpt-6-sol", "gpt-6-luna", "low")


async def test_a_command_that_no_model_saw_is_not_reported_as_taken_back(app, machine, wire):
    async with app(ChoiceRequest(MODELS["claude"])) as ui:
        await ui.say("one")
        await ui.press(["/context"], "enter")
        await ui.until(lambda: len(messages(ui)) == 2 and not ui.workspace.controller.busy)
        resume_id = ui.workspace.chat.resume_id
    plain(machine, "claude", "two", "low", resume_id)
    async with app() as ui:
        await ui.until(lambda: "two" in messages(ui))
        assert not any(isinstance(entry, TakenBack) for entry in ui.workspace.controller.entries)


async def test_our_own_earlier_dials_that_are_recorded_late_do_not_undo_a_pick(app, machine, wire):
    async with app(ChoiceRequest("gpt-5.5", "high")) as ui:
        await ui.say("first")
        controller = ui.workspace.controller
        await controller.start_early()
        machine.signal("codex", signal.SIGSTOP)
        await ui.press("alt+comma")
        await ui.until(lambda: controller.session.conversation._server._waiting)
        await ui.press("alt+comma")
        controller.stop()
        machine.signal("codex", signal.SIGCONT)
    async with app(chat_id=controller.chat.id) as ui:
        await ui.workspace.controller.catch_up()
        await ui.say("second")
    assert wire.dials("second") == ("gpt-5.5", "low")
