"""Large inputs, made afresh from a seed for each run."""

import json
import random
from itertools import count, islice

import tomli_w

from tests.support.machine import ROOT

_DATA = "~/.local/share/twodials"
_PROSE = (
    "the a retry loop fails when every request times out and we never close its socket so check each `call()` **twice**"
)
_WORDS = _PROSE.split()


def store_settings(machine, **sections):
    machine.write("~/.config/twodials/settings.json", {"version": 1, **sections})


def model_ids(number, source=None):
    """`source` is JSON Lines with `provider` and `id`. Past its end, the same ids come from further providers."""
    if source:
        known = ["{provider}/{id}".format(**json.loads(line)) for line in source.read_text().splitlines()]
    else:
        lines = (ROOT / "tests/data/names.tsv").read_text().splitlines()
        known = [line.split("\t")[0] for line in lines if "\t" in line and not line.startswith("#")]
    known = [each for each in dict.fromkeys(known) if " " not in each]
    random.shuffle(known)
    return list(islice((f"host{at}/{each}" if at else each for at in count() for each in known), number))


def store_gateway(machine, ids):
    models = [
        {"id": each, "levels": ["low", "medium", "high"], "context": 200_000, "price": {"input": 1, "output": 4}}
        for each in ids
    ]
    store_settings(machine, gateways={"gw": {"url": machine.mock.url, "runs_on": "codex", "models": models}})
    machine.twodials("models")


def sentence(words):
    return " ".join(random.choices(_WORDS, k=words))


def long_reply():
    code = "\n".join(f"    result_{line} = retry(request, attempts={line})" for line in range(12))
    bullets = "\n".join(f"- {sentence(12)}" for _ in range(5))
    return f"## {sentence(4)}\n\n{sentence(120)}\n\n```python\ndef run():\n{code}\n```\n\n{bullets}\n\n{sentence(120)}"


def store_chats(machine, chats, replies=0):
    """All in the project's folder. The last is in front, and has the replies."""
    dials = {"harness": "claude", "model": "sonnet", "effort": "high"}
    records = [
        {"id": f"chat{at}", "folder": str(machine.project), "title": sentence(5), "used_at": at + 1.5, **dials}
        | ({"draft": sentence(20)} if at % 4 == 1 and at + 1 < chats else {})
        for at in range(chats)
    ]
    machine.write(f"{_DATA}/layout.toml", tomli_w.dumps({"version": 1, "chats": records}))
    receipt = {"model": "sonnet", "asked": "m", "answered": "m", "effort": "high", "seconds": 9, "name": "Sonnet"}
    entries = [
        entry
        for _ in range(replies)
        for entry in (
            {"kind": "said", "text": sentence(20)},
            {"kind": "reply", "text": long_reply()},
            {"kind": "receipt", **receipt},
        )
    ]
    machine.write(f"{_DATA}/transcripts/chat{chats - 1}.jsonl", "\n".join(map(json.dumps, [{"version": 1}, *entries])))


def store_agents(machine, folder, number):
    """As in public repositories: most pin a model, few set an effort, and some are not valid YAML."""
    for at in range(number):
        description = sentence(25).replace("`", "").replace("*", "") + ". Example: use it" * (random.random() < 0.07)
        lines = [f"name: agent-{at}", f"description: {description}", "tools: Read, Grep, Glob, Bash"]
        lines += [f"model: {random.choice(['sonnet', 'opus', 'haiku', 'inherit'])}"] * (random.random() < 0.7)
        lines += ["effort: high"] * (random.random() < 0.15)
        machine.write(f"{folder}/agent-{at}.md", "\n".join(["---", *lines, "---", long_reply()]))
