"""A comparison as a table, as bars, and as answers side by side."""

import textwrap
from collections.abc import Sequence
from itertools import zip_longest

from .check_output import MAX_LINE_LENGTH, extract_excerpt
from .comparison import SettingSummary
from .names import display_name
from .text import format_cost, one_line, plural, printable, share_bar

HEADINGS = ("setting", "n", "seconds", "spread", "tool calls", "thinking", "output", "cost", "correct")
_ANSWER_WIDTH = 36


def _title(summary: SettingSummary, summaries: Sequence[SettingSummary]) -> str:
    """Returns a row's label. The model is left out when every row has the same one."""
    model, effort = summary.setting.model, summary.setting.effort
    single_model = all(other.setting.model == model for other in summaries)
    shares_name = any(other.setting.model != model and other.setting.model.name == model.name for other in summaries)
    name = model.key if shares_name else model.name
    title = one_line(" · ".join(filter(None, ["" if single_model else name, model.effort_label(effort)])))
    return f"{title}*" if summary.off_setting else title


def table_rows(summaries: Sequence[SettingSummary]) -> list[tuple[str, ...]]:
    def number(value: float | None, spec: str) -> str:
        return "-" if value is None else format(value, spec)

    return [
        (
            _title(summary, summaries),
            str(summary.n),
            number(summary.seconds, ".1f"),
            f"{summary.spread[0]:.1f}–{summary.spread[1]:.1f}" if summary.spread else "-",
            number(summary.tool_calls, ".1f"),
            number(summary.thinking_tokens, ",.0f"),
            number(summary.output_tokens, ",.0f"),
            "-" if summary.cost is None else format_cost(summary.cost),
            "-" if summary.passed is None else f"{summary.passed}/{len(summary.runs)}",
        )
        for summary in summaries
    ]


def table_lines(summaries: Sequence[SettingSummary], width: int | None = None) -> list[str]:
    """Formats the table. To fit `width`, it narrows the gaps and then drops the least useful columns."""
    columns = {}
    for cells in zip(HEADINGS, *table_rows(summaries), strict=True):
        align = str.rjust if columns else str.ljust
        columns[cells[0]] = [align(cell, max(map(len, cells))) for cell in cells]
    for gap, dropped in (("  ", ()), (" ", ()), (" ", ("spread",)), (" ", ("spread", "tool calls"))):
        kept = [cells for heading, cells in columns.items() if heading not in dropped]
        lines = [gap.join(row) for row in zip(*kept, strict=True)]
        if not width or len(lines[0]) <= width:
            break
    return lines


def markdown_lines(summaries: Sequence[SettingSummary]) -> list[str]:
    rows = [HEADINGS, ("---", *["---:"] * (len(HEADINGS) - 1)), *table_rows(summaries)]
    escapes = str.maketrans({character: "\\" + character for character in "\\|*_`[<"})
    return ["| " + " | ".join(cell.translate(escapes) for cell in row) + " |" for row in rows]


def bar(share: float, width: int) -> str:
    return share_bar(share, width).ljust(width)


def bar_lines(summaries: Sequence[SettingSummary], width: int) -> list[str]:
    titles = [_title(summary, summaries) for summary in summaries]
    title_width = max(map(len, titles))
    bar_width = max(min((width - title_width - 4) // 2, 30), 8)
    columns = {
        "seconds": [summary.seconds or 0 for summary in summaries],
        "output tokens": [summary.output_tokens or 0 for summary in summaries],
    }
    bars = [
        [name.ljust(bar_width), *(bar(value / (max(values) or 1), bar_width) for value in values)]
        for name, values in columns.items()
    ]
    return [
        "  ".join([title.ljust(title_width), *row]).rstrip() for title, *row in zip(["", *titles], *bars, strict=True)
    ]


def remarks(summaries: Sequence[SettingSummary]) -> list[str]:
    lines: list[str] = []
    for summary in summaries:
        title = summary.setting.title
        for error in dict.fromkeys(run.error for run in summary.runs if run.error):
            lines.append(f"{title}: {plural(sum(run.error == error for run in summary.runs), 'run')} failed. {error}")
        if substitutes := {display_name(run.answered or "") for run in summary.runs if run.substituted}:
            lines.append(f"* {title}: {', '.join(sorted(substitutes))} answered {plural(summary.substituted, 'run')}")
        deviations = [run.deviation for run in summary.runs if run.deviation and not run.substituted]
        for text in dict.fromkeys(deviations):
            lines.append(f"* {title}: {plural(deviations.count(text), 'run')} did not go as set. {text}")
        if summary.denied:
            lines.append(f"{title}: {plural(summary.denied, 'tool call')} denied")
    return lines


def quote_output(output: str) -> list[str]:
    """Return the lines of a command's `output`, each behind a bar that distinguishes it from twodials' messages."""
    return [f"  │ {line[:MAX_LINE_LENGTH]}" for line in printable(output).rstrip().splitlines()]


def failed_check_lines(summaries: Sequence[SettingSummary]) -> list[str]:
    """Lists the failed checks. Output that several runs share is shown once."""
    lines: list[str] = []
    shown: set[str] = set()
    for summary in summaries:
        for run in (run for run in summary.runs if run.check_log):
            title = summary.setting.title
            lines.append(f"{title}, trial {run.trial}: the check failed. Its output is in {run.check_log}")
            excerpt = run.check_excerpt or extract_excerpt(run.check_output or "")
            if excerpt not in shown:
                lines += quote_output(excerpt)
                shown.add(excerpt)
    return lines


def answer_lines(summaries: Sequence[SettingSummary], width: int, trial: int = 1) -> list[str]:
    """Lays out one trial's answers side by side, in as many columns as fit."""
    per_row = max(min((width + 3) // (_ANSWER_WIDTH + 3), len(summaries)), 1)
    column_width = (width + 3) // per_row - 3
    columns = []
    for summary in summaries:
        run = next((run for run in summary.runs if run.trial == trial), None)
        text = printable((run.error or run.answer) if run else "Not run")
        wrapped = [piece for line in text.split("\n") for piece in textwrap.wrap(line, column_width) or [""]]
        columns.append([_title(summary, summaries)[:column_width], "─" * column_width, *wrapped, ""])
    return [
        " │ ".join(cell.ljust(column_width) for cell in row).rstrip()
        for start in range(0, len(columns), per_row)
        for row in zip_longest(*columns[start : start + per_row], fillvalue="")
    ]
