"""Plan and write the repairs of an audit. A repair is offered only if the repaired text passes the audit itself."""

import asyncio
import os
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ...catalog.edits import FileEdit, Key
from ...catalog.errors import TwodialsError
from ...harnesses.system import read_file
from .context import Context
from .subagent_audit import Audit, AuditRow, AuditScope
from .subagent_candidates import EditCandidate, audit_candidates, describe_effects, find_faults

_MODEL_KEY: Key = ("model",)
_MAX_PASSES = 4  # a renamed key can expose a display name, and its id a missing level


class Repair(Struct, frozen=True):
    edit: FileEdit
    original_content: bytes  # the content that was audited with `edit` applied
    diff: str
    notices: list[str]


class RepairPlan:
    """The audited edits of one write. Not a Struct, for the same reason as `Audit`."""

    def __init__(self) -> None:
        self.repairs: list[Repair] = []
        self.errors: list[str] = []  # for files that cannot be edited
        self.withheld: list[str] = []  # for repairs whose result has a fault

    @property
    def diff(self) -> str:
        return "\n".join(repair.diff for repair in self.repairs)

    @property
    def notices(self) -> list[str]:
        return [f"{repair.edit.path}: {notice}" for repair in self.repairs for notice in repair.notices]


async def plan_repairs(context: Context, result: Audit) -> RepairPlan:
    """Plan every repair of `result`. A withheld repair is removed from its row, which gets `repair_faults`."""
    return await _plan_rows(context, [row for row in result.rows if row.repair_changes])


async def withhold_faulty_repairs(context: Context, result: Audit) -> None:
    """Mark the rows of `result` as `plan_repairs` does, for a listing.

    Only repairs that can activate a file, a model or a key are audited. The others, which are most, write a value
    that is already fitted to the model, and applying them all would multiply the time of a large audit.
    """
    await _plan_rows(context, [row for row in result.rows if _has_activating_repair(row)])


async def plan_edit(context: Context, row: AuditRow, edit: FileEdit) -> RepairPlan:
    """Plan an `edit` of `row` that the user specified. Its faults become notices and do not block it."""
    candidate = await asyncio.to_thread(EditCandidate.read_row, row)
    await asyncio.to_thread(candidate.apply_changes, edit.changes)
    await audit_candidates(context, row.scope, [candidate])
    await find_faults(context, row.scope, [candidate])
    plan = RepairPlan()
    await asyncio.to_thread(_add_repairs, context, plan, [candidate])
    return plan


def write_repairs(context: Context, plan: RepairPlan) -> None:
    """Write `plan` as one undo step. Raise TwodialsError, and write nothing, if a file changed after its audit."""
    from .file_edits import write_edits

    for repair in plan.repairs:
        if read_file(repair.edit.path) != repair.original_content:
            raise TwodialsError(f"{repair.edit.path} changed after it was audited, so nothing was written")
    write_edits(context, [repair.edit for repair in plan.repairs])


def _has_activating_repair(row: AuditRow) -> bool:
    return any(not row.agent.loads or change.renames or change.key == _MODEL_KEY for change in row.repair_changes)


async def _plan_rows(context: Context, rows: Iterable[AuditRow]) -> RepairPlan:
    # Symbolic links and role declarations can give one file several rows. It is edited once.
    scopes: dict[AuditScope, dict[str, list[AuditRow]]] = {}
    for row in rows:
        scopes.setdefault(row.scope, {}).setdefault(os.path.realpath(row.agent.path or ""), []).append(row)
    plan = RepairPlan()
    for scope, rows_by_path in scopes.items():
        first_rows = [file_rows[0] for file_rows in rows_by_path.values()]
        accepted = await _select_candidates(context, scope, first_rows, plan)
        await asyncio.to_thread(_add_repairs, context, plan, accepted)
        accepted_changes = {candidate.before.agent.path: candidate.changes for candidate in accepted}
        for first_row, file_rows in zip(first_rows, rows_by_path.values(), strict=True):
            path = first_row.agent.path
            plan.withheld += [f"{path}: {notice}" for notice in first_row.withheld_repair_notices]
            if first_row.repair_faults:
                _remove_repairs(file_rows, {change.key for change in accepted_changes.get(path, [])})
    return plan


def _remove_repairs(file_rows: Sequence[AuditRow], accepted_keys: Collection[Key]) -> None:
    """Remove the repairs outside `accepted_keys` from the rows of one file, whose first has the `repair_faults`."""
    for row in file_rows:
        row.repair_faults = file_rows[0].repair_faults
        row.findings = [
            replace(finding, repair=tuple(change for change in finding.repair if change.key in accepted_keys))
            for finding in row.findings
        ]


async def _select_candidates(
    context: Context, scope: AuditScope, rows: Sequence[AuditRow], plan: RepairPlan
) -> list[EditCandidate]:
    """Return the faultless repairs of `rows`, and set `repair_faults` where the complete repair has a fault.

    A file that already loads is retried without the changes to its model, its effort or both, so that a faulty repair
    does not block an independent one. A file that does not load is repaired completely or not at all.
    """
    effort_key = (scope.subagent_set.file_format.effort_key,)
    accepted: list[EditCandidate] = []
    for excluded_keys in ([], [_MODEL_KEY], [effort_key], [_MODEL_KEY, effort_key]):
        candidates = await _repair_in_memory(context, scope, rows, excluded_keys, plan)
        await find_faults(context, scope, candidates)
        rows = []
        for candidate in candidates:
            row = candidate.before
            if not candidate.faults:
                accepted.append(candidate)
                continue
            row.repair_faults = row.repair_faults or candidate.faults
            if row.agent.loads:
                rows.append(row)
    return accepted


async def _repair_in_memory(
    context: Context, scope: AuditScope, rows: Sequence[AuditRow], excluded_keys: Collection[Key], plan: RepairPlan
) -> list[EditCandidate]:
    """Repair and audit `rows` repeatedly, until no repair outside `excluded_keys` is left."""
    candidates: dict[int, EditCandidate] = {}

    def apply_pass(indexes: Iterable[int]) -> list[int]:
        changed_indexes: list[int] = []
        for index in indexes:
            try:
                if index not in candidates:
                    candidates[index] = EditCandidate.read_row(rows[index])
                if _apply_repairs(candidates[index], excluded_keys):
                    changed_indexes.append(index)
            except TwodialsError as error:
                plan.errors.append(str(error))
                candidates.pop(index, None)
        return changed_indexes

    pending_indexes = list(range(len(rows)))
    for _ in range(_MAX_PASSES):
        pending_indexes = await asyncio.to_thread(apply_pass, pending_indexes)
        if not pending_indexes:
            break
        await audit_candidates(context, scope, [candidates[index] for index in pending_indexes])
    return [candidate for candidate in candidates.values() if candidate.changes]


def _apply_repairs(candidate: EditCandidate, excluded_keys: Collection[Key]) -> bool:
    """Apply the repairs that the latest audit of `candidate` proposes. Return whether there were any."""
    row = candidate.after
    changes = [change for change in row.repair_changes if change.key not in excluded_keys]
    if not changes:
        return False
    if any(change.key == (row.file_format.effort_key,) and not change.renames for change in changes):
        candidate.requested_effort = candidate.requested_effort or row.agent.effort or row.scope.effort
    candidate.apply_changes(changes)
    return True


def _add_repairs(context: Context, plan: RepairPlan, candidates: Iterable[EditCandidate]) -> None:
    from .file_edits import diff_of

    for candidate in candidates:
        edit = candidate.before.edit(*candidate.changes)
        try:
            diff = diff_of(edit)
        except TwodialsError as error:
            plan.errors.append(str(error))
            continue
        if diff:
            listing = context.lists.listing(candidate.before.scope.harness.name)
            notices = [*candidate.faults, *describe_effects(candidate, listing)]
            plan.repairs.append(Repair(edit, candidate.original_content, diff, notices))
