"""Explains whether Claude Code sends Fast. With -p, the value is its own answer."""

from collections.abc import Sequence

from msgspec.structs import replace

from ...catalog.explanation import Explanation, Ignored, Resolution, Source, sources_in
from ...catalog.models import Model
from ...catalog.names import bare_id
from .flags import Flags
from .launch import FAST_KEY
from .layers import ClaudeLayer
from .settings_reply import ON_A_PLAN, StartReply

ON_THE_WIRE = "fast"
_NOT_ASKED_FOR = "sdk_opt_in_required"


def explain_fast(
    result: Explanation, flags: Flags, layers: Sequence[ClaudeLayer], start: StartReply, has_fast: bool
) -> None:
    """Fills in `result.fast`, once its model is known. `has_fast` says whether that model has Fast."""
    printing = flags.line.has("--print")
    each_time = next((source.value == "true" for source in sources_in(layers, "fastModePerSessionOptIn")), False)
    saved_is_ignored = Ignored.NOT_IN_THIS_MODE if printing else Ignored.ASKED_EACH_TIME if each_time else None
    sources = [
        replace(source, ignored=saved_is_ignored) if source.kind != "flag" and source.value == "true" else source
        for source in sources_in(layers, FAST_KEY)
    ]
    fast = result.fast = Resolution.first_active(sources, Source.default("Claude Code's own default", "off"))
    fast.sent = ON_THE_WIRE if fast.sent == "true" else None
    is_on, reason = start.fast_mode_state == "on", start.fast_mode_disabled_reason
    is_fable = _is_fable(str(result.model.sent))
    if not fast.sent:
        if is_on:
            fast.sent = ON_THE_WIRE
            result.doubts.append("Claude Code reports Fast as on, which none of the sources we know gives")
    elif reason and reason != _NOT_ASKED_FOR:
        fast.change_to(None, f"Claude Code reports {reason}")
    elif not has_fast:
        fast.change_to(None, "the model lacks Fast")
        if fast.source and fast.source.kind != "flag" and "opus" in bare_id(str(result.model.sent)):
            result.doubts.append(f"A saved {FAST_KEY} can make Claude Code start on an earlier Opus that has Fast")
    elif fast.source and fast.source.kind != "flag":
        if is_fable:
            fast.change_to(None, f"Claude Code passes over a saved {FAST_KEY} on this model")
        else:
            result.doubts.append(f"Claude Code obeys a saved {FAST_KEY} only once it has checked the account")
    elif is_fable and not flags.model:
        fast.change_to(None, "Claude Code starts this model with Fast only when --model names it")
        if is_on:  # 2.1.328 says so, and sends none
            result.doubts.append("Claude Code reports Fast as on, but has been seen not to send it in this case")
    elif not is_on:
        fast.sent = None
        result.doubts.append("Claude Code does not report Fast as on, and gives no reason")
    elif start.account.get("subscriptionType"):
        result.doubts.append(ON_A_PLAN)


def subagent_fast(chats: Resolution, chat_model: str, model: Model | None) -> Resolution:
    """A subagent takes the chat's speed where its own model can."""
    fast = Resolution(chats.sent, Source.chat(str(chats.sent or "off")))
    if not (model and model.fast_factors):
        fast.change_to(None, "the model lacks Fast")
    elif _is_fable(model.sent_id) and not _is_fable(chat_model):
        fast.change_to(None, "Fable runs with Fast only in a chat on Fable")
    return fast


def _is_fable(model_id: str) -> bool:
    """Fable lists Fast, but is sent it only where the user has named that model for the chat."""
    return "fable" in bare_id(model_id)
