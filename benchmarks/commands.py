"""Each command from the cache, beside one bare call to Claude Code."""

from functools import partial

from benchmarks.bench import Row, bench, medians
from benchmarks.stores import model_ids, store_chats, store_gateway

_LIMITS = {
    "models": (1, 0.5),
    "preview sonnet --effort max": (1, 0.5),
    "run --dry-run": (1, 0.5),
    "name claude-opus-4-5": (0.35, 0.2),
    "--help": (0.35, 0.2),
    "defaults show": (None, None),
    "defaults set claude --effort high --dry-run": (None, None),
}
_LARGE = {"models glm": "10,000 models", "run --dry-run": "10,000 models", "chats": "1,000 chats"}


def run(options):
    with bench() as machine, bench() as large:
        ids = model_ids(10_000, options.models)
        store_gateway(large, ids)
        store_chats(large, 1000)
        jobs = {
            line: partial(machine.ms, "twodials", *line.split())
            for line in (*_LIMITS, "explain claude", "explain codex")
        }
        jobs |= {(line,): partial(large.ms, "twodials", *line.split()) for line in _LARGE}
        jobs |= {call: partial(machine.bare_call_ms, call) for call in ("list_models", "get_settings")}
        jobs["names"] = partial(machine.ms, "twodials", "name", "-", stdin="\n".join(ids))
        ms = medians(options.rounds * 3, jobs)
    for line, limits in _LIMITS.items():
        yield Row(f"`{line}`", ms[line], "one `list_models` call", ms["list_models"], *limits)
    for line in ("explain claude", "explain codex"):
        yield Row(f"`{line}`", ms[line], "one `get_settings` call", ms["get_settings"], 2.5)
    for line, size in _LARGE.items():
        yield Row(f"`{line}`, {size}", ms[line,])
    yield Row("`name -`, 10,000 ids", ms["names"])
