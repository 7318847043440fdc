"""Runs a comparison: each trial in a fresh session, with its result saved as it arrives."""

import asyncio
import hashlib
import os
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from itertools import count
from pathlib import Path
from tempfile import gettempdir

from msgspec import Struct
from msgspec.structs import replace

from ....catalog.check_output import extract_excerpt, find_network_error, find_variable_errors
from ....catalog.comparison import Run, SettingSummary, TrialSetting, interleaved, summarize
from ....catalog.comparison_text import bar, quote_output
from ....catalog.errors import TwodialsError, UsageError
from ....catalog.text import format_cost, plural
from ....harnesses.capabilities import ReportsUsage, RunsTrials, require
from ....harnesses.contract import SessionSetup, TrialScope
from ....harnesses.system import git_root
from ....harnesses.toolchains import list_directory
from ...storage.atomic_write import update_file
from ...storage.journal import Journal
from ..context import Context
from .access import CheckGrants, find_check_access
from .budget import Budget
from .check import Checker, CheckResult
from .sandbox import Sandbox, find_sandbox
from .trial import OverBudget, TrialRunner
from .working_tree import TreeTooLarge, fingerprint

MAX_TRIALS = 100
MAX_JOBS = 16
_STORED_OUTPUT = 4000  # characters of a failed check's output that go with the run; its log has the rest
_STARTUP_ERROR_LINE_COUNT = 30  # displayed for a check that cannot run
_GRANTS_HINT = "If the sandbox causes the failure, pass --network, --check-env NAME or --check-read PATH"
_NETWORK_HINT = "The check has no network, not even your servers on localhost. To allow it, pass --network"
_SECONDARY_NETWORK_HINT = "If the check also needs the network, pass --network"
_SHELL_VARIABLES = {"PWD", "OLDPWD", "SHLVL"}  # the check's shell sets these itself
_NETWORK_NOTICE = (
    "With --network, the model's code can reach any server, and send it whatever the check can read. "
    "If the check needs a variable or a path, pass --check-env NAME or --check-read PATH"
)


class Experiment(Struct, frozen=True):
    """What to compare, how to judge it, and the limits."""

    prompt: str
    settings: list[TrialSetting]
    trials: int = 3
    expect: str | None = None
    check: str | None = None
    jobs: int = 1
    max_cost: float | None = None
    timeout: float = 600
    sandbox: bool = True
    grants: CheckGrants = CheckGrants()

    def __post_init__(self) -> None:
        for invalid, message in (
            (not self.prompt.strip(), "The prompt is empty"),
            (not self.settings, "No model has any of those levels"),
            (not 1 <= self.trials <= MAX_TRIALS, f"--trials takes a number from 1 to {MAX_TRIALS}"),
            (not 1 <= self.jobs <= MAX_JOBS, f"--jobs takes a number from 1 to {MAX_JOBS}"),
            (not self.timeout > 0 or not (self.max_cost is None or self.max_cost > 0), "A limit must be above 0"),
            ("" in (self.expect, self.check), "An empty --expect or --check would pass every answer"),
            (not (self.sandbox or self.check), "--no-sandbox is only for --check"),
            (
                self.grants != CheckGrants() and not self.check,
                "--network, --check-env and --check-read are only for --check",
            ),
        ):
            if invalid:
                raise UsageError(message)
        self.grants.validate_variable_names(os.environ)
        for path in self.grants.paths:
            if not path.exists():
                raise UsageError(f"--check-read: {path} does not exist")


def working_tree_of(folder: Path) -> Path:
    """A killed Codex can leave an empty .git in a folder that its sandbox let it write to, such as /tmp."""
    root = git_root(folder)
    return root if root and ((git := root / ".git").is_file() or (git / "HEAD").exists()) else folder


class Comparison:
    """Call `prepare`, which spends nothing, then `run`, then `close`."""

    def __init__(self, context: Context, experiment: Experiment) -> None:
        self.experiment, self.stopped = experiment, ""
        self.runs: list[Run] = []
        self._context, self._root = context, working_tree_of(context.folder)
        self._planned = interleaved(experiment.settings, experiment.trials)
        self._checker: Checker | None = None
        self._baseline: CheckResult | None = None
        self._access_hints: list[str] = []  # for the missing access that the baseline's output shows
        self._running: set[TrialRunner] = set()
        names = {setting.model.harness for setting in experiment.settings}
        self._harnesses = {name: require(context.lists.harness(name), RunsTrials) for name in names}
        unpriced = sorted({setting.model.name for setting in experiment.settings if not setting.model.price})
        if experiment.max_cost and unpriced and not context.demo:
            raise TwodialsError(
                f"The price of {', '.join(unpriced)} is unknown, so --max-cost could not be kept, and nothing was run. "
                "Leave out the limit, or give a gateway's model its price in settings.json"
            )

    def close(self) -> None:
        if self._checker:
            self._checker.close()

    async def prepare(self) -> None:
        """Tries the check on the untouched code, and loads earlier runs that were made on the same code."""
        home = self._context.home
        try:
            code_hash = await asyncio.to_thread(fingerprint, self._root, (home.data, home.cache))
        except TreeTooLarge:
            if self.experiment.check:
                raise
            code_hash = os.urandom(16).hex()  # changes to the code cannot be detected, so nothing is resumed
        await asyncio.to_thread(self._open_journal, code_hash)
        if self.experiment.check:
            self._checker = checker = await asyncio.to_thread(self._make_checker, self.experiment.check)
            await checker.take_snapshot()
            async with checker.fresh_copy() as copy:
                self._baseline = await checker.run(copy)
            if self._baseline.could_not_run or not self._baseline.passed:
                await self._write_log(self._baseline_log_path, self._baseline)
                self._access_hints = await asyncio.to_thread(self._build_access_hints, self._baseline.output)
            if self._baseline.could_not_run:
                lines = [
                    "The check cannot run on an untouched copy, so nothing was spent. "
                    f"Its output is in {self._baseline_log_path}",
                    *quote_output(self._baseline.output)[-_STARTUP_ERROR_LINE_COUNT:],
                    *self._access_hints,
                    *self._describe_check_access(),
                ]
                raise TwodialsError("\n".join(lines))

    @property
    def _baseline_log_path(self) -> Path:
        return self._journal.path.with_suffix(".baseline.log")

    async def _write_log(self, path: Path, result: CheckResult) -> None:
        await asyncio.to_thread(update_file, self._context.home, path, lambda _: f"{result.output}\n".encode())

    def _build_access_hints(self, output: str) -> list[str]:
        """Return each line of `output` that shows missing access, followed by the option that grants it."""
        grants = self.experiment.grants
        withheld_names = os.environ.keys() - grants.build_environment(os.environ).keys() - _SHELL_VARIABLES
        names_by_line: dict[str, list[str]] = {}
        for name, line in find_variable_errors(output, withheld_names).items():
            names_by_line.setdefault(line, []).append(name)
        hints: list[str] = []
        for line, names in names_by_line.items():
            options = " ".join(f"--check-env {name}" for name in names)
            hints += quote_output(line)
            hints.append(f"The check does not get your exported {' or '.join(names)}. To allow it, pass {options}")
        if self.experiment.sandbox and not grants.network and (line := find_network_error(output)):
            hints += quote_output(line)
            hints.append(_NETWORK_HINT)
        return hints

    def get_final_hints(self) -> list[str]:
        """Return the baseline's access hints if no trial passed."""
        if not self._access_hints or any(run.passed for run in self.runs):
            return []
        return ["No trial passed. On the untouched code, the check printed:", *self._access_hints]

    def _describe_check_access(self) -> list[str]:
        """Return the warning for a widened sandbox, or the options that widen it if the baseline failed."""
        if not self.experiment.sandbox:
            return [
                "The check has no sandbox: the model's code can use the network and read your credential files",
                "It may judge or change your own files, as through a venv. Pass a variable with --check-env NAME",
            ]
        if self.experiment.grants.network:
            return [_NETWORK_NOTICE]
        if not self._baseline or self._baseline.passed or _NETWORK_HINT in self._access_hints:
            return []
        if self._access_hints:
            return [_SECONDARY_NETWORK_HINT]
        return [_GRANTS_HINT]

    def _make_checker(self, command: str) -> Checker:
        for name, folder in (("your home", Path.home()), ("the temporary", Path(gettempdir()))):
            if folder.resolve().is_relative_to(self._root):
                raise TwodialsError(
                    f"{self._root} holds {name} folder, so it cannot be copied. Start in a project's folder"
                )
        harnesses = [harness for harness in self._context.lists.harnesses.values() if isinstance(harness, RunsTrials)]
        bundled = filter(None, (harness.bundled_bubblewrap() for harness in harnesses))
        grants = self.experiment.grants
        private_paths = self._list_private_paths()
        sandbox = Sandbox()
        if self.experiment.sandbox:
            access = find_check_access(command, self._root, grants, private_paths)
            sandbox = find_sandbox(self._root, list(bundled), access)
        timeout = self.experiment.timeout
        return Checker(command, self._root, self._context.folder, sandbox, timeout, grants, private_paths)

    def _list_private_paths(self) -> list[Path]:
        """Return twodials' directories, and each harness's login directory and system-wide settings."""
        home = self._context.home
        paths = [home.config, home.data, home.cache]
        for harness in self._context.lists.harnesses.values():
            if isinstance(harness, RunsTrials | ReportsUsage) and (directory := harness.config_folder()):
                paths.append(directory)
            paths += [path for path in list_directory(Path("/etc")) if path.name.partition("-")[0] == harness.name]
        return paths

    def _open_journal(self, code_hash: str) -> None:
        """Opens this experiment's first results file that is unfinished and undamaged, or else a new one."""
        context, experiment = self._context, self.experiment
        dials = [
            (setting.model.key, setting.model.sent_id, setting.model.level_in_force(setting.effort), setting.effort)
            for setting in experiment.settings
        ]
        judges = (experiment.expect, experiment.check, experiment.sandbox)
        if experiment.check:
            judges = (*judges, experiment.grants)
        identity = (str(context.folder), code_hash, experiment.prompt, dials, experiment.trials, judges)
        name = hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
        for repeat in count(1):
            path = context.home.data / "comparisons" / f"{name}-{repeat}.jsonl"
            self._journal = Journal(context.home, context.saver, path, Run)
            self.runs = self._journal.read()
            if not os.path.lexists(path) or (self.remaining and not self._journal.problems):
                break
        if self._journal.problems:
            raise TwodialsError(f"{self._journal.problems[0]}. The results could not be saved, so nothing was run")
        charges = Journal(context.home, context.saver, self._journal.path.with_suffix(".spent.jsonl"), float)
        self._budget = Budget(experiment.max_cost, charges)
        self._budget.on_exhausted = self._notify_trials

    def _notify_trials(self) -> None:
        for runner in self._running:
            runner.notify()

    @property
    def remaining(self) -> list[tuple[TrialSetting, int]]:
        """The planned runs that have not been made yet."""
        done = {(run.harness, run.model, run.effort, run.trial) for run in self.runs}
        return [
            (setting, trial)
            for setting, trial in self._planned
            if (setting.model.harness, setting.model.id, setting.effort, trial) not in done
        ]

    @property
    def total(self) -> int:
        return len(self._planned)

    @property
    def spent(self) -> float:
        return self._budget.spent

    @property
    def summaries(self) -> list[SettingSummary]:
        return summarize(self.experiment.settings, self.runs)

    def progress(self, width: int) -> str:
        done = len(self.runs)
        spent = f" {format_cost(self.spent)}" if self.spent else ""
        return f"▕{bar(done / self.total, width)}▏ {done}/{self.total}{spent}"

    def announcement(self) -> list[str]:
        experiment, baseline = self.experiment, self._baseline
        if self._budget.exhausted:
            return ["The cost limit has been reached already, so no run will be made"]
        size = f"{plural(len(experiment.settings), 'setting')} × {plural(experiment.trials, 'trial')}"
        if self.runs:
            size += f", {len(self.runs)} done already"
        billing = "They are scripted, and cost nothing" if self._context.demo else "Each one is billed like a chat"
        lines = [f"{plural(len(self.remaining), 'run')} ({size}). {billing}"]
        if not baseline:
            return [*lines, "They can read your files, and change none"]
        lines.append("Each runs in its own copy of the working tree")
        if baseline.passed:
            lines.append("The check already passes on the untouched code, so a run that changes nothing passes too")
        else:
            lines.append(f"The check fails on the untouched code, with status {baseline.status}")
            lines += self._access_hints
            lines.append(f"Its output is in {self._baseline_log_path}")
            excerpt_lines = quote_output(extract_excerpt(baseline.output))
            lines += [line for line in excerpt_lines if line not in self._access_hints]
        return [*lines, *self._describe_check_access()]

    async def run(self, on_progress: Callable[[], None]) -> None:
        await asyncio.to_thread(self._journal.create)  # so that nothing is spent on results that cannot be saved
        remaining, slots = self.remaining, asyncio.Semaphore(self.experiment.jobs)

        async def work() -> None:
            while remaining and not self._budget.exhausted:
                slot = jobs.create_task(slots.acquire())
                run = await self._run_trial(*remaining.pop(0), slot)
                await slot
                if run:
                    self.runs.append(run)
                    self._journal.append(run)
                on_progress()
                slots.release()

        async with asyncio.TaskGroup() as jobs:
            for _ in range(self.experiment.jobs + 1):  # the extra one starts its harness while it waits for a slot
                jobs.create_task(work())
        if self.remaining:
            self.stopped = self._budget.exhausted

    async def _run_trial(self, setting: TrialSetting, number: int, slot: Awaitable[object]) -> Run | None:
        """Makes one run and judges it. Returns None if the cost limit stopped it."""
        experiment, model, context = self.experiment, setting.model, self._context
        is_judged = experiment.expect is not None or experiment.check is not None
        run = Run(model.harness, model.id, setting.effort, number, passed=False if is_judged else None)
        harness = self._harnesses[model.harness]
        try:
            async with AsyncExitStack() as cleanup:
                trial, folder, copy = TrialScope(self._root), context.folder, None
                if self._checker:
                    copy = await cleanup.enter_async_context(self._checker.fresh_copy())
                    trial, folder = self._checker.trial_in(copy, harness.config_folder())
                # The user's folder is trusted by now, and so its copy is.
                workdir = replace(context.lists.workdir, folder=folder, trusted=True)
                runner = TrialRunner(
                    harness, context.lists, SessionSetup(workdir, model, setting.effort, trial=trial), self._budget
                )
                cleanup.push_async_callback(runner.close)
                self._running.add(runner)
                cleanup.callback(self._running.discard, runner)
                await runner.start()
                await slot
                if self._budget.exhausted:
                    return None
                run = await runner.ask(experiment.prompt, experiment.timeout, run)
                if not is_judged or run.error or (experiment.expect or "") not in run.answer:
                    return run
                if self._checker and copy:
                    await runner.close()
                    return await self._with_check_result(run, await self._checker.run(copy))
                return replace(run, passed=True)
        except OverBudget:
            return None
        except (TwodialsError, OSError) as problem:
            return replace(run, error=str(problem))

    async def _with_check_result(self, run: Run, result: CheckResult) -> Run:
        if result.passed:
            return replace(run, passed=True)
        name = hashlib.sha256(ascii((run.harness, run.model, run.effort)).encode()).hexdigest()[:6]
        path = self._journal.path.with_suffix(f".{run.effort or 'default'}-{name}-{run.trial}.log")
        await self._write_log(path, result)
        excerpt = await asyncio.to_thread(extract_excerpt, result.output)
        return replace(run, check_output=result.output[-_STORED_OUTPUT:], check_log=str(path), check_excerpt=excerpt)
