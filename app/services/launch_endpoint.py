"""For `run`: records the endpoint of the conversation that it starts, and keeps a resumed one on its own."""

from collections.abc import Sequence
from uuid import uuid4

from ...catalog.choice import Choice
from ...catalog.errors import TwodialsError
from ...harnesses.capabilities import RunsGateways
from .context import Context
from .conversation_list import find_conversation
from .endpoints import get_runner_name, list_gateway_names, match_endpoint


def _get_shared_runner(context: Context, harness: str) -> RunsGateways | None:
    """Return the harness that runs `harness`, if a gateway shares its records."""
    runner = context.lists.harness(get_runner_name(context, harness))
    if isinstance(runner, RunsGateways) and list_gateway_names(context, runner.name):
        return runner
    return None


def require_same_endpoint(context: Context, choice: Choice, args: Sequence[str]) -> None:
    """Raise if `args` resume a conversation that may have run on another endpoint than that of `choice`."""
    runner = _get_shared_runner(context, choice.harness)
    resumed_id = runner and runner.find_resumed_id(args, context.folder)
    row = resumed_id and find_conversation(context, resumed_id)
    if not (runner and row and row.summary):
        return
    context.lists.ensure_blocking([runner.name])
    match = match_endpoint(context, runner.name, row.summary)
    if match.is_certain and match.harness == choice.harness:
        return
    origin = "may have run on another endpoint"
    if match.is_certain:
        origin = f"ran on {context.lists.listing(match.harness).title}"
    raise TwodialsError(
        f"That conversation {origin}, and the remembered model would send its history to "
        f"{context.lists.listing(choice.harness).title}. Name the model with --model"
    )


def record_launch_endpoint(context: Context, choice: Choice, args: Sequence[str]) -> list[str]:
    """Record the endpoint of the conversation that `args` start. Return the options to put before `args`."""
    runner = _get_shared_runner(context, choice.harness)
    if not runner:
        return []
    conversation_id = str(uuid4())
    id_args = runner.build_conversation_id_args(args, conversation_id)
    if id_args:
        context.endpoint_log.record_conversation(conversation_id, choice.harness)
    elif runner.gateway_provider_id and choice.harness != runner.name:
        context.endpoint_log.record_launch(str(context.folder), choice.model, choice.harness)
    context.saver.flush()  # after a failure the endpoint is unknown, so the user is asked
    return id_args
