"""The docs' commands run, and what the docs point at exists."""

import re
import shlex
import sys

import pytest

from tests.support.machine import ROOT, TWODIALS
from tests.support.terminal import Terminal
from twodials.app.cli.arguments import build_parser
from twodials.app.tui.actions import ACTIONS, key_label

PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.M | re.S)


def commands(page):
    return [line.partition("  #")[0].strip() for block in blocks(page, "sh") for line in block.splitlines()]


@pytest.mark.parametrize("page", [page for page in PAGES if any("twodials" in line for line in commands(page))])
def test_the_commands_of_a_page_run_in_their_order(machine, wire, page):
    wire.routes["/v1/models"] = {"data": [{"id": "glm-4.6"}]}
    machine.env |= {"LITELLM_API_KEY": "made-up", "PATH": f"{machine.bin}:{sys.prefix}/bin"}
    machine.program("make", "")
    machine.write(".claude/agents/r.md", "---\nname: code-reviewer\ndescription: Reviews\nmodel: sonnet\n---\nGo.\n")
    for line in (line for line in commands(page) if re.search(r"\btwodials\b", line)):
        words = shlex.split(line)
        if words[0] == "twodials" and "--" not in words and not build_parser().parse_args(words[1:]).command:
            with Terminal([TWODIALS, *words[1:]], env=dict(machine.env), cwd=machine.project) as terminal:
                terminal.wait("Reasoning effort:")
                terminal.send("\x11")
                assert terminal.exit_status() == 0
        else:
            done = machine.run("bash", "-c", line.replace("http://localhost:4000", wire.url))
            assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"


def test_the_example_settings_are_read_whole(machine, wire):
    machine.write(machine.ours / "settings.json", blocks("files.md", "json")[0])
    done = machine.twodials("run", "--template", "review", "--dry-run")
    assert "--model=opus --effort=max" in done.stdout and "settings.json" not in done.stderr
    assert [each["levels"] for each in machine.json("models", "--harness", "local")["models"]] == [
        [],
        ["low", "medium", "high"],
    ]


@pytest.mark.parametrize("page", PAGES)
def test_links_and_make_targets_exist(page):
    text = PAGES[page].read_text()
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
    for target in re.findall(r"(?:^|`)make ([a-z-]+)", text, re.M):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text()


def test_every_key_is_in_the_manual():
    manual = PAGES["screen.md"].read_text()
    assert all(f"`{key_label(action.key)}`" in manual for action in ACTIONS if action.key)
