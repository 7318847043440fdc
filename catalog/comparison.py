"""Comparing one prompt across settings: which runs to make, and how to summarize their results."""

from collections.abc import Sequence

from msgspec import Struct

from .levels import Level, label
from .models import Model


class TrialSetting(Struct, frozen=True):
    model: Model
    effort: Level | None

    @property
    def title(self) -> str:
        return self.model.at(self.effort)


class Run(Struct, frozen=True):
    """The result of one trial of one setting."""

    harness: str
    model: str
    effort: Level | None
    trial: int
    error: str | None = None
    answered: str | None = None
    substituted: bool = False
    deviation: str | None = None  # how the run differed from its setting, by the harness's own account
    answer: str = ""
    seconds: float | None = None
    tool_calls: int = 0
    denied: int = 0
    thinking_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    passed: bool | None = None  # None if the answer was not judged
    check_output: str | None = None  # the end of a failed check's output
    check_log: str | None = None  # the path of the file with the full output
    check_excerpt: str | None = None  # the informative lines of the full output


class SettingSummary(Struct, frozen=True):
    """One setting's means over the `n` runs that finished. Failed runs are left out, as they would look fast."""

    setting: TrialSetting
    runs: list[Run]
    n: int
    failed: int
    seconds: float | None
    spread: tuple[float, float] | None  # the least and the most seconds
    tool_calls: float | None
    thinking_tokens: float | None
    output_tokens: float | None
    cost: float | None
    passed: int | None
    denied: int
    substituted: int
    off_setting: int  # runs that did not go at this setting, whether in model, effort or speed


def settings_for(models: Sequence[Model], efforts: Sequence[Level | None]) -> tuple[list[TrialSetting], list[str]]:
    """Returns the settings to try (every level, if no efforts are given), and a note for each one left out."""
    settings: dict[tuple[str, str, str | None], TrialSetting] = {}
    left_out: list[str] = []
    for model in models:
        for effort in efforts or model.levels or [None]:
            setting, sent = TrialSetting(model, effort), (model.harness, model.sent_id, model.level_in_force(effort))
            if effort and effort not in model.levels:  # snapping it would only duplicate another setting
                left_out.append(f"{label(effort)} is left out: {model.name} does not have it")
            elif settings.setdefault(sent, setting) != setting:
                left_out.append(f"{model.id} at {label(effort)} is left out: it is the same as {settings[sent].title}")
    return list(settings.values()), left_out


def interleaved(settings: Sequence[TrialSetting], trials: int) -> list[tuple[TrialSetting, int]]:
    """Orders the runs. Each round starts one setting later, so that none always gets a cold cache or a busy hour."""
    count = len(settings)
    return [(settings[(index + trial) % count], trial + 1) for trial in range(trials) for index in range(count)]


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def summarize(settings: Sequence[TrialSetting], runs: Sequence[Run]) -> list[SettingSummary]:
    summaries = []
    for setting in settings:
        key = (setting.model.harness, setting.model.id, setting.effort)
        setting_runs = [run for run in runs if (run.harness, run.model, run.effort) == key]
        finished = [run for run in setting_runs if not run.error]
        seconds = [run.seconds for run in finished if run.seconds is not None]
        verdicts = [run.passed for run in setting_runs if run.passed is not None]
        summaries.append(
            SettingSummary(
                setting,
                setting_runs,
                n=len(finished),
                failed=len(setting_runs) - len(finished),
                seconds=_mean(seconds),
                spread=(min(seconds), max(seconds)) if seconds else None,
                tool_calls=_mean([run.tool_calls for run in finished]),
                thinking_tokens=_mean([run.thinking_tokens for run in finished]),
                output_tokens=_mean([run.output_tokens for run in finished]),
                cost=_mean([run.cost for run in finished]),
                passed=sum(verdicts) if verdicts else None,
                denied=sum(run.denied for run in setting_runs),
                substituted=sum(run.substituted for run in setting_runs),
                off_setting=sum(bool(run.substituted or run.deviation) for run in setting_runs),
            )
        )
    return summaries


def recommend(summaries: Sequence[SettingSummary], trials: int) -> tuple[TrialSetting | None, str]:
    """Returns the cheapest setting that passed every trial and really ran as set, and the verdict as text."""
    if all(summary.passed is None for summary in summaries):
        return None, "No answer was judged, so nothing is recommended. Read the answers side by side"
    passing = [summary for summary in summaries if summary.passed == trials and not summary.off_setting]
    if not passing:
        as_set = " as it was set" if any(summary.passed == trials for summary in summaries) else ""
        return None, f"No setting passed every trial{as_set}, so nothing is recommended"
    priced = all(summary.cost is not None for summary in passing)
    best = min(passing, key=lambda summary: (summary.cost if priced else summary.output_tokens) or 0).setting
    # At 95% confidence: the rate of failure at which this many passes in a row still happen one time in twenty.
    could_fail = 1 - 0.05 ** (1 / trials)
    basis = "" if priced else " (by output tokens, since a price is unknown)"
    caution = f"Few trials prove little: with {trials}, it could still fail up to {could_fail:.0%} of the time"
    return best, f"Cheapest{basis} to pass every trial: {best.title}. {caution}"
