"""Starts, resumes or forks a Codex thread, and sets its model, effort and mode."""

import asyncio

from ...catalog.json_text import value_at
from ...catalog.modes import Mode
from ..contract import SessionSetup
from ..process.stdio import Message
from ..wire import WireModel
from . import files, gateway, launch, modes, trial
from .launch import TITLE
from .record_files import record_path
from .server import AppServer, serving


class ThreadRow(WireModel):
    id: str
    path: str | None = None  # of its rollout
    model: str | None = None
    reasoning_effort: str | None = None


class ThreadReply(WireModel):
    thread: ThreadRow


class Thread:
    def __init__(self, server: AppServer, reply: Message) -> None:
        self.id = ThreadReply.read(reply, TITLE).thread.id
        self._server, self._sandbox = server, modes.sandbox_of(reply)
        self._plans = value_at(reply, ("collaborationMode", "mode")) == modes.PLAN_ID

    @property
    def mode(self) -> Mode:
        return modes.planning_in(self._sandbox) if self._plans else self._sandbox

    def choice_params(self, setup: SessionSetup) -> Message:
        tier = {"serviceTier": launch.service_tier(setup)}
        if setup.level:
            return {"model": setup.model.id, "effort": setup.level} | tier
        return self._collaboration(setup, self._plans) | tier  # a null effort keeps the one before. This clears it

    async def set_mode(self, mode: Mode, setup: SessionSetup) -> None:
        """Codex keeps the mode with the thread, also for its own interface. A turn under way keeps its old one."""
        config = (await self._server.config(setup.workdir.folder)).config
        sandbox = config.sandbox if mode.plans else mode
        params = self._collaboration(setup, mode.plans) if mode.plans != self._plans else {}
        if sandbox.id != self._sandbox.id:
            params |= modes.sandbox_params(sandbox, config.workspace_options)
        await self._server.request("thread/settings/update", threadId=self.id, **params)
        self._sandbox, self._plans = sandbox, mode.plans

    def _collaboration(self, setup: SessionSetup, plans: bool) -> Message:
        settings = {"model": setup.model.id, "reasoning_effort": setup.level, "developer_instructions": None}
        return {"collaborationMode": {"mode": modes.PLAN_ID if plans else "default", "settings": settings}}


async def read_thread(server: AppServer, thread_id: str) -> ThreadRow:
    return ThreadReply.read(await server.request("thread/read", threadId=thread_id), TITLE).thread


async def _is_saved(setup: SessionSetup) -> bool:
    return bool(setup.resume_id and await asyncio.to_thread(record_path, setup.resume_id))


async def open_thread(server: AppServer, setup: SessionSetup, with_mcp: bool = True) -> Thread:
    """Starts or resumes a thread with the user's own sandbox. Passing `sandbox` would write trust into config.toml."""
    params: Message = {"cwd": str(setup.workdir.folder), "model": setup.model.id}
    params["serviceTier"] = launch.service_tier(setup)
    config: Message = {files.EFFORT: setup.level} if setup.level else {}
    if setup.gateway:
        params["modelProvider"] = gateway.PROVIDER
    if setup.trial:
        params |= trial.THREAD
    if setup.trial or not with_mcp:
        servers = (await server.config(setup.workdir.folder)).config.mcp_servers
        config["mcp_servers"] = {name: {"enabled": False} for name in servers}
    method = "thread/start"
    if await _is_saved(setup):
        method = "thread/fork" if setup.fork else "thread/resume"
        params |= {"threadId": setup.resume_id, "excludeTurns": True}
    return Thread(server, await server.request(method, config=config, **params))


async def saved_thread(setup: SessionSetup, title: str) -> tuple[str, list[str]]:
    """Returns a thread's id, and the options with which Codex's own interface resumes it in the chat's mode."""
    command = launch.base_command(setup)
    # Started even for a saved thread, to refresh the login: Codex's own interface would not wait for the login lock.
    async with serving(command.argv, setup.workdir.folder, command.env) as server:
        thread = await open_thread(server, setup, with_mcp=False)  # one would hold up Codex's exit for seconds
        if thread.id != setup.resume_id:  # a new thread is saved by naming it
            await server.request("thread/name/set", threadId=thread.id, name=title)
        # In a folder that Codex does not trust yet, it is for its own interface to grant the usual sandbox.
        config = (await server.config(setup.workdir.folder)).config
        is_usual = setup.mode == config.sandbox
        if setup.mode and setup.mode.id != thread.mode.id and (setup.resume_id or not is_usual):
            await thread.set_mode(setup.mode, setup)
            await read_thread(server, thread.id)  # which waits for the change
    await server.wait_for_exit()  # while it holds the thread, Codex's own interface would open that read-only
    # A thread keeps a profile, but not a sandbox with the user's own options.
    is_lost = setup.mode == modes.WORKSPACE and not is_usual and config.workspace_options
    return thread.id, launch.override("sandbox_mode", "workspace-write") if is_lost else []
