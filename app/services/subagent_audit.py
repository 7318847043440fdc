"""The subagents of every harness: what each would run at, what is wrong, and the repairs."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ...catalog.edits import FileEdit, KeyChange
from ...catalog.errors import TwodialsError
from ...catalog.explanation import Explanation, Source
from ...catalog.levels import Level
from ...catalog.models import Listing, Model
from ...catalog.subagents import DEFAULT_EFFORT, Finding, Subagent, SubagentFormat, effort_findings
from ...catalog.text import plural
from ...harnesses.capabilities import HasSubagents, RunsTrials, SubagentSet
from ...harnesses.contract import AppliedChoice, SessionSetup
from .context import Context

MAX_MODELS_ASKED = 300
_NOT_OURS = "Only the plugin's author can change that"


class AuditScope(Struct, frozen=True, eq=False):
    """The inputs of one harness's audit, with which an edited definition is audited again."""

    harness: HasSubagents
    subagent_set: SubagentSet
    paths: Sequence[Path]
    chat: AppliedChoice
    effort: Level  # the level that a repair adds


class AuditRow(Struct):
    scope: AuditScope
    agent: Subagent
    file_format: SubagentFormat
    run: Explanation | None  # what the subagent would run at; None if it does not load
    findings: list[Finding]
    is_judged: bool = True  # False if its harness listed no models, which the audit says once for all rows
    repair_faults: list[str] = []  # the faults for which a repair of its file is withheld

    @property
    def repair_changes(self) -> list[KeyChange]:
        return [change for finding in self.findings for change in finding.repair]

    @property
    def withheld_repair_notices(self) -> list[str]:
        return [f"Repair withheld, as its result has a fault: {fault}" for fault in self.repair_faults]

    @property
    def doubts(self) -> list[str]:
        """Sentences on why it may run otherwise than the row says."""
        return [f"Not sure: {doubt}" for doubt in self.run.doubts] if self.run and self.is_judged else []

    def require_editable(self) -> None:
        if not self.agent.is_users_own:
            raise TwodialsError(f"{self.agent.name} is {origin_of(self.agent)}, so twodials does not change it")

    def edit(self, *changes: KeyChange) -> FileEdit:
        self.require_editable()
        return FileEdit(Path(self.agent.path or ""), self.file_format.syntax, changes)


class Audit:
    """An audit's result. Not a Struct: asyncio.run takes its result's repr, which is very slow for many rows."""

    def __init__(self) -> None:
        self.rows: list[AuditRow] = []
        self.unjudged: list[str] = []

    @property
    def findings(self) -> int:
        """The number of findings in the user's own files."""
        return sum(len(row.findings) for row in self.rows if row.agent.is_users_own)

    @property
    def totals(self) -> str:
        own = [row for row in self.rows if row.agent.is_users_own and not row.agent.is_prompt]
        loading = [row for row in own if row.run]
        following = sum(bool(row.run and row.run.follows) for row in loading)
        repairable = sum(bool(finding.repair) for row in self.rows for finding in row.findings)
        others = {
            "from skills and commands": sum(row.agent.is_users_own for row in self.rows) - len(own),
            "from plugins": sum(bool(row.agent.plugin) for row in self.rows),
            "built in": sum(row.agent.kind == "built-in" for row in self.rows),
        }
        also = ", ".join(f"{count:,} {name}" for name, count in others.items() if count)
        counts = {"not loaded": len(own) - len(loading), "at the chat's level": following}
        about = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
        found = plural(self.findings, "finding") + (f", {repairable:,} repairable" if repairable else "")
        yours = f"{plural(len(own), 'subagent')} of your own" + (f" ({about})" if about else "")
        return f"{yours}. {found}" + (f". Also listed: {also}" if also else "")


async def audit(
    context: Context, paths: Sequence[Path] = (), chat: SessionSetup | None = None, effort: Level = DEFAULT_EFFORT
) -> Audit:
    """Audits every harness's subagents. One that the chat is not using is judged by its own defaults."""
    result = Audit()
    for name, harness in list(context.lists.harnesses.items()):
        if not isinstance(harness, HasSubagents):
            if name not in context.lists.gateways and not harness.install_advice():  # a gateway's are its runner's
                result.unjudged.append(f"{harness.title} {HasSubagents.missing_message}")
            continue
        setup = chat if chat and chat.model.harness == name else None
        picked = bool(setup and setup.effort)
        subagent_set, agents = await _read(context, harness, paths, picked)
        if not agents:
            continue
        listing = context.lists.listing(name)
        model = setup.model if setup else listing.find(listing.default_model)
        if model:
            planning = listing.starts_in_plan_mode
            level = model.level_in_force(setup.effort if setup else None, planning)
            applied = AppliedChoice((planning and model.plan_id) or model.sent_id, level)
        else:
            applied = AppliedChoice("inherit", None)
            why = f"{harness.title} is not installed" if harness.install_advice() else listing.problem
            result.unjudged.append(f"Not checked: which levels each model has, and what the aliases mean. {why}")
        scope = AuditScope(harness, subagent_set, paths, applied, effort)
        result.rows += await asyncio.to_thread(audit_agents, scope, agents, listing)
    result.rows.sort(key=lambda row: (not row.agent.path, bool(row.agent.plugin), row.agent.is_prompt))
    return result


async def _read(
    context: Context, harness: HasSubagents, paths: Sequence[Path], picked: bool
) -> tuple[SubagentSet, list[Subagent]]:
    """Reads the definitions to audit, and has their models listed."""
    lists, is_installed = context.lists, not harness.install_advice()

    async def read() -> tuple[SubagentSet, list[Subagent]]:
        found = await asyncio.to_thread(harness.subagents, lists.workdir, paths, picked)
        agents = [agent for agent in found.agents if agent.path or (agent.kind == "built-in" and is_installed)]
        if agents:
            await lists.ensure(harness.name, found.model_ids_in_use(agents)[:MAX_MODELS_ASKED])
        return found, agents

    def config_folder() -> object:
        return harness.config_folder() if isinstance(harness, RunsTrials) else None

    lists.listing(harness.name)  # a cached one tells where the harness keeps its files
    before = config_folder()
    result = await read()
    return result if config_folder() == before else await read()  # behind a wrapper, the listing names another


def origin_of(agent: Subagent) -> str:
    """Says where a definition comes from, if not from a file of the user's."""
    if agent.plugin:
        return f"from the plugin {agent.plugin}"
    return f"built into {agent.harness}" if agent.kind == "built-in" else ""


def audit_agents(scope: AuditScope, agents: Sequence[Subagent], listing: Listing) -> list[AuditRow]:
    """Return one row for each of `agents`, in the same order."""
    subagent_set = scope.subagent_set
    rows: list[AuditRow] = []
    for agent in agents:
        subagent_set.review(agent, listing)
        run, model = subagent_set.explain_run(agent, scope.chat, listing)
        pinned, file_format = agent.pinned_model, subagent_set.file_format
        if run.model.overridden:  # judge the effort by the file's own model, not by the one that overrides it
            model = listing.find(pinned) or model
        bad_id = pinned and subagent_set.check_model_id(pinned, listing, agent.lines.get("model", 1))
        findings = agent.findings + ([bad_id] if bad_id else effort_findings(agent, model, file_format, scope.effort))
        findings += [Finding("refused", problem, "Set a level that its model has") for problem in run.problems]
        findings.sort(key=lambda finding: finding.line)
        if not agent.is_users_own:
            findings = [replace(finding, fix=_NOT_OURS, repair=()) for finding in findings if agent.plugin]
        rows.append(AuditRow(scope, agent, file_format, run if agent.loads else None, findings, bool(listing.models)))
    return rows


def choice_edit(row: AuditRow, model: Model | None, effort: Level | None) -> FileEdit:
    """Returns the edit that sets a subagent's dials. No model means the chat's; Default removes the effort."""
    named = model and (model.sent_id if model.id == "default" else model.id)  # in a file, `default` is sent as an id
    return row.edit(KeyChange(("model",), named), KeyChange((row.file_format.effort_key,), effort))


def row_cells(row: AuditRow) -> Mapping[str, str]:
    """Returns the text of the row's table cells, by column."""
    agent, run = row.agent, row.run
    if not run or not run.model.source or not run.effort.source:
        return {"name": agent.name, "model": "never loads" if not run else "never starts", "effort": "", "follows": ""}

    def origin(source: Source) -> str:
        if source.kind == "file" and source.path == agent.path:
            return "file" if agent.path else "built in"
        return {"chat": "chat", "default": "model"}.get(source.kind, source.key)

    follows = "yes" if run.follows else "no"
    return {
        "name": agent.name,
        "model": f"{run.model.sent}{'?' if row.doubts else ''} ({origin(run.model.source)})",
        "effort": f"{run.effort.sent or ('?' if run.doubts else 'none')} ({origin(run.effort.source)})",
        "follows": "unused" if agent.shadowed else follows,
    }
