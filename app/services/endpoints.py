"""Determines which endpoint has a conversation's history, so that it goes to no other unless the user chooses one.

An endpoint is a gateway, or a harness with one provider and one config directory. A model id alone never identifies it.
"""

from pathlib import Path

from msgspec import Struct

from ...catalog.history import ConversationSummary
from ...catalog.models import Listing
from ...catalog.names import same_model
from ...harnesses.capabilities import RunsGateways
from ...harnesses.gateways.harness import chosen_models
from ...harnesses.system import shown_path
from .context import Context


class EndpointMatch(Struct, frozen=True):
    harness: str  # if not `is_certain`, only the one whose list is used to display the conversation
    is_certain: bool


def describe_endpoint(listing: Listing) -> str:
    """Return the text by which a chat stores and displays its endpoint, or "" if `listing` does not report one."""
    if not (listing.provider and listing.config_folder):
        return ""
    return f"{listing.provider} (config in {shown_path(Path(listing.config_folder))})"


def get_runner_name(context: Context, harness: str) -> str:
    """Return the harness that runs the gateway `harness`, or `harness` itself if it is no gateway."""
    if harness not in context.lists.gateways:
        return harness
    return context.gateways.all()[harness].runs_on


def list_gateway_names(context: Context, runner_name: str) -> list[str]:
    return [name for name in context.lists.gateways if get_runner_name(context, name) == runner_name]


def match_endpoint(context: Context, runner_name: str, summary: ConversationSummary) -> EndpointMatch:
    """Find the endpoint of a conversation in the records of `runner_name`, whose listing must be loaded."""
    runner = context.lists.harness(runner_name)
    if not isinstance(runner, RunsGateways):
        return EndpointMatch(runner_name, is_certain=True)
    gateway_names = list_gateway_names(context, runner_name)
    listing = context.lists.listing(runner_name)
    model_id = summary.dials.model or ""
    started_on = context.endpoint_log.find_harness(summary.id)
    if not started_on and summary.provider_id and summary.provider_id == runner.gateway_provider_id:
        launch_harnesses = context.endpoint_log.find_launch_harnesses(summary.folder, model_id)
        started_on = launch_harnesses.pop() if len(launch_harnesses) == 1 else None
    if started_on in gateway_names:
        return EndpointMatch(started_on, is_certain=True)
    if started_on not in (None, runner_name):  # its gateway has been removed
        return EndpointMatch(runner_name, is_certain=False)
    if started_on or (summary.provider_id and summary.provider_id == listing.provider_id):
        return EndpointMatch(runner_name, is_certain=True)
    offering_names = [name for name in gateway_names if _offers_model(context, name, model_id)]
    if not summary.provider_id and _is_native_model(runner, listing, model_id):
        return EndpointMatch(runner_name, is_certain=not offering_names)
    return EndpointMatch(next(iter(offering_names), runner_name), is_certain=False)


def _offers_model(context: Context, gateway_name: str, model_id: str) -> bool:
    return any(same_model(model.id, model_id) for model in chosen_models(context.gateways.named(gateway_name)))


def _is_native_model(runner: RunsGateways, listing: Listing, model_id: str) -> bool:
    if any(model.listed and model.sent_id == model_id for model in listing.models):
        return True
    return not model_id or ("/" not in model_id and runner.recognizes(model_id))
