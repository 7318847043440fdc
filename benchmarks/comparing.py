"""A comparison, beside the same harness commands in a loop. Each reply takes a second."""

from functools import partial

from benchmarks.bench import Row, bench, medians
from tests.support.mock import Behaviour

_LEVELS = ("low", "medium", "high")
_TRIALS = 3
_ONE_RUN = {
    "claude-sonnet-4-6": "claude -p --model {model} --effort {level} task",
    "gpt-6-sol": "codex exec --skip-git-repo-check -m {model} -c model_reasoning_effort={level} task",
}


def _loop_ms(machine, model):
    return sum(machine.ms(*_ONE_RUN[model].format(model=model, level=level).split()) for level in _LEVELS * _TRIALS)


def run(options):
    efforts = [f"--effort={level}" for level in _LEVELS]
    for model, command in _ONE_RUN.items():
        with bench() as machine:
            machine.mock.behave = lambda seen: Behaviour("Done.", seconds=1, input_tokens=100)
            compare = ["compare", "task", f"--model={model}", *efforts, f"--trials={_TRIALS}", "--yes"]
            jobs = {"ours": partial(machine.ms, "twodials", *compare), "loop": partial(_loop_ms, machine, model)}
            ours, loop = medians(max(options.rounds // 2, 1), jobs).values()
        beside = f"`{' '.join(command.split()[:2])}` in a loop"
        yield Row(f"`compare`, {len(_LEVELS) * _TRIALS} runs", ours, beside, loop, 1.1)
