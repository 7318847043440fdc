"""Seeded mixes of settings, and of subagent files, that no stored case has."""

import json
import random

from tests.lab.cases import Case
from tests.lab.setups import set_up

_CLAUDE_MODELS = ["opus", "sonnet", "haiku", "fable", "best", "opusplan", "default", "Sonnet", "sonnet[1m]", "glm-5"]
_CLAUDE_MODELS += ["claude-opus-5", "claude-opus-4-7", "claude-opus-4-6[1m]", "claude-sonnet-4-6", "claude-haiku-4-5"]
_LEVELS = ["low", "medium", "high", "xhigh", "max"]
_ODD_LEVELS = [*_LEVELS, *_LEVELS, "HIGH", "auto", "minimal", "banana"]
_CODEX_MODELS = ["gpt-6-sol", "gpt-6-astra", "gpt-6-luna", "gpt-5.5", "gpt-5.6-terra", "made-up", "openai/gpt-6-sol"]
_CODEX_LEVELS = [*_LEVELS, "ultra", "minimal", "none", "High"]


def _some(rng, chance, **makers):
    return {key: make() for key, make in makers.items() if rng.random() < chance}


def _claude_variables(rng, chance, subagent):
    model, level = (lambda: rng.choice(_CLAUDE_MODELS)), (lambda: rng.choice(_ODD_LEVELS))
    full_id = lambda: rng.choice(_CLAUDE_MODELS[9:])  # noqa: E731
    made = _some(
        rng, chance, ANTHROPIC_MODEL=model, CLAUDE_CODE_EFFORT_LEVEL=level, ANTHROPIC_DEFAULT_SONNET_MODEL=full_id
    )
    made |= _some(rng, chance / 2, ANTHROPIC_DEFAULT_OPUS_MODEL=full_id, ANTHROPIC_DEFAULT_MODEL=model)
    return made | _some(rng, chance * 2 * subagent, CLAUDE_CODE_SUBAGENT_MODEL=model, CLAUDE_CODE_SUBAGENT_EFFORT=level)


def _claude_settings(rng, subagent):
    saved_for = ["sonnet", "opus", "claude-opus-5-5", "claude-opus-5-6", "claude-sonnet-5-6", "claude-sonnet-4-6"]
    settings = _some(
        rng,
        0.4,
        model=lambda: rng.choice(_CLAUDE_MODELS),
        effortLevel=lambda: rng.choice(_ODD_LEVELS),
        modelSettings=lambda: {key: {"effortLevel": rng.choice(_ODD_LEVELS)} for key in rng.sample(saved_for, 2)},
        env=lambda: _claude_variables(rng, 0.2, subagent),
    )
    settings |= _some(
        rng,
        0.07,
        maxEffortLevel=lambda: rng.choice(_LEVELS),
        availableModels=lambda: rng.sample(["opus", "sonnet", "haiku", "claude-sonnet-4-6"], 2),
        alwaysThinkingEnabled=lambda: False,
        modelOverrides=lambda: {rng.choice(saved_for[2:]): "corp-model"},
        includeCoAuthoredBy=lambda: rng.choice([False, "false"]),
        permissions=lambda: {"defaultMode": rng.choice(["plan", "acceptEdits"]), "allow": ["Read"]},
    )
    if "permissions" in settings:
        settings["useAutoModeDuringPlan"] = False  # its safety check, which the mock lacks, would stop each subagent
    return rng.choices(["", "\ufeff", "// note\n"], [16, 2, 1])[0] + json.dumps(settings)


def _claude(rng, name, subagent):
    paths = ["home/.claude/settings.json", "project/.claude/settings.json", "project/.claude/settings.local.json"]
    files = {path: _claude_settings(rng, subagent) for path in paths if rng.random() < 0.6}
    flags = _some(rng, 0.3, model=lambda: rng.choice(_CLAUDE_MODELS), effort=lambda: rng.choice(_ODD_LEVELS))
    flags |= _some(rng, 0.1, settings=lambda: _claude_settings(rng, subagent).rpartition("\n")[2].lstrip("\ufeff"))
    if subagent:
        keys = _some(
            rng, 0.6, model=lambda: rng.choice([*_CLAUDE_MODELS, "inherit"]), effort=lambda: rng.choice(_ODD_LEVELS)
        )
        lines = "".join(f"{key}: {value}\n" for key, value in keys.items())
        files["project/.claude/agents/x.md"] = f"---\nname: x\ndescription: Tests\n{lines}---\nGo.\n"
    args = [word for key, value in flags.items() for word in (f"--{key}", value)]
    return Case(name, "claude", _claude_variables(rng, 0.12, subagent), files, args, "x" if subagent else None)


def _codex(rng, name, subagent):
    def dials(chance, model="model", effort="model_reasoning_effort", known=False):
        makers = {
            model: lambda: rng.choice(_CODEX_MODELS[: 3 if known else None]),
            effort: lambda: rng.choice(_CODEX_LEVELS),
        }
        return [f'{key} = "{value}"\n' for key, value in _some(rng, chance, **makers).items()]

    trust = '[projects."{project}"]\ntrust_level = "trusted"\n' * (rng.random() < 0.7)
    if subagent:  # only some models can start subagents
        agents = "[agents]\n" + "".join(dials(0.25, "default_subagent_model", "default_subagent_reasoning_effort"))
        role = 'name = "x"\ndescription = "Tests"\ndeveloper_instructions = "Go."\n' + "".join(dials(0.6))
        files = {"home/.codex/config.toml": "".join(dials(0.7, known=True)) + agents + trust}
        return Case(
            name, "codex", {}, files | {f"{rng.choice(['home', 'project'])}/.codex/agents/x.toml": role}, ["exec"], "x"
        )
    others = ["home/.codex/deep.config.toml", "project/.codex/config.toml", "project/a/.codex/config.toml"]
    files = {path: "".join(dials(0.5)) for path in others if rng.random() < 0.5}
    files["home/.codex/config.toml"] = "".join(dials(0.6)) + trust
    args = ["exec", *["-p", "deep"] * (rng.random() < 0.3), *["-m", rng.choice(_CODEX_MODELS)] * (rng.random() < 0.2)]
    args += [word for each in dials(0.15) for word in ("-c", each.strip().replace(" = ", "="))]
    return Case(name, "codex", {}, files, args, None, rng.choice(["project", "project/a"]))


def mixes(count, seed):
    """Three in four are put into a set-up."""
    rng = random.Random(seed)
    plain = [(_codex if at % 3 == 2 else _claude)(rng, f"mix-{seed}-{at}", at % 5 >= 3) for at in range(count)]
    return [set_up(rng, case) if at % 4 else case for at, case in enumerate(plain)]


_DESCRIPTIONS = [
    *(
        "Reviews code",
        "Use when: reviewing",
        "Examples:\\n<example>Context: x</example>",
        "`x` reviewer",
        "[beta] reviews",
    ),
    *(
        "[a, b]",
        "{a}",
        "'single'",
        '"double"',
        '"unclosed',
        "it's fine",
        '"a" and "b"',
        "'a': b",
        "",
        "12",
        "true",
        "yes",
    ),
    *(
        "|\n  one: 1\n  two",
        ">-\n  folded\n  text",
        "one\n  two",
        "one\ntwo",
        "a: b\n  more",
        "one\n  two: 2",
        "a --- b",
    ),
    *(
        "a #b",
        "#tag",
        "*bold* text",
        "**Bold**: text",
        "&x y",
        "!important",
        "@user",
        "50% off",
        "- item",
        "? what",
        "x:",
    ),
    *(
        "日本語 🥄",
        "a\tb",
        "a \\ b: c",
        'say "hi": now',
        '"a\\qb"',
        '"multi\n  line"',
        '"multi\nline"',
        "2024-01-01",
        "null",
        "~",
    ),
    *(
        "one\n\nExamples:\n- a\n- b",
        "one\n<example>\nuser: hi\n</example>",
        "|\nunindented",
        "|\n\ttabbed",
        "text. ",
        "> quote",
    ),
]
_EXTRAS = [
    *(
        "model: sonnet",
        "tools: Read, Grep",
        "tools: [Read, Grep]",
        "tools:\n  - Read",
        "tools:\n- Read",
        "tools:\n\t- Read",
    ),
    *(
        "tools: *",
        "tools: [Read",
        "color: #ff0000",
        "color: 'red",
        "# a comment",
        "",
        "stray words",
        "key:value",
        "a b: c: d",
    ),
    *(
        "meta:\n  a: b: c",
        "meta:\n  a: 1\n b: 2",
        "v2: a: b",
        "model: [a, b]",
        "effort: high",
        "hooks: 5",
        "  indented: x",
    ),
    *(
        "maxTurns: many",
        "argument-hint: [file] [more]",
        "tools: {Read}",
        "url: http://x.y/z",
        "ref: *missing",
        "...",
        "x: !!int a",
    ),
]
_NAMES = ["{}"] * 14 + ["'{}'", '"{}"', "{} x", "a:{}", "-{}", "[{}]", "{} # note", "{}/x", "Äg{}", "{}: x"]


def agent_files(count, seed):
    """By a token that is part of each one's name."""
    rng = random.Random(seed)
    made = {}
    for at in range(count):
        token = f"agent{at}z"
        lines = [f"name: {rng.choice(_NAMES).format(token)}", f"description: {rng.choice(_DESCRIPTIONS)}"]
        lines = [line for line in lines if rng.random() < 0.98] + rng.sample(_EXTRAS, rng.choice([0, 0, 1, 1, 2]))
        rng.shuffle(lines) if rng.random() < 0.2 else None
        opening = rng.choices(
            ["---\n", "\ufeff---\n", "--- \n", "---\n\n", "\n---\n", "----\n", "# Title\n---\n"], [40, 2, 1, 1, 1, 1, 1]
        )[0]
        closing = rng.choices(
            ["\n---\nGo.\n", "\n---", "\n----\nGo.", "\n\nGo.\n", "\n--- \n\nGo.\n---\n"], [30, 1, 1, 1, 1]
        )[0]
        text = opening + "\n".join(lines) + closing
        made[token] = text.replace("\n", "\r\n") if rng.random() < 0.15 else text
    return made
