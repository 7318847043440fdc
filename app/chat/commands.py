"""The commands on offer in a window's chats, and the dials that one of them would run with."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from ...catalog.commands import Command, arguments_of, command_dials, command_name, find_command, with_ours
from ...catalog.conversation import Entry, Receipt
from ...catalog.errors import TwodialsError
from ...catalog.models import Model
from ...catalog.names import same_model
from ...harnesses.capabilities import HasSubagents, SubagentSet
from ...harnesses.contract import AppliedChoice, SessionSetup
from ..services.context import Context
from .controller import ChatController


class CommandLists:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._lists: dict[str, list[Command]] = {}
        self._subagents: dict[str, SubagentSet] = {}  # by harness, if one of its commands runs in a subagent

    def has_loaded(self, harness: str) -> bool:
        return harness in self._lists

    def of(self, harness: str) -> list[Command]:
        """Until the harness has answered, these are only ours."""
        return self._lists.get(harness) or with_ours([])

    def named_by(self, draft: str, model: Model, entries: Sequence[Entry]) -> Command | None:
        """Returns the draft's command, with the effort that it gets from its arguments or from the chat so far."""
        if not (command := (name := command_name(draft)) and find_command(self.of(model.harness), name)):
            return None
        if command.keeps_level and model.effort_keeps_cache:
            last = next((entry for entry in reversed(entries) if isinstance(entry, Receipt)), None)
            if last and last.effort and same_model(last.answered, model.sent_id):
                return replace(command, effort=last.effort)
        return command.with_arguments(arguments_of(draft[:1000]))

    def as_run_by_subagent(self, command: Command, setup: SessionSetup) -> Command:
        """Gives a command the dials of the subagent that runs it. Its doubt stays where those are not sure."""
        from ...catalog.subagents import find_subagent

        found = self._subagents.get(setup.model.harness)
        if not (found and (agent := find_subagent(command.subagent, found.agents))):
            return command
        agent = replace(agent, model=command.model or agent.model, effort=command.effort or agent.effort)
        listing = self._context.lists.listing(setup.model.harness)
        planner = setup.model.plan_id if setup.planning else None
        level = setup.model.level_sent(setup.effort, planning=True) if planner else setup.level
        chat = AppliedChoice(planner or setup.model.sent_id, level)
        run, model = found.explain_run(agent, chat, listing, setup.model.sent_id)
        if not model or run.doubts or (model.levels and run.effort.sent not in model.levels):
            return command
        is_chats = same_model(model.sent_id, chat.model)
        effort = "" if is_chats and run.effort.sent == chat.level else run.effort.sent or ""
        doubt = command.doubt if command.model else ""  # an alias of its own may be read otherwise than an agent's
        return replace(command, model="" if is_chats else model.id, effort=effort, doubt=doubt)

    async def load(self, harness: str, controller: ChatController) -> None:
        """Asks the chat's own harness, which starts only in a trusted folder. Else asks in a way that runs nothing."""
        lists, listed = self._context.lists, []
        with suppress(TwodialsError):
            if conversation := await controller.running_conversation():
                listed = await conversation.list_commands()
        listed = listed or await lists.harness(harness).list_commands(lists.workdir)
        models, implementation = [command.model for command in listed if command.model], lists.harness(harness)
        if (names := {command.subagent for command in listed} - {""}) and isinstance(implementation, HasSubagents):
            import asyncio

            found = self._subagents[harness] = await asyncio.to_thread(
                implementation.subagents, lists.workdir, (), True
            )
            models += found.model_ids_in_use([agent for agent in found.agents if agent.name in names])
        if models:
            await lists.ensure(harness, list(dict.fromkeys([*self._context.ids_in_use(harness), *models])))
        self._lists[harness] = with_ours(listed)

    def setup_for(self, command: Command, setup: SessionSetup) -> SessionSetup:
        """Returns what the command is sent with, in a chat that has this setup."""
        if not command.has_own_dials:
            return setup
        listing = self._context.lists.listing(setup.model.harness)
        variable_wins = bool(listing.effort_variable) and not setup.effort
        own_model = listing.find(command.model)
        model, effort = command_dials(command, setup.model, own_model, setup.effort, setup.planning, variable_wins)
        return replace(setup, model=model, effort=effort, fast=setup.fast and bool(model.fast_factors))
