"""The picker's layout at one terminal size does not depend on the sizes before it."""

import pytest
from msgspec.structs import replace

from tests.support.screen import running
from tests.widgets.test_any_size import resize
from twodials.app.services.context import Context
from twodials.app.storage.home import Home
from twodials.harnesses.demo.catalog import CODEX_MODELS
from twodials.harnesses.demo.harness import Demo, demo_harnesses
from twodials.harnesses.demo.usage import scripted_limits

FOUR_LINE_DRAFT = [["one"], "ctrl+j", ["two"], "ctrl+j", ["three"], "ctrl+j", ["four"]]


class ExtraDemo(Demo):
    async def ask_limits(self, workdir):
        """The demo scripts limits only for `claude` and `codex`."""
        return scripted_limits("codex", False)


def create_four_harness_context(test_env):
    harnesses = demo_harnesses(0)
    for name in ("opencode", "pi"):
        models = tuple(replace(model, harness=name) for model in CODEX_MODELS)
        harnesses.append(ExtraDemo(name, f"{name} (demo)", models, 0, False))
    context = Context(Home.inside(test_env.ours), test_env.project, harnesses, demo=True)
    context.lists.ensure_blocking(context.lists.harnesses)
    return context


@pytest.mark.parametrize("down_count", [0, 1, 7])
async def test_picker_restores_layout_after_resize(machine, down_count):
    async with running(lambda: create_four_harness_context(machine)) as ui:
        await ui.press(*FOUR_LINE_DRAFT, "ctrl+l")
        await ui.sees("pi (demo)")
        # The subagents are read in the background, and their note takes a row from the list.
        await ui.until(lambda: "claude" in ui.workspace.context.subagent_impact)
        await ui.press("down", "up")
        for _ in range(down_count):
            await ui.press("down")
        expected_text = ui.text
        for size in [(1, 1), (12, 4), (200, 2), (3, 50), (80, 24)]:
            await resize(ui, size)
        await ui.until(lambda: ui.text == expected_text)
