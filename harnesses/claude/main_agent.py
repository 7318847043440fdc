"""The agent that runs as the chat itself, by --agent or the `agent` setting. Its model applies, and not its effort."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from ...catalog.explanation import Source, sources_in
from ...catalog.text import one_line
from .control import ControlClient
from .flags import Flags
from .layers import ClaudeLayer, Pin, loaded_layers, read_layers
from .plugins import Plugin, find_plugins


def main_agent_pin(folder: Path, flags: Flags, layers: Sequence[ClaudeLayer], plugins: Sequence[Plugin]) -> Pin:
    settings = sources_in([*layers, *(plugin.layer for plugin in plugins)], "agent")
    if not (name := flags.agent or next((source.value for source in settings), None)):
        return Pin()
    from ...catalog.subagents import find_subagent
    from .subagent_files import find_agents

    agents = find_agents(folder, flags, plugins)
    by_short_name = [agent for agent in agents if agent.plugin and agent.loads and agent.name.endswith(f":{name}")]
    agent = find_subagent(name, agents) or (by_short_name[0] if len(by_short_name) == 1 else None)
    if not agent:
        return Pin(doubts=[f"twodials finds no agent named {one_line(name, 100)} that loads here"])
    pin = Pin(doubts=[agent.doubt] if agent.doubt else [])
    if agent.pinned_model:
        where = f"{agent.path or 'the agent ' + name}: model"
        pin.model = Source("file", where, agent.pinned_model, path=agent.path, key="model")
    return pin


async def follow_main_agent(probe: ControlClient, folder: Path) -> None:
    """Puts an initialized probe, which loads no agent, on the model that the `agent` setting gives a plain start."""

    def pinned(layers: Sequence[ClaudeLayer]) -> Source | None:
        return main_agent_pin(folder, Flags(), layers, find_plugins(folder, Flags(), layers).plugins).model

    layers = await asyncio.to_thread(read_layers, folder)
    if not await asyncio.to_thread(pinned, layers):
        return
    if model := await asyncio.to_thread(pinned, loaded_layers(layers, await probe.settings())):
        await probe.apply({"model": model.value})
