"""Apply edits to subagent files in memory, audit the edited text, and report its faults and level changes."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ...catalog.edits import KeyChange
from ...catalog.errors import TwodialsError
from ...catalog.explanation import Explanation
from ...catalog.levels import LEVELS, label
from ...catalog.models import Listing
from ...catalog.subagents import Subagent
from ...harnesses.contract import Workdir
from ...harnesses.system import MAX_AGENT_BYTES, read_file
from .context import Context
from .subagent_audit import MAX_MODELS_ASKED, AuditRow, AuditScope, audit_agents, origin_of


class EditCandidate(Struct):
    """A subagent file with `changes` applied in memory. `before` and `after` are the audits of its two contents."""

    before: AuditRow
    after: AuditRow
    original_content: bytes
    content: bytes
    changes: list[KeyChange] = []
    requested_effort: str | None = None  # the level before it was snapped to the model
    faults: list[str] = []

    @classmethod
    def read_row(cls, row: AuditRow) -> EditCandidate:
        content = read_file(row.agent.path or "", MAX_AGENT_BYTES) or b""
        return cls(row, row, content, content)

    @property
    def is_activated(self) -> bool:
        return self.after.agent.loads and not self.before.agent.loads

    @property
    def new_model_id(self) -> str | None:
        """The pinned model, if it takes effect only through `changes`."""
        model_id = self.after.agent.pinned_model
        if self.is_activated or model_id != self.before.agent.pinned_model:
            return model_id
        return None

    def apply_changes(self, changes: Sequence[KeyChange]) -> None:
        """Update `content`. `after` is stale until `audit_candidates` has run."""
        from .file_edits import apply_edit

        self.content = apply_edit(self.before.edit(*changes), self.content)
        self.changes += changes

    def parse_agent(self) -> Subagent:
        agent = self.before.agent
        if parsed_agent := self.before.scope.subagent_set.parse_agent(agent, self.content):
            return parsed_agent
        return Subagent(agent.harness, agent.name, agent.path).never_loads("it defines no subagent", "Add a name")


async def audit_candidates(context: Context, scope: AuditScope, candidates: Sequence[EditCandidate]) -> None:
    """Set `after` of each of `candidates`, after querying the harness for any model that the edits introduce."""
    agents = await asyncio.to_thread(lambda: [candidate.parse_agent() for candidate in candidates])
    name = scope.harness.name
    if context.lists.listing(name).models:
        await context.lists.ensure(name, scope.subagent_set.model_ids_in_use(agents)[:MAX_MODELS_ASKED])
    rows = await asyncio.to_thread(audit_agents, scope, agents, context.lists.listing(name))
    for candidate, row in zip(candidates, rows, strict=True):
        candidate.after = row


async def find_faults(context: Context, scope: AuditScope, candidates: Sequence[EditCandidate]) -> None:
    """Set `faults` of each of `candidates`, assuming that all of those without a fault are written together."""
    listing = context.lists.listing(scope.harness.name)
    workdir = context.lists.workdir
    for candidate in candidates:
        candidate.faults = _find_file_faults(candidate, listing)
    activated = [candidate for candidate in candidates if candidate.is_activated and not candidate.faults]
    if activated and listing.models:
        await _add_load_errors(scope, workdir, activated)
    activated = [candidate for candidate in activated if not candidate.faults]
    if activated:
        await asyncio.to_thread(_add_name_conflicts, scope, workdir, activated)


def _find_file_faults(candidate: EditCandidate, listing: Listing) -> list[str]:
    before = candidate.before
    after = candidate.after
    if not after.agent.loads:
        return [finding.message for finding in after.findings if finding.code == "never-loads"]
    # The findings of a file that did not load had no effect, so activation makes each of them new.
    existing_messages = {finding.message for finding in before.findings if before.agent.loads}
    new_findings = [finding for finding in after.findings if finding.message not in existing_messages]
    if faults := [finding.message for finding in new_findings if finding.code != "overridden"]:
        return faults
    if candidate.new_model_id and listing.models:
        return _find_model_faults(before.scope, candidate.new_model_id, listing)
    return []


def _find_model_faults(scope: AuditScope, model_id: str, listing: Listing) -> list[str]:
    if model_id in listing.refused:
        return [listing.refused[model_id]]
    model = listing.find(model_id)
    if not model:
        return [f"{listing.title} could not be queried for the model {model_id}"]
    # The configured default is trusted too: on a custom provider, the harness recognizes no id.
    trusted_ids = [other.sent_id for other in listing.models if other.listed or other.id == listing.default_model]
    if model.sent_id in trusted_ids or scope.subagent_set.is_model_recognized(model):
        return []
    return [f"{listing.title} does not know the model {model_id}"]


async def _add_load_errors(scope: AuditScope, workdir: Workdir, candidates: Sequence[EditCandidate]) -> None:
    title = scope.harness.title
    try:
        errors = await scope.subagent_set.fetch_load_errors(workdir, [candidate.content for candidate in candidates])
    except TwodialsError as error:  # the audit must still list its rows
        for candidate in candidates:
            candidate.faults.append(f"{title} could not validate the file: {error}")
        return
    for index, message in errors.items():
        candidates[index].faults.append(f"Never loads: {title} rejects it ({message})")


def _add_name_conflicts(scope: AuditScope, workdir: Workdir, candidates: Sequence[EditCandidate]) -> None:
    """Add a fault to each of `candidates` whose name another subagent has, or has once all of them are written."""
    edited_agents = {_resolve_path(candidate.after.agent): candidate.after.agent for candidate in candidates}
    unchecked = dict(zip(edited_agents, candidates, strict=True))
    for agents in _iter_namespaces(scope, workdir, candidates):
        agents_by_name: dict[str, dict[str, Subagent]] = {}
        member_paths: list[str] = []
        for stored_agent in agents:
            path = _resolve_path(stored_agent)
            member_paths.append(path)
            agent = edited_agents.get(path, stored_agent)
            if agent.loads:
                agents_by_name.setdefault(agent.name, {})[path] = agent
        for path in member_paths:
            if candidate := unchecked.pop(path, None):
                name = candidate.after.agent.name
                candidate.faults += [
                    f"The name {name} is also that of {other.path or 'a subagent ' + origin_of(other)}"
                    for other_path, other in agents_by_name[name].items()
                    if other_path != path
                ]
        if not unchecked:
            return


def _iter_namespaces(
    scope: AuditScope, workdir: Workdir, candidates: Sequence[EditCandidate]
) -> Iterator[list[Subagent]]:
    """Yield groups of subagents that load together, most relevant first. `scope.paths` may cover only part of one."""
    harness = scope.harness
    if scope.paths:
        yield harness.subagents(workdir).agents
        directory_name = Path(harness.subagents_folder).name
        parents = (parent for candidate in candidates for parent in Path(candidate.before.agent.path or "").parents)
        for directory in dict.fromkeys(parent for parent in parents if parent.name == directory_name):
            if directory.match(harness.subagents_folder):
                yield harness.subagents(replace(workdir, folder=directory.parent.parent)).agents
            yield harness.subagents(workdir, [directory]).agents
    yield scope.subagent_set.agents


def _resolve_path(agent: Subagent) -> str:
    if agent.path:
        return os.path.realpath(agent.path)
    return ""


def describe_effects(candidate: EditCandidate, listing: Listing) -> list[str]:
    """Return notices on what the diff of `candidate` does not show: activation, level changes and overrides."""
    before = candidate.before
    after = candidate.after
    if not after.run or not after.run.model.sent:
        return []
    notices: list[str] = []
    new_level = _get_sent_level(after.run)
    if not before.run or not before.run.model.sent:
        notices.append(f"Activates {after.agent.name}, on {after.run.model.sent} at {_format_level(new_level)}")
    if effort_notice := _describe_effort_edit(candidate, new_level, listing):
        notices.append(effort_notice)
    notices += [finding.message for finding in after.findings if finding.code == "overridden"]
    if candidate.new_model_id and not after.is_judged:
        notices.append(f"Not checked: whether {listing.title} has the model {candidate.new_model_id}")
    return notices


def _describe_effort_edit(candidate: EditCandidate, new_level: str | None, listing: Listing) -> str | None:
    """Describe the change of the sent level or, if there is none, how `requested_effort` was fitted to the model."""
    written_level = candidate.after.agent.effort
    requested_level = (candidate.requested_effort or "").lower()
    is_snapped = bool(requested_level) and requested_level != written_level
    if candidate.before.agent.loads and candidate.after.is_judged:  # a file that did not load has no previous level
        previous_level = _get_previous_level(candidate.before, listing)
        if previous_level != new_level:
            notice = _describe_level_change(previous_level, new_level)
            if not is_snapped:
                return notice
            if requested_level == previous_level:
                return f"{notice}, to fit the model"
            return f"{notice}, as the model lacks {_format_level(requested_level)}"
    if not is_snapped:
        return None
    if written_level is None:
        return "Removes the effort, as the model has no levels"
    return f"{_describe_level_change(requested_level, written_level)}, to fit the model"


def _get_previous_level(row: AuditRow, listing: Listing) -> str | None:
    """Return the level that `row` runs at. If it does not run, return the level that it specifies or inherits."""
    scope = row.scope
    run, _ = scope.subagent_set.explain_run(row.agent, scope.chat, listing)
    if run.problems:  # a refusal has no level, and without models to validate against there is no refusal
        run, _ = scope.subagent_set.explain_run(row.agent, scope.chat, replace(listing, models=()))
    return _get_sent_level(run)


def _get_sent_level(run: Explanation) -> str | None:
    return None if run.effort.sent is None else str(run.effort.sent)


def _describe_level_change(old_level: str | None, new_level: str | None) -> str:
    verb = "Changes"
    if old_level in LEVELS and new_level in LEVELS:
        verb = "Lowers" if LEVELS.index(new_level) < LEVELS.index(old_level) else "Raises"
    return f"{verb} the effort from {_format_level(old_level)} to {_format_level(new_level)}"


def _format_level(level: str | None) -> str:
    return label(level) if level else "no level"
