"""Makes real conversation records with the plain harnesses, and a ledger of what the wire carried."""

import hashlib
import json
import random
import re
from collections import Counter, defaultdict

from tests.support.mock import usual

_MODELS = {"claude": ["opus", "sonnet", "haiku", "opus[1m]"], "codex": ["gpt-6-sol", "gpt-6-luna", "gpt-5.5"]}
_LEVELS = [None, "low", "medium", "high", "xhigh"]
_ID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<=msg_|esp_)[0-9a-f]{32}")
DELEGATE = "TOOL Agent " + json.dumps({"subagent_type": "reviewer", "description": "Look", "prompt": "Look"})


class History:
    """`ledger` has the input, output and thinking tokens by harness, model and level."""

    def __init__(self, machine, mock, seed):
        self.machine, self.dice, self._tokens = machine, random.Random(seed), random.Random(seed + 1)
        self.ledger, self.ids = defaultdict(Counter), {"claude": [], "codex": []}
        mock.behave = self._behave
        machine.write(
            ".claude/agents/reviewer.md", "---\nname: reviewer\ndescription: Reviews\neffort: max\n---\nLook.\n"
        )
        machine.write(
            "shop.py", "".join(f"def price_{n}(basket):\n    return basket.total * {n}\n" for n in range(300))
        )

    def _behave(self, seen):
        behaviour, roll = usual(seen), self._tokens.randrange
        behaviour.input_tokens, behaviour.output_tokens = roll(1000, 9000), roll(500, 1500)
        behaviour.thinking_tokens = roll(1, 500)
        self.ledger["claude" if seen.is_anthropic else "codex", *seen.dials].update(
            input=behaviour.input_tokens, output=behaviour.output_tokens, thinking=behaviour.thinking_tokens
        )
        return behaviour

    def say(self, harness, prompt, model, level=None, resume=None, fork=False):
        """Returns the conversation's id."""
        if harness == "claude":
            argv = ["-p", prompt, "--output-format=json", "--permission-mode=default", f"--model={model}"]
            argv += [f"--effort={level}"] * bool(level) + [f"--resume={resume}"] * bool(resume)
            argv += ["--fork-session"] * fork
        else:
            argv = ["exec", *(["fork" if fork else "resume"] if resume else []), "--json", "--skip-git-repo-check"]
            argv += [
                "-m",
                model,
                *["-c", f"model_reasoning_effort={level}"] * bool(level),
                *filter(None, [resume, prompt]),
            ]
        done = self.machine.run(str(self.machine.bin / harness), *argv)
        found = re.search(r'"(?:session|thread)_id":"([^"]+)"', done.stdout)
        assert found, done
        if found[1] not in self.ids[harness]:
            self.ids[harness].append(found[1])
        return found[1]

    def step(self, harness):
        """Starts, resumes or forks a conversation, to ask, use a tool or compact."""
        pick, earlier = self.dice.choice, self.ids[harness]
        resume = pick([None, pick(earlier), pick(earlier)]) if earlier else None
        prompts = ["Why does checkout retry?"]
        if harness == "claude":
            read = json.dumps({"file_path": str(self.machine.project / "shop.py")})
            prompts += [f"TOOL Read {read}", DELEGATE, *["/compact"] * bool(resume)]
        self.say(harness, pick(prompts), pick(_MODELS[harness]), pick(_LEVELS), resume, bool(resume) and pick([0, 1]))

    @property
    def records(self):
        folders = (self.machine.home / name for name in (".claude/projects", ".codex/sessions"))
        return [path for folder in folders for path in folder.rglob("*.jsonl")]

    def copy_records(self, home, copies):
        """Writes the records so many times under another home, each time with new ids."""
        originals = {path.relative_to(self.machine.home): path.read_bytes() for path in self.records}
        for copy in range(copies):
            for path, data in originals.items():
                target = home / with_new_ids(bytes(path), copy).decode()
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(with_new_ids(data, copy))


def with_new_ids(data, copy):
    def renew(found):
        digits = iter(hashlib.md5(b"%d%s" % (copy, found[0])).hexdigest())
        return found[0][:14] + "".join(old if old == "-" else next(digits) for old in found[0][14:].decode()).encode()

    return _ID.sub(renew, data)
