"""Lists Codex's skills and its compaction. Its other commands are part of its own interface."""

from pathlib import Path

from ...catalog.commands import Command
from ..contract import Workdir
from ..wire import WireModel
from .launch import TITLE, program
from .server import AppServer, serving

COMPACT = Command("compact", "Summarize the chat so far, to free its context", takes_arguments=False, keeps_level=True)
# Being here only spares the user a "no such command".
_INTERFACE_ONLY = """agents approve archive cd config copy delete diff experimental export feedback fork goal hooks ide
import init keymap logout mcp memories mention permissions ps recap review side skills status statusline stop subagents
theme worktree"""


class SkillRow(WireModel):
    name: str
    path: str
    description: str = ""
    short_description: str | None = None
    enabled: bool = True


class FolderSkills(WireModel):
    skills: list[SkillRow] = []


class SkillsReply(WireModel):
    data: list[FolderSkills]


async def commands_of(server: AppServer, folder: Path) -> list[Command]:
    reply = SkillsReply.read(await server.request("skills/list", cwds=[str(folder)], forceReload=True), TITLE)
    rows = [row for found in reply.data for row in found.skills if row.enabled]
    skills = [Command(row.name, row.short_description or row.description, path=row.path) for row in rows]
    return [COMPACT, *skills, *(Command(name, needs_interface=True) for name in _INTERFACE_ONLY.split())]


async def commands_without_chat(workdir: Workdir) -> list[Command]:
    async with serving(program(workdir), workdir.folder) as server:
        return await commands_of(server, workdir.folder)
