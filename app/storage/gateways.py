"""The gateways in settings.json. An API key is never stored, only the name of its environment variable."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from ...catalog.errors import TwodialsError, UsageError
from ...catalog.gateways import Gateway, GatewayModel, checked_key_env, checked_name, checked_url
from ...harnesses.capabilities import OptionalHarness
from ...harnesses.registry import gateway_runners, real_harnesses
from .settings import Settings, key_in
from .stored_choice import read_record
from .versioned_file import Table, section


class _Record(Struct):
    url: str
    runs_on: str
    key_env: str | None = None
    models: list[Any] = []


def checked_gateway_name(name: str, is_new: bool = True) -> str:
    """A gateway that is stored already may keep the name of an optional harness."""
    reserved = (harness for harness in real_harnesses() if is_new or not isinstance(harness, OptionalHarness))
    return checked_name(name, taken=[harness.name for harness in reserved])


def checked_key_variable(name: str | None) -> str | None:
    return checked_key_env(name, [used for runner in gateway_runners().values() for used in runner.key_variables])


def checked_gateway(name: str, url: str, runs_on: str, key_env: str | None, models: list[Any] | None = None) -> Gateway:
    if runs_on.lower() not in gateway_runners():
        raise UsageError(f"A gateway runs on {' or '.join(gateway_runners())}")
    name, url, key_env = checked_gateway_name(name, is_new=False), checked_url(url), checked_key_variable(key_env)
    return Gateway(name, url, runs_on.lower(), key_env, models or [])


class Gateways:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def all(self) -> dict[str, Gateway]:
        settings, gateways = self._settings, {}
        for name, raw in settings.read("gateways", dict).items():
            where = f"{settings.path}: gateways.{name}"
            try:
                if record := read_record(raw, _Record, where, settings.problems):
                    gateway = checked_gateway(name, record.url, record.runs_on, record.key_env, record.models)
                    gateways[gateway.name] = gateway
            except TwodialsError as problem:
                settings.problems.append(f"{where} is skipped: {problem}")
        return gateways

    def named(self, name: str) -> Gateway:
        if not (gateway := self.all().get(name.lower())):
            raise UsageError(f"There is no gateway {name!r}. `twodials gateway list` shows them")
        return gateway

    def save(self, gateway: Gateway, models: Sequence[GatewayModel] | None = None) -> None:
        """Adds or updates the gateway. Without `models`, it keeps those already chosen."""
        fields: Table = {"url": gateway.url, "runs_on": gateway.runs_on, "key_env": gateway.key_env}
        if models is not None:
            fields["models"] = msgspec.to_builtins(list(models))

        def put(gateways: Table) -> None:
            section(self._settings.path, gateways, key_in(gateways, gateway.name), dict).update(fields)

        self._settings.change("gateways", dict, put)

    def remove(self, name: str) -> None:
        self._settings.change("gateways", dict, lambda gateways: gateways.pop(key_in(gateways, name), None))
        self._settings.forget(name)
        self._settings.clear_last_harness(name)
