import pytest

from tests.conformance.agents import accept, install
from tests.conformance.plain_chat import PlainChat
from tests.conformance.providers import Providers
from tests.support.machine import PROGRAMS


@pytest.fixture
def mock():
    with Providers() as mock:
        yield mock


@pytest.fixture
def only(request, machine, mock):
    """Installs just the named harnesses, since each one that is installed is asked for its list."""

    def only(*names):
        trusted = not request.node.get_closest_marker("untrusted")
        machine.install_harnesses(mock, trusted)
        for name in PROGRAMS.keys() - names:
            (machine.bin / name).unlink()
        for name in set(names) - PROGRAMS.keys():
            install(machine, mock, name)
        if trusted:
            accept(machine)

    return only


@pytest.fixture
def harness(request, only):
    only(request.param.name)
    return request.param


@pytest.fixture(autouse=True)
def no_second_listing(monkeypatch):
    """The app asks each harness again soon after its start, which here would only take time."""
    monkeypatch.setattr("twodials.app.tui.app._RECHECK_SECONDS", 600)


@pytest.fixture
async def chat(machine):
    """Opens chats without the screen, and closes them afterwards."""
    opened = []

    async def chat(model, effort=None):
        opened.append(plain := PlainChat())
        await plain.open(machine, model, effort)
        return plain

    yield chat
    for each in opened:
        await each.session.close()
