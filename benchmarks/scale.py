"""Many chats and many models."""

from contextlib import ExitStack
from functools import partial

from benchmarks.bench import SETTLE, Row, bench, medians, p95
from benchmarks.picking import launch_ms, launch_rows
from benchmarks.stores import model_ids, store_chats, store_gateway

_QUERIES = ("sonnet high", "glm 4.6", "deepsek v3", "cs45", "qwen3 coder", "gemini flash lite", "nothing like it")
_SEARCH_MS = 20


def _search_ms(machine):
    with machine.terminal("twodials") as terminal:
        terminal.wait("Message")
        terminal.idle(2 * SETTLE)
        result, times = {"open": terminal.press("\x0c", "Type a name")}, []
        for query in _QUERIES:
            for at, key in enumerate(query, 1):
                terminal.idle(0.1)
                times.append(terminal.press(key, f"{query[:at]}▏"))
            terminal.press("\x15", "Type a name")
        return result | {"key": p95(times), "rss": terminal.rss_mb()}


def run(options):
    sizes = {"small": (0, 20), "large": (1000, 10_000), "tenfold": (10_000, 100_000)}
    with ExitStack() as stack:
        machines = {name: stack.enter_context(bench()) for name in ("empty", *sizes)}
        for name, (chats, models) in sizes.items():
            store_gateway(machines[name], model_ids(models, options.models))
            store_chats(machines[name], chats)
        launch = medians(options.rounds * 2, {name: partial(launch_ms, each) for name, each in machines.items()})
        search = medians(1, {name: partial(_search_ms, machines[name]) for name in sizes})
    for name, (chats, models) in list(sizes.items())[1:]:
        few, many, barred = search["small"], search[name], name == "large"
        stored = f"{chats:,} chats and {models:,} models"
        yield from launch_rows(f"Launch with {stored}", launch[name], launch["empty"], *(1.3, 1.1) * barred)
        yield Row(f"Ctrl+L with {models:,} models", many["open"], "20 models", few["open"])
        must = max(2, _SEARCH_MS / few["key"]) if barred else None
        yield Row(f"A search key with {models:,} models, 95th percentile", many["key"], "20 models", few["key"], must)
        yield Row(f"Memory with {stored}", many["rss"], "20 models", few["rss"], unit="MB")
