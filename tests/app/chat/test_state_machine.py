"""Any run of picks, slides, chats and restarts: what is shown is allowed, is what is sent, and is what is stored."""

import asyncio
import tempfile

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.machine import Machine
from tests.support.screen import scripted, until
from twodials.app.chat.workspace import Workspace
from twodials.app.tui import view
from twodials.catalog.choice import decide_choice, snap_choice
from twodials.catalog.conversation import Receipt
from twodials.catalog.levels import LEVELS, label, nearest
from twodials.harnesses.demo.catalog import CLAUDE_MODELS, CODEX_MODELS

STEPS = st.one_of(
    st.tuples(
        st.just("pick"),
        st.sampled_from(CLAUDE_MODELS + CODEX_MODELS),
        st.sampled_from([None, "default", *LEVELS]),
        st.booleans(),
    ),
    st.tuples(st.just("slide"), st.integers(0, 7), st.booleans()),
    st.tuples(st.just("step"), st.booleans(), st.booleans()),
    st.tuples(st.just("turn"), st.sampled_from([1, -1])),
    st.tuples(st.sampled_from(["new", "close", "reopen", "restart", "send"])),
)


class User:
    """Keeps its own account of the model and the level last picked, for each chat and each harness."""

    def __init__(self, machine):
        self.machine, self.wishes, self.defaults, self.last = machine, {}, {}, (CLAUDE_MODELS[0], None)
        self.was_remembered = {}

    async def start(self):
        self.workspace = Workspace(await asyncio.to_thread(scripted, self.machine))

    def _chose(self, model, level, remember):
        self.wishes[self.workspace.chat.id] = model, level
        self.was_remembered[self.workspace.chat.id] = remember
        if remember:
            self.last = self.defaults[model.harness] = model, level

    @property
    def wish(self):
        return self.wishes.setdefault(self.workspace.chat.id, self.last)

    async def pick(self, model, level, remember):
        workspace, wanted = self.workspace, None if level == "default" else level or self.wish[1]
        choice = decide_choice(model, level, workspace.chat.choice, None)
        (workspace.move_to_new_chat if workspace.dials.leaves_harness(choice) else workspace.dials.commit)(
            choice, remember
        )
        self._chose(model, wanted, remember)

    async def slide(self, stop, remember):
        model = self.wish[0]
        level = [None, *model.levels][stop % (len(model.levels) + 1)]
        self.workspace.dials.commit(snap_choice(model, level), remember)
        self._chose(model, level, remember)

    async def step(self, up, once):
        before = self.workspace.chat.choice
        self.workspace.dials.step_effort(up, once)
        if (after := self.workspace.chat.choice) != before:
            assert not once
            self._chose(self.wish[0], after.effort, self.was_remembered.get(self.workspace.chat.id, True))

    async def turn(self, by):
        self.workspace.cycle_chats(by)

    async def new(self):
        self.workspace.new_chat()

    async def close(self):
        self.workspace.close_chat()

    async def reopen(self):
        for chat in [chat for chat in self.workspace.chats if chat.closed][-1:]:
            self.workspace.select(chat)

    async def restart(self):
        assert not await self.workspace.shut_down()
        await self.start()

    async def send(self):
        shown, controller = view.dials(self.workspace), self.workspace.controller
        self.workspace.send("hello")
        await until(lambda: not controller.busy)
        receipt = controller.entries[-1]
        assert isinstance(receipt, Receipt)
        assert (receipt.answered, receipt.effort) == (self.wish[0].sent_id, shown.level)

    def check(self):
        workspace, (model, wanted) = self.workspace, self.wish
        shown, effort = view.dials(workspace), wanted and nearest(wanted, model.levels)
        assert shown.model == model.name
        assert shown.level == (workspace.dials.once or effort or model.default_level) == workspace.dials.setup().level
        assert (shown.level in model.levels and label(shown.level) in shown.effort) or not (model.levels or shown.level)
        workspace.context.save_now()
        stored = scripted(self.machine)
        for chat in stored.layout.chats():
            assert chat.choice == snap_choice(*self.wishes[chat.id])
        assert workspace.chat.id in [chat.id for chat in stored.layout.chats()] or self.wish == self.last
        assert stored.settings.defaults == {name: snap_choice(*wish) for name, wish in self.defaults.items()}


@settings(max_examples=60)
@given(st.lists(STEPS, min_size=8, max_size=25))
def test_shown_is_allowed_and_sent_and_stored(steps):
    async def play(user):
        await user.start()
        try:
            user.check()
            for name, *arguments in steps:
                await getattr(user, name)(*arguments)
                user.check()
        finally:
            await user.workspace.shut_down()

    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(play(User(Machine(scratch))))
