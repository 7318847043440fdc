"""The list of harnesses. To add one, give it a folder and add it to `real_harnesses`."""

from collections.abc import Iterable

from ..catalog.gateways import Gateway
from .capabilities import RunsGateways
from .claude.harness import ClaudeCode
from .codex.harness import Codex
from .contract import Harness
from .gateways.harness import GatewayHarness
from .opencode.harness import OpenCode
from .pi.harness import Pi


def real_harnesses() -> list[Harness]:
    return [ClaudeCode(), Codex(), OpenCode(), Pi()]


def gateway_runners() -> dict[str, RunsGateways]:
    return {harness.name: harness for harness in real_harnesses() if isinstance(harness, RunsGateways)}


def gateway_harnesses(gateways: Iterable[Gateway]) -> list[Harness]:
    runners = gateway_runners()
    return [GatewayHarness(gateway, runners[gateway.runs_on]) for gateway in gateways]
