"""The levels that Codex replaces with another value when it sends them."""

from ...catalog.explanation import Resolution
from ...catalog.models import Model

SPELLINGS = {"persistent": "disabled"}


def apply_rewrites(effort: Resolution, model: Model) -> None:
    level = str(effort.sent)
    if level == "ultra":
        effort.change_to(model.ultra_sends, "Ultra is never sent, and lets the model use subagents")
    elif level in SPELLINGS:
        effort.change_to(SPELLINGS[level], "Codex's word for it")
    elif level.isdecimal():
        effort.sent = int(level)
