"""A picture of each screen, and a recording. Run by `make screenshots`.

The app runs on the real harnesses in a scratch home. The replies, their tokens, the plan and the gateway are the
mock's, and the week of usage is the demo's. `--size 80x24 --to FOLDER` makes a set to check another size with.
"""

import argparse
import asyncio
import os
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

from PIL.Image import Dither

from screenshots.camera import picture_of
from tests.support.machine import Machine
from tests.support.mock import Behaviour
from tests.support.screen import running
from tests.support.subscription import PlanServer
from twodials.app.services.context import Context
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.levels import LEVELS

_parser = argparse.ArgumentParser(description=__doc__)
_parser.add_argument("--size", type=lambda text: tuple(map(int, text.split("x"))), default=(100, 28))
_parser.add_argument("--to", type=Path, default=Path(__file__).parent)
OPTIONS = _parser.parse_args()
HERE, SIZE = OPTIONS.to, OPTIONS.size
HERE.mkdir(parents=True, exist_ok=True)
_QUESTION = "Why does checkout retry a 400?"
_REPLY = """The loop in `retry.py` catches **every** HTTP error, so a `400` is sent five times. Only some are worth \
another try:

```python
if response.status not in (429, 502, 503):
    raise
```"""
_AGENTS = {
    "code-reviewer": "description: Reviews a diff\nmodel: sonnet",
    "test-writer": "description: Writes tests\nmodel: claude-sonnet-4-6\neffort: xhigh",
    "researcher": "description: Reads around a problem",
    "architect": "description: Plans a change\nmodel: opus\neffortLevel: high",
    "release-notes": "model: haiku",
}
_GATEWAY_IDS = ("z-ai/glm-4.6", "deepseek/deepseek-v3.2", "openai/gpt-oss-120b", "qwen/qwen3-coder", "x-ai/grok-4")


def behave(seen):
    depth = LEVELS.index(seen.effort) if seen.effort else 0
    thinking = 110 * depth**2
    if "Test it" in seen.prompt:
        return Behaviour(
            "", tool=("Bash", {"command": "pytest tests/test_retry.py -x", "description": "Test the retries"})
        )
    return Behaviour(_REPLY if depth > 1 else "It looks fine.", 0.4 * depth, thinking, thinking + 90)


def furnish(machine, mock):
    mock.behave = behave
    levels = {"supported_efforts": ["low", "medium", "high"]}
    mock.routes["/v1/models"] = {
        "data": [
            {"id": each, "context_length": 131_072, "pricing": {"prompt": 4e-7, "completion": 16e-7}}
            | ({"reasoning": levels} if "coder" not in each else {})
            for each in _GATEWAY_IDS
        ]
    }
    mock.sign_in(machine)
    machine.twodials("gateway", "add", "work", "--url", mock.url, "--runs-on", "codex", "--model", _GATEWAY_IDS[0])
    machine.write("~/.claude/settings.json", {"model": "sonnet", "effortLevel": "high"})
    machine.write(".claude/settings.json", {"effortLevel": "low"})
    machine.twodials("models")


def hold_conversations(machine):
    """In the harnesses themselves, each some time ago."""
    claude, codex = [str(machine.bin / "claude"), "-p"], [str(machine.bin / "codex"), "exec", "--skip-git-repo-check"]
    for hours, argv in (
        (75, [*codex, "--model=gpt-5.5", "Draft the release notes"]),
        (27, [*claude, "--model=haiku", "--effort=low", "Write the migration for gift cards"]),
        (3, [*codex, "--model=gpt-6-sol", "-c", "model_reasoning_effort=xhigh", "Find the flaky test"]),
        (0.4, [*claude, "--model=opus", "--effort=max", "Why is the basket's total off by a cent?"]),
    ):
        machine.run(*argv)
        newest = max(machine.home.glob(".c*/*s/**/*-*.jsonl"), key=lambda path: path.stat().st_mtime)
        os.utime(newest, (time.time() - hours * 3600,) * 2)


async def picture(ui, name, *texts, close=True):
    await ui.sees(*texts)
    await ui.wait_until_unguarded()
    ui.app.screen.refresh()  # reading a dialog as text has drawn it without what lies behind
    await ui.pilot.pause(0.4)
    picture_of(ui.app).quantize(128, dither=Dither.NONE).save(HERE / f"{name}.png", optimize=True)
    while close and (ui.screen.panel or not ui.screen.is_active):
        await ui.press("escape")
        await ui.pilot.pause(0.1)


async def chats(ui):
    await ui.sees("limit 42% used")
    await ui.press("ctrl+s")
    await ui.say(_QUESTION)
    await picture(ui, "chat", "thinking")
    await ui.press("ctrl+l", ["claude-sonnet-4-6"])
    await ui.sees("uncached")
    await ui.press("enter")
    await ui.pick("opus xhigh")
    await ui.press("ctrl+l", "down")
    await picture(ui, "picker", "is not available", "uncached", "3 / 15")
    await ui.pick("gpt-5.5 high")
    await picture(ui, "carry-over", "Carry it over")
    await ui.press("ctrl+g")
    await picture(ui, "wrong-answer", "It did not try")
    await ui.press("f3")
    await picture(ui, "why", "Model:")
    await ui.press(["Test it"], "enter")
    await picture(ui, "permission", "wants to run")
    await ui.idle()
    for level in ("low", "high"):
        await ui.pick(level)
        for _ in range(3):
            await ui.say(_QUESTION)
    await ui.press("ctrl+t")
    await picture(ui, "slider", "Your own medians")


async def other_screens(ui, machine):
    for name, fields in _AGENTS.items():
        machine.write(f".claude/agents/{name}.md", f"---\nname: {name}\n{fields}\n---\nDo it.\n")
    await ui.press("f5")
    await picture(ui, "subagents", "5 subagents")
    await asyncio.to_thread(hold_conversations, machine)
    await ui.press("ctrl+r")
    await picture(ui, "chats", "5 chats")
    await ui.press("f7")
    await picture(ui, "settings", "Add a gateway", close=False)
    await ui.press("down", "enter", "enter", "down", "enter")
    await picture(ui, "gateway-form", "openrouter.ai", close=False)
    await ui.press("escape", "up", "enter")
    await ui.sees("Choose its models")
    await ui.press("enter")
    await picture(ui, "gateway-models", "1 of 5 ticked")
    await ui.press("ctrl+n", [_QUESTION], "f6")
    for step, keys in (("to compare", []), ("Trials at", []), ("Expected text", [["429"]]), ("Run the", [])):
        await ui.sees(step)
        await ui.press(*keys, "enter")
    await picture(ui, "compare", "Cheapest")
    await ui.press("f1")
    await picture(ui, "help", "In the composer")
    await ui.press("ctrl+p")
    await picture(ui, "palette", "Pick a model")
    ui.app.theme = "twodials-light"
    await ui.press("ctrl+l", ["sol ultra"])
    await picture(ui, "light", "Ultra is sent as")


async def record(ui):
    frames = []

    async def frame(caption, milliseconds, *keys):
        await ui.press(*keys)
        await ui.pilot.pause(0.15)
        frames.append((picture_of(ui.app, caption), milliseconds))

    async def pick(query):
        await frame("ctrl+l", 900, "ctrl+l")
        for at, key in enumerate(query, 1):
            await frame(query[:at], 160 if at < len(query) else 2200, [key])
        await frame("enter", 2200, "enter")

    await ui.sees("limit 42% used")
    await frame("", 1000)
    for query in ("opus max", "gpt-5.5", "sol"):
        await pick(query)
    await frame("ctrl+t", 900, "ctrl+t")
    for _ in range(2):
        await frame("←", 700, "left")
    await frame("enter", 2000, "enter")
    images, durations = zip(*frames, strict=True)
    palette = max(images, key=lambda image: len(image.getcolors(2**16))).quantize(
        64
    )  # one for all, so that each frame holds only what changed
    images = [image.quantize(palette=palette, dither=Dither.NONE) for image in images]
    images[0].save(HERE / "picking.gif", save_all=True, append_images=images[1:], duration=durations, loop=0)


async def main():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root, PlanServer() as mock:
        machine = Machine(root)
        furnish(machine, mock)
        app = partial(running, partial(Context.real, machine.project))
        with patch.dict(os.environ, machine.env, clear=True):
            async with app(size=(80, 24)) as ui:
                await record(ui)
            (machine.ours / "layout.toml").unlink()
            async with app(ChoiceRequest("opus", "xhigh"), size=SIZE) as ui:
                await chats(ui)
                await other_screens(ui, machine)
            async with running(partial(Context.for_demo, machine.project, machine.root / "demo"), size=SIZE) as ui:
                await ui.press("f8")
                await picture(ui, "usage", "at API prices")


if __name__ == "__main__":
    asyncio.run(main())
