"""How Claude Code reads the model and the effort of a subagent's definition."""

import re

from ...catalog.lookup import closest_id
from ...catalog.models import Listing, Model
from ...catalog.names import ALIAS_NAMES, display_name, split_long_context
from ...catalog.subagents import Finding, Subagent, SubagentFormat, model_id_finding
from .layers import LEVELS, level_named

FILE_FORMAT = SubagentFormat("frontmatter", "effort", LEVELS, level_named)
INHERIT = "inherit"
_ALIASES = Listing("", "", tuple(Model("", alias, "") for alias in (*ALIAS_NAMES, INHERIT)))


def with_choice(agent: Subagent, model: str | None, effort: str | None = None) -> Subagent:
    agent.model, agent.effort = model or None, effort or None
    agent.inherits_model = (model or "").lower() == INHERIT
    return agent


def check_model_id(written: str, listing: Listing, line: int) -> Finding | None:
    bare = split_long_context(written)[0].lower()
    if bare == "default":
        return Finding("wrong-model", "default is sent as if it were an id", "Use inherit, or name a model", line)
    if bare in ALIAS_NAMES:
        return None
    dashed = re.sub(r"[ .]", "-", bare)
    is_name = re.fullmatch(r"claude-[a-z]+-[4-9](-\d)?", dashed) and display_name(dashed).lower() == bare
    meant = closest_id(bare, [_ALIASES], 0.75) if bare.isalpha() else None
    if re.fullmatch(r"claude-[a-z]+-\d\.\d", bare):
        meant = dashed
    return model_id_finding(written, listing, line, dashed if is_name else None, meant)
