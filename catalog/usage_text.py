"""Words a usage report, for the command and the screen alike."""

from collections import Counter
from collections.abc import Callable
from datetime import date
from typing import NamedTuple

from .levels import LEVELS, label
from .models import FAST
from .names import display_name, short_name
from .text import format_cost, format_cost_range, format_tokens, one_line, plural, share_bar
from .usage import Cost, Period, PricedGroup, Setting, Usage, UsageFinding, UsageReport, total_of, usage_by

HEADINGS = {None: "model and effort", "day": "day", "folder": "folder", "chat": "chat", "agent": "made by"}
FIGURE_HEADINGS = ("requests", "input", "output", "thinking", "cost")
_MAKERS = {"chat": "The chats themselves", "compaction": "Compactions", "background": "Background work"}


class ReportRow(NamedTuple):
    subject: str
    usage: Usage
    groups: list[PricedGroup]
    ending: str = ""  # of the name: what tells it from rows of the same subject

    @property
    def name(self) -> str:
        return self.subject + self.ending

    def name_within(self, width: int) -> str:
        """The subject gives way to the ending. A path keeps its end."""
        room = max(width - len(self.ending), 2)
        if len(self.subject) <= room:
            return self.name
        is_path = self.subject.startswith(("/", "~"))
        return ("…" + self.subject[1 - room :] if is_path else self.subject[: room - 1] + "…") + self.ending

    def figures(self) -> tuple[str, ...]:
        usage = self.usage
        thinking = "?" if usage.thinking is None else format_tokens(usage.thinking)
        tokens = map(format_tokens, (usage.prompt, usage.output))
        return f"{usage.requests:,}", *tokens, thinking, short_cost(usage.cost)


def short_cost(cost: Cost) -> str:
    """A plus marks an amount that is only the least."""
    if cost.is_partial and not cost.least:
        return "unknown"
    return format_cost(cost.least) + ("+" if cost.is_lower_bound else "")


def cost_text(cost: Cost) -> str:
    if not cost.is_partial:
        return format_cost_range(cost.least, cost.most)
    return f"at least {format_cost(cost.least)}" if cost.least else "cost unknown"


def _setting_row(usage: Usage, groups: list[PricedGroup]) -> ReportRow:
    setting, models = groups[0].setting, groups[0].models
    name = next((model.name for model in models if model.id == setting.model), display_name(setting.model))
    level = label(setting.effort) if setting.effort else "no effort" if setting.level_known else "effort unknown"
    return ReportRow(short_name(name) if setting.model else "Unknown model", usage, groups, f" · {level}")


def _told_apart(rows: list[ReportRow]) -> list[ReportRow]:
    """Adds the harness's name to the rows of a model or a title that several harnesses have."""
    harnesses = Counter(subject for subject, _ in {(row.subject, row.groups[0].setting.harness) for row in rows})
    return [
        row._replace(ending=f"{row.ending} [{row.groups[0].setting.harness}]") if harnesses[row.subject] > 1 else row
        for row in rows
    ]


def _rank(level: str | None) -> int:
    return LEVELS.index(level) if level in LEVELS else -1


def setting_rows(groups: list[PricedGroup]) -> list[ReportRow]:
    """The costliest model comes first, with its levels from the highest down."""
    places = {model: place for place, model in enumerate(usage_by(groups, lambda each: each.setting[:2]))}

    def order(setting: Setting) -> tuple[int, int, bool]:
        return places[setting[:2]], -_rank(setting.effort), not setting.level_known

    sums, members = usage_by(groups, lambda each: each.setting), _members(groups, lambda each: each.setting)
    return _told_apart([_setting_row(sums[each], members[each]) for each in sorted(sums, key=order)])


def _members[Key](groups: list[PricedGroup], key: Callable[[PricedGroup], Key]) -> dict[Key, list[PricedGroup]]:
    members: dict[Key, list[PricedGroup]] = {}
    for priced in groups:
        members.setdefault(key(priced), []).append(priced)
    return members


def report_rows(report: UsageReport, home: str = "") -> list[ReportRow]:
    if not report.split:
        return setting_rows(report.groups)
    sums, members = usage_by(report.groups, report.part_of), _members(report.groups, report.part_of)
    parts = sorted(sums) if report.split == "day" else sums
    return _told_apart([ReportRow(_part_name(report, part, home), sums[part], members[part]) for part in parts])


def _part_name(report: UsageReport, part: str, home: str) -> str:
    if not part:
        return "Unknown"
    if report.split == "day":
        return f"{part} {date.fromisoformat(part):%a}"
    if report.split == "agent":
        maker, _, name = part.partition(":")
        return _MAKERS.get(maker) or one_line(f"{maker.capitalize()} {name}")
    if report.split == "folder" and home and f"{part}/".startswith(f"{home}/"):
        return one_line("~" + part.removeprefix(home))
    return one_line(report.titles.get(part) or part)


def bars_for(rows: list[ReportRow], width: int) -> list[str]:
    """They show the cost, or the output if nothing has a known price."""
    amounts = [row.usage.cost.least for row in rows]
    amounts = amounts if any(amounts) else [row.usage.output for row in rows]
    most = max(amounts, default=0) or 1
    return [share_bar(amount / most, width) for amount in amounts]


def period_text(period: Period) -> str:
    if not period.first:
        return f"up to {period.last}"
    return f"on {period.last}" if period.first == period.last else f"from {period.first} to {period.last}"


def summary_text(report: UsageReport) -> str:
    total, when = total_of(report.groups), period_text(report.period)
    if not report.groups:
        return f"No requests {when}"
    cost = cost_text(total.cost) + (" at API prices" if total.cost.least else "")
    return f"{plural(total.requests, 'request')} {when}: {cost}"


def records_text(report: UsageReport) -> str:
    since = report.records_since
    return f"The harnesses' records begin on {since}" if since else "No harness has recorded a request yet"


def finding_text(finding: UsageFinding, report: UsageReport) -> tuple[str, str]:
    """Returns the amount with what caused it, and what changes it."""
    cost, requests = cost_text(finding.cost).capitalize(), plural(finding.requests, "request")
    match finding.kind:
        case "subagent" | "skill":
            who = one_line(f"{finding.kind} {finding.name}", 60)
            theirs = [label(level) for level in sorted(finding.chat_levels, key=_rank)]
            levels = f"ran at {label(finding.effort)} in chats at {' to '.join(dict.fromkeys((theirs[0], theirs[-1])))}"
            advice = "Check or change its effort under Subagents (F5), or with `twodials agents`"
            advice = advice if finding.harness in report.audited else f"Its effort is in {finding.harness}'s own config"
            return f"{cost}: {who} {levels} ({requests})", advice
        case "switching":
            losses = [f"{format_tokens(finding.lost_cache)} tokens read again uncached"] if finding.lost_cache else []
            losses += [plural(finding.compactions, "compaction")] if finding.compactions else []
            advice = "Set the model, the effort and Fast before a chat grows, or start a new one"
            return f"{cost}: switching in mid-chat ({' and '.join(losses)})", advice
        case "fast":
            return f"{cost}: the extra price of {FAST} ({requests})", "Turn it off with /fast off, or with --no-fast"
        case "stand_in":
            models = f"{display_name(finding.model)} answered in place of {display_name(finding.asked)}"
            advice = "Check the fallback model with F3, or `twodials explain`"
            advice = advice if finding.harness in report.explained else "Check your provider's fallback settings"
            return f"{cost}: {models} ({requests})", advice
