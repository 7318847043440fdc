"""twodials usage"""

import shutil
import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from threading import Thread

from ....catalog import usage_text
from ....catalog.usage import Cost, Usage, UsageFinding, UsageReport, findings_in, parse_period, total_of, usage_by
from ....catalog.usage_text import ReportRow
from ...services.context import Context
from ...services.usage.indexing import find_wrapped_records, with_index
from ...services.usage.report import ModelsInUse, lacks_models, load_models, make_report, read_records
from ...storage.usage_index import UsageIndex
from ..output import print_json, print_notice, print_result
from .common import open_context

_QUIET_SECONDS = 0.5  # before progress is shown
_LEAST_SUBJECT, _LEAST_BAR, _LONGEST_BAR = 20, 6, 30
_MAX_FINDINGS = 8


def run(args: Namespace) -> int:
    period, context = parse_period(args.since, args.until, date.today()), open_context(args)
    context.lists.ensure_blocking(find_wrapped_records(context))
    with context.lists.pricing.table.kept_open():
        _read_records(context)
    report = make_report(
        context, period, None if args.by == "model" else args.by, context.folder if args.here else None
    )
    if args.json:
        print_json(_as_json(report))
    else:
        _print(report)
    for problem in report.problems:
        print_notice(problem)
    return 0


def _read_records(context: Context) -> None:
    """In a long first read, the prices are looked up meanwhile."""
    quiet_until, is_shown, asking = time.monotonic() + _QUIET_SECONDS, False, None

    def ask_about(in_use: ModelsInUse) -> None:
        if lacks_models(context, in_use):
            from ...services.background import run_async

            run_async(load_models(context, in_use))

    def on_progress(share: float) -> None:
        nonlocal is_shown, asking
        if not asking and share < 1:
            (asking := Thread(target=ask_about, args=[with_index(context, UsageIndex.models)])).start()
        if sys.stderr.isatty() and time.monotonic() > quiet_until:
            is_shown = True
            print(f"\rReading the harnesses' records… {share:.0%}", end="", file=sys.stderr, flush=True)

    in_use = read_records(context, on_progress)
    if asking:
        asking.join()
    ask_about(in_use)
    if is_shown:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _print(report: UsageReport) -> None:
    lines = [usage_text.summary_text(report)]
    if rows := usage_text.report_rows(report, str(Path.home())):
        lines += ["", *_table(usage_text.HEADINGS[report.split], rows, total_of(report.groups))]
    if any(row.usage.cost.least and row.usage.cost.is_lower_bound for row in rows):
        lines.append("+ means at least that much: a price is unknown, or known only roughly")
    findings = findings_in(report.groups)
    for finding in findings[:_MAX_FINDINGS]:
        what, advice = usage_text.finding_text(finding, report)
        lines += ["", what, f"  {advice}"]
    if len(findings) > _MAX_FINDINGS:
        lines += ["", f"--json has {len(findings) - _MAX_FINDINGS} smaller findings too"]
    print_result("\n".join([*lines, "", usage_text.records_text(report)]))


def _table(heading: str, rows: Sequence[ReportRow], total: Usage) -> list[str]:
    cells = [(heading, *usage_text.FIGURE_HEADINGS)]
    cells += [(row.name, *row.figures()) for row in (*rows, ReportRow("Total", total, []))]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    room = shutil.get_terminal_size().columns - 1 - sum(width + 2 for width in widths[1:]) - 2
    least = max(len(row.ending) for row in rows) + _LEAST_SUBJECT
    width = min(widths[0], max(room - _LEAST_BAR, least))
    names = [heading, *(row.name_within(width) for row in rows), "Total"]
    bars = ["", *usage_text.bars_for(list(rows), max(min(room - width, _LONGEST_BAR), _LEAST_BAR)), ""]
    return [
        "  ".join([name.ljust(width), *map(str.rjust, figures, widths[1:], strict=False), bar]).rstrip()
        for name, (_, *figures), bar in zip(names, cells, bars, strict=True)
    ]


def _as_json(report: UsageReport) -> dict[str, object]:
    unknown = {(report.part_of(each), *each.setting[:3]) for each in report.groups if not each.setting.level_known}
    sums, rows = usage_by(report.groups, lambda each: (report.part_of(each), *each.setting[:3])), []
    for key in sorted(sums, key=lambda key: key[0]) if report.split == "day" else sums:
        part, harness, model, effort = key
        row: dict[str, object] = {report.split: part or None} if report.split else {}
        if report.split == "chat":
            row["title"] = report.titles.get(part)
        row |= {"harness": harness, "model": model or None, "effort": effort, "effort_known": key not in unknown}
        rows.append(row | _usage_json(sums[key]))
    period, since = report.period, report.records_since
    return {
        "rows": rows,
        "totals": _usage_json(total_of(report.groups)),
        "findings": [_finding_json(finding, report) for finding in findings_in(report.groups)],
        "since": period.first and str(period.first),
        "until": str(period.last),
        "records_since": since and str(since),
        "problems": report.problems,
    }


def _usage_json(usage: Usage) -> dict[str, object]:
    counts = ("requests", "input", "cache_read", "cache_write", "output", "thinking")
    return {name: getattr(usage, name) for name in counts} | _cost_json(usage.cost)


def _cost_json(cost: Cost) -> dict[str, object]:
    least, most = round(cost.least, 9), round(cost.most, 9)
    if cost.is_partial:
        return {"cost": None, "cost_at_least": least, "cost_at_most": None}
    return {"cost": least, "cost_at_least": least, "cost_at_most": most}


def _finding_json(finding: UsageFinding, report: UsageReport) -> dict[str, object]:
    what, advice = usage_text.finding_text(finding, report)
    details = ("harness", "name", "model", "effort", "asked", "switches", "lost_cache", "compactions")
    known = {name: value for name in details if (value := getattr(finding, name))}
    known |= {"chat_levels": sorted(finding.chat_levels)} if finding.chat_levels else {}
    figures = {"requests": finding.requests, **_cost_json(finding.cost)}
    return {"kind": finding.kind, **known, **figures, "message": what, "action": advice}
