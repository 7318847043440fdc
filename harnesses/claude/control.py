"""Claude Code's stream-json control protocol."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from ...catalog.json_text import value_at
from ...catalog.text import one_line
from ..process.stdio import JsonProcess, Message, RefusedError
from ..releases import ask_version, require_release
from ..system import import_in_thread
from .files import CONFIG_FOLDER, OLDEST_RELEASE, TITLE, config_folder

if TYPE_CHECKING:
    from .settings_reply import SettingsReply

STDIO = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
LOGGED_OUT = "Claude Code is not logged in. Run `claude auth login`"


class ControlClient(JsonProcess):
    def __init__(self) -> None:
        super().__init__(TITLE, refresh_marker=config_folder() / ".oauth_refresh.lock")

    def received(self, message: Message) -> None:
        if message.get("type") == "control_response":
            self.settle(message["response"]["request_id"], message["response"])
        else:
            self.on_message(message)

    async def request(self, subtype: str, **fields: object) -> object:
        request = {"subtype": subtype, **fields}
        reply = await self.call(lambda call_id: {"type": "control_request", "request_id": call_id, "request": request})
        if reply.get("subtype") != "success":
            raise RefusedError(f"{TITLE} refused {subtype}: {one_line(str(reply.get('error')), 300)}")
        return reply.get("response", {})

    async def initialize(self) -> object:
        """Returns Claude Code's description of itself, and notes where it keeps its settings. Refuses an old one."""
        reply = await self.request("initialize")
        version = value_at(reply, ("claude_code_version",)) or await ask_version("claude")  # old ones leave it out
        require_release(TITLE, str(version), OLDEST_RELEASE)
        if isinstance(styles := value_at(reply, ("user_output_styles_dir",)), str):
            CONFIG_FOLDER.report(Path(styles).parent)
        return reply

    def respond(self, request_id: str, **fields: object) -> None:
        self.send({"type": "control_response", "response": {"request_id": request_id, **fields}})

    async def apply(self, settings: Message) -> None:
        """Changes settings for this process only. Unlike set_model, it makes no request to the model."""
        await self.request("apply_flag_settings", settings=settings)

    async def settings(self) -> SettingsReply:
        """Returns the settings in force. Pydantic loads meanwhile, which takes about as long as Claude Code's start."""
        reply, _ = await asyncio.gather(self.request("get_settings"), import_in_thread(".settings_reply", __package__))
        from .settings_reply import SettingsReply

        return SettingsReply.read(reply, TITLE)
