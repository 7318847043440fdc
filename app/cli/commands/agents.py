"""twodials agents"""

from argparse import Namespace
from pathlib import Path

from ....catalog.errors import TwodialsError, UsageError
from ....catalog.levels import parse_effort
from ....catalog.subagents import DEFAULT_EFFORT
from ....catalog.text import plural
from ...services.background import run_async
from ...services.context import Context
from ...services.explain import shorten_paths
from ...services.subagent_audit import Audit, AuditRow, audit, origin_of, row_cells
from ...services.subagent_repair import RepairPlan, plan_repairs, withhold_faulty_repairs, write_repairs
from ..output import confirm, format_table, print_json, print_notice, print_result
from .common import open_context


def run(args: Namespace) -> int:
    context, paths = open_context(args), [Path(path).absolute() for path in args.paths]
    if missing := [path for path in paths if not path.exists()]:
        raise UsageError(f"There is no {missing[0]}")
    effort = parse_effort(args.effort or DEFAULT_EFFORT)
    if not effort or (args.effort and not args.fix):
        raise UsageError("--effort names the level that --fix adds")
    if args.dry_run and not args.fix:
        raise UsageError("--dry-run requires --fix")
    result = run_async(audit(context, paths, effort=effort))
    plan = RepairPlan()
    if args.fix:
        plan = run_async(plan_repairs(context, result))
    else:
        run_async(withhold_faulty_repairs(context, result))
    if plan.repairs and not args.dry_run:
        _print_preview(context, plan, args)
        _confirm_and_write(context, plan, args)
        result = run_async(audit(context, paths, effort=effort))
        run_async(plan_repairs(context, result))  # marks the withheld repairs in the new rows
    for error in plan.errors:
        print_notice(error)
    if args.json:
        repairs = [
            {"path": str(repair.edit.path), "written": not args.dry_run, "notices": repair.notices}
            for repair in plan.repairs
        ]
        agents = list(map(_as_json, result.rows))
        print_json({"agents": agents, "repairs": repairs, "unjudged": result.unjudged, "totals": result.totals})
    else:
        _show(result, context.folder)
    if plan.repairs and args.dry_run:  # last, so that the audit does not scroll the diff off the screen
        print_notice("")
        _print_preview(context, plan, args)
        print_notice(f"Would change {plural(len(plan.repairs), 'file')}. Nothing was written")
    return int(bool(plan.errors) or (args.check and result.findings > 0))


def _print_preview(context: Context, plan: RepairPlan, args: Namespace) -> None:
    print_text = print_notice if args.json else print_result
    print_text(shorten_paths("\n".join([plan.diff, *plan.notices]), context.folder))


def _confirm_and_write(context: Context, plan: RepairPlan, args: Namespace) -> None:
    file_count = plural(len(plan.repairs), "file")
    if not confirm(f"Change {file_count}?", args.yes):
        raise TwodialsError("Nothing was written")
    write_repairs(context, plan)
    print_notice(f"Changed {file_count}. `twodials defaults undo` takes that back")


def _show(result: Audit, folder: Path) -> None:
    if result.rows:
        heading = ("name", "model (from)", "effort (from)", "follows the chat", "file")
        rows = [heading, *((*row_cells(row).values(), row.agent.path or origin_of(row.agent)) for row in result.rows)]
        print_result(shorten_paths(format_table(rows), folder))
    lines = [line for row in result.rows for line in row.agent.format_findings(row.findings)]
    lines += [f"{row.agent.path}: {notice}" for row in result.rows for notice in row.withheld_repair_notices]
    lines += [f"{row.agent.name}: {doubt}" for row in result.rows for doubt in row.doubts]
    if lines:
        lines.insert(0, "")
    print_result(shorten_paths("\n".join([*lines, "", *result.unjudged, result.totals]), folder))


def _as_json(row: AuditRow) -> dict[str, object]:
    agent, run = row.agent, row.run
    return {
        "path": agent.path,
        "harness": agent.harness,
        "name": agent.name,
        "kind": agent.kind,
        "plugin": agent.plugin or None,
        "loads": agent.loads,
        "model": run and run.model.sent,
        "effort": run and run.effort.sent,
        "model_source": run and run.model.source and run.model.source.where,
        "effort_source": run and run.effort.source and run.effort.source.where,
        "follows": bool(run and run.follows),
        "doubts": row.doubts,
        "repair_faults": row.repair_faults,
        "findings": [
            {"code": item.code, "message": item.message, "line": item.line, "fix": item.fix} for item in row.findings
        ],
    }
