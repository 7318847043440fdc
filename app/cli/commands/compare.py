"""twodials compare"""

import asyncio
import gc
import shlex
import shutil
import signal
import sys
from argparse import Namespace
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from ....catalog import comparison_text
from ....catalog.choice import Choice, ChoiceRequest
from ....catalog.comparison import SettingSummary, recommend, settings_for
from ....catalog.errors import TwodialsError
from ....catalog.levels import Level, parse_effort
from ....harnesses.process.child import suspend
from ...services.background import run_async
from ...services.compare.access import CheckGrants
from ...services.compare.comparison import Comparison, Experiment
from ...services.context import Context
from ..output import confirm, print_json, print_notice, print_result
from .common import open_context, require_readable_default, require_trust

_PROGRESS_WIDTH = 24


def run(args: Namespace) -> int:
    context = open_context(args)
    efforts: list[Level | None] = [parse_effort(word) for word in args.efforts or filter(None, [args.effort])]
    models = [context.setup(context.choose_blocking(ChoiceRequest(name))).model for name in args.models or [args.model]]
    if not (args.models or args.model):
        require_readable_default(context, ChoiceRequest(), models[0])
    settings, left_out = settings_for(models, efforts)
    for line in left_out:
        print_notice(line)
    granted_paths = tuple(Path(path).absolute() for path in args.check_read)
    grants = CheckGrants(args.network, tuple(args.check_env), granted_paths)
    limits = (args.jobs, args.max_cost, args.timeout, not args.no_sandbox, grants)
    comparison = Comparison(context, Experiment(args.prompt, settings, args.trials, args.expect, args.check, *limits))
    for harness in dict.fromkeys(setting.model.harness for setting in settings):
        if problem := context.lists.listing(harness).problem:
            raise TwodialsError(problem)
        require_trust(context, harness, args.trust)
    interrupted = False
    with closing(comparison):
        if args.check:
            print_notice("Trying the check on an untouched copy of the working tree…")
        signal.signal(signal.SIGTSTP, lambda *_: suspend())
        run_async(comparison.prepare())
        print_notice("\n".join(comparison.announcement()))
        if not confirm("Go ahead?", args.yes):
            raise TwodialsError("Nothing was run")
        try:
            run_async(_run(comparison))
        except KeyboardInterrupt, asyncio.CancelledError:
            interrupted, comparison.stopped = True, "Interrupted. The same command resumes"
    if sys.stderr.isatty():
        print_notice("")  # below the progress bar
    _report(context, comparison, args)
    context.save_now()
    if interrupted:
        return 130
    return int(bool(comparison.stopped) or any(trial.error for trial in comparison.runs))


async def _run(comparison: Comparison) -> None:
    def progress() -> None:
        print_notice(comparison.progress(_PROGRESS_WIDTH), end="\r" if sys.stderr.isatty() else "\n")

    with suppress(NotImplementedError):
        if task := asyncio.current_task():
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    gc.enable()
    progress()
    await comparison.run(progress)


def _report(context: Context, comparison: Comparison, args: Namespace) -> None:
    summaries, width = comparison.summaries, shutil.get_terminal_size().columns
    best, verdict = recommend(summaries, args.trials)
    choice = best and Choice(best.model.harness, best.model.id, best.effort)
    if comparison.stopped:
        print_notice(comparison.stopped)
    hints = comparison.get_final_hints()
    if args.json:
        for line in hints:
            print_notice(line)
        runs = msgspec.to_builtins(comparison.runs)
        result = {"runs": runs, "summary": list(map(_as_json, summaries)), "spent": comparison.spent}
        recommended = choice and {"harness": choice.harness, "model": choice.model, "effort": choice.effort}
        return print_json(result | {"recommended": recommended, "verdict": verdict, "scripted": context.demo})
    if not comparison.runs:
        return print_result("No run finished, so there is nothing to compare")
    if args.markdown:
        lines = comparison_text.markdown_lines(summaries)
    else:
        lines = [*comparison_text.table_lines(summaries), "", *comparison_text.bar_lines(summaries, width)]
    if args.answers:
        for trial in range(1, args.trials + 1):
            lines += ["", f"Trial {trial}", *comparison_text.answer_lines(summaries, width, trial)]
    elif not args.markdown and all(summary.passed is None for summary in summaries):
        lines += ["", *comparison_text.answer_lines(summaries, width)]
    scripted = ["Scripted: the demo made these figures up", ""] if context.demo else []
    remarks = [*comparison_text.failed_check_lines(summaries), *comparison_text.remarks(summaries)]
    print_result("\n".join([*scripted, *lines, "", *remarks, *hints, verdict]))
    if choice and not args.yes and sys.stdin.isatty() and confirm("Make it the default for new chats?", False):
        context.remember_pick(choice)
    elif choice:
        dials = shlex.join([choice.harness, "--model", choice.model, "--effort", choice.effort or "default"])
        print_notice(f"To make it the default for new chats: twodials defaults set {dials} --scope twodials")


def _as_json(summary: SettingSummary) -> dict[str, object]:
    model = summary.setting.model
    figures = {key: value for key, value in msgspec.structs.asdict(summary).items() if key not in ("setting", "runs")}
    return {"harness": model.harness, "model": model.id, "effort": summary.setting.effort, **figures}
