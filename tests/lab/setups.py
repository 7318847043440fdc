"""Seeded changes that turn a mix of settings into a whole set-up: a worktree, a wrapper, a skill, and so on."""

import json
from dataclasses import replace

from tests.lab.cases import PROBE

_MODELS = ["opus", "sonnet", "haiku", "fable", "claude-opus-4-7", "claude-sonnet-4-6"]
_LEVELS = ["low", "medium", "high", "xhigh", "max"]
_SESSION = "0f0e0d0c-0b0a-4908-8706-050403020100"
_HARMLESS_ARGUMENTS = {
    "claude": [
        *(["--verbose"], ["--output-format", "json"], ["--allowedTools", "Read", "Grep"], ["--max-turns=9"]),
        *(["--append-system-prompt", "--model haiku"], ["-n", "--effort"], ["--add-dir", "{home}"]),
    ],
    "codex": [
        *(["--json"], ["-s", "read-only"], ["--sandbox=workspace-write"], ["--color", "never"], ["-o", "review"]),
        ["--skip-git-repo-check"],
    ],
}
_HARMLESS_VARIABLES = {
    "EDITOR": "vi",
    "MODEL": "x",
    "BASH_MAX_TIMEOUT_MS": "9000",
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "9000",
}
_HARMLESS_VARIABLES |= {"CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1", "ANTHROPIC_SMALL_FAST_MODEL": "claude-haiku-4-5"}
_HARMLESS_SETTINGS = [
    *({"theme": "dark"}, {"statusLine": {"type": "command", "command": "true"}}, {"showThinkingSummaries": True}),
    *({"attribution": {"commit": ""}}, {"autoUpdatesChannel": "stable"}, {"enabledPlugins": {"gone@nowhere": False}}),
    *({"autoUpdatesChannel": "stabel"}, {"statusLine": {"type": "comand", "command": "true"}}),  # these void the file
]


def _with_settings(case, path, more):
    """Adds keys to a settings file, which may begin with a BOM or a comment."""
    before, brace, text = case.files.get(path, "{}").partition("{")
    return replace(case, files=case.files | {path: before + json.dumps(json.loads(brace + text) | more)})


def _with_files(case, files, **changes):
    return replace(case, files=case.files | files, **changes)


def _frontmatter(rng, *lines):
    dials = [f"model: {rng.choice(_MODELS)}", f"effort: {rng.choice(_LEVELS)}"]
    return "\n".join(["---", "description: Tests", *lines, *rng.sample(dials, rng.choice([1, 1, 2])), "---", "Go.\n"])


def harmless(rng, case):
    args = [word for words in rng.sample(_HARMLESS_ARGUMENTS[case.harness], 1) for word in words]
    case = replace(
        case, args=[*case.args, *args], env=case.env | dict(rng.sample(sorted(_HARMLESS_VARIABLES.items()), 3))
    )
    if case.harness == "codex":
        return case
    path = rng.choice(["home/.claude/settings.json", "project/.claude/settings.json"])
    return _with_settings(case, path, rng.choice(_HARMLESS_SETTINGS))


def worktree(rng, case):
    moved = {
        name.replace("project/", "branch/", 1) if rng.random() < 0.4 else name: text
        for name, text in case.files.items()
    }
    return replace(case, files=moved, cwd=rng.choice(["branch", "branch", "branch/a"]))


def wrapper(rng, case):
    """Another account's folder, named always or by the current folder."""
    variable = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}[case.harness]
    usual = f"home/.{case.harness}/"
    files = {name.replace(usual, "home/work/"): text for name, text in case.files.items()}
    files |= {usual + "settings.json": '{"model": "claude-opus-4-5"}', usual + "config.toml": 'model = "gpt-5.6-luna"'}
    choice = rng.choice(["{0}", 'case "$PWD" in {{project}}*) {0} ;; esac']).format(f"export {variable}=$HOME/work")
    script = f'#!/bin/sh\n{choice}\nexec {{program}} "$@"\n'
    return replace(case, files=files | {f"bin/{case.harness}": script, "home/work/.keep": ""})


def fast(rng, case):
    if case.harness == "codex":
        line = f'service_tier="{rng.choice(["fast", "priority", "flex", "default", "turbo"])}"'
        if rng.random() < 0.3:
            return replace(case, args=[*case.args, "-c", line, *["--disable", "fast_mode"] * (rng.random() < 0.3)])
        path = rng.choice(["home/.codex/config.toml", "project/.codex/config.toml"])
        return _with_files(case, {path: f"{line}\n{case.files.get(path, '')}"})
    if rng.random() < 0.3:
        return _with_settings(case, "home/.claude/settings.json", {"fastMode": True})
    model = ["--model", rng.choice(["fable", "claude-opus-5", "opus"])] * (rng.random() < 0.6)
    return replace(case, args=[*case.args, *model, "--settings", '{"fastMode": true}'])


def skill(rng, case):
    top = rng.choice(["home/.claude", "project/.claude"])
    path, name = rng.choice([("skills/deep/SKILL.md", "deep"), ("commands/git/deep.md", "git:deep")])
    files = {f"project/.claude/{path}": _frontmatter(rng), f"{top}/{path}": _frontmatter(rng)}
    return _with_files(case, files, prompt=f"/{name} {PROBE}")


def plugin(rng, case):
    top = "home/.claude/plugins/cache/shop/kit/1"
    installed = {"version": 2, "plugins": {"kit@shop": [{"scope": "user", "installPath": f"{{root}}/{top}"}]}}
    source = {"source": "directory", "path": "{home}/shop-plugins"}
    known = {"shop": {"source": source, "installLocation": source["path"], "lastUpdated": "2026-01-01T00:00:00Z"}}
    listed = {"name": "shop", "owner": {"name": "x"}, "plugins": [{"name": "kit", "source": "./kit"}]}
    contents = {".claude-plugin/plugin.json": '{"name": "kit"}', "agents/x.md": _frontmatter(rng)}
    contents["skills/deep/SKILL.md"] = _frontmatter(rng)
    use = "subagent" if case.subagent else rng.choice(["skill", "flag", "setting"])
    if use == "setting":
        contents["settings.json"] = '{"agent": "kit:x"}'
    files = {f"{folder}/{name}": text for folder in (top, "home/shop-plugins/kit") for name, text in contents.items()}
    if rng.random() < 0.3:
        case = replace(case, args=[*case.args, "--plugin-dir", f"{{root}}/{top}"])
    else:
        files["home/.claude/plugins/installed_plugins.json"] = json.dumps(installed)
        files["home/.claude/plugins/known_marketplaces.json"] = json.dumps(known)
        files["home/shop-plugins/.claude-plugin/marketplace.json"] = json.dumps(listed)
        case = _with_settings(case, "home/.claude/settings.json", {"enabledPlugins": {"kit@shop": True}})
    changes = {
        "subagent": {"subagent": "kit:x"},
        "skill": {"prompt": f"/kit:deep {PROBE}"},
        "flag": {"args": [*case.args, "--agent", "kit:x"]},
    }
    return _with_files(case, files, **changes.get(use, {}))


def forced(rng, case):
    return replace(case, env=case.env | {"CLAUDE_CODE_SUBAGENT_MODEL_FORCE": "1"})


def resumed(rng, case):
    if case.harness == "codex":
        earlier = ["exec", "-m", "gpt-6-astra", "-c", "model_reasoning_effort=max", "-c", "service_tier=fast"]
        tier = rng.choice([[], ["-c", "service_tier=default"], ["-c", "service_tier=fast"]])
        return replace(case, earlier=[earlier[: rng.choice([5, 7])]], args=[*case.args, "resume", "--last", *tier])
    earlier = [["--model", rng.choice(_MODELS), "--effort", "low", *more] for more in (["--session-id", _SESSION], [])]
    return replace(case, earlier=earlier, args=[*case.args, *rng.choice([["--continue"], ["--resume", _SESSION]])])


def unknown(rng, case):
    """Something that moves a dial where twodials cannot see it."""
    option = {"claude": f"--model {rng.choice(_MODELS)}", "codex": "-m gpt-5.5"}[case.harness]
    lines = [f'exec {{program}} {option} "$@"', '. $HOME/more\nexec {program} "$@"']
    files = {f"bin/{case.harness}": f"#!/bin/sh\n{rng.choice(lines)}\n"}
    files["home/more"] = """export CLAUDE_CODE_EXTRA_BODY='{"model": "kite-2"}'\n"""
    return _with_files(case, files, ordinary=False)


_KINDS = {
    ("claude", False): [harmless, worktree, wrapper, fast, skill, plugin, resumed, unknown],
    ("claude", True): [harmless, worktree, wrapper, fast, plugin, forced],
    ("codex", False): [harmless, worktree, wrapper, fast, resumed, unknown],
    ("codex", True): [harmless, worktree, wrapper, fast],
}


def set_up(rng, case):
    """The case in one kind of set-up, whose name joins its id."""
    kind = rng.choice(_KINDS[case.harness, bool(case.subagent)])
    return replace(kind(rng, case), id=f"{case.id}-{kind.__name__}")
