"""Which subagent files load, by the real Claude Code's list and by ours."""

import json
import re


def compare_loading(machine, files):
    """The tokens of the files that we judge differently, with Claude Code's verdict."""
    for token, text in files.items():
        machine.write(f".claude/agents/{token}.md", text)
    hello = json.dumps({"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}})
    stdio = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    replies = map(json.loads, machine.run(str(machine.bin / "claude"), *stdio, stdin=hello + "\n").stdout.splitlines())
    listed = next(reply for reply in replies if reply["type"] == "control_response")["response"]["response"]["agents"]
    theirs = set(re.findall(r"agent\d+z", " ".join(agent["name"] for agent in listed)))
    paths = [agent["path"] for agent in machine.json("agents")["agents"] if agent["loads"] and agent["path"]]
    ours = {re.findall(r"agent\d+z", path)[-1] for path in paths}
    assert len(files) / 4 < len(theirs) < len(files)
    return {token: token in theirs for token in theirs ^ ours}
