"""Codex's modes. It has a sandbox and, apart from that, plan mode. Plan is offered with the configured sandbox."""

from typing import Any

from msgspec.structs import replace

from ...catalog.json_text import value_at
from ...catalog.modes import Mode, starting_at
from ...catalog.text import one_line

PLAN_ID = "plan"
READ_ONLY = Mode(":read-only", "Read only", "Edits, and commands that write, need your approval")
WORKSPACE = Mode(":workspace", "Workspace", "Edits the project and runs commands in Codex's sandbox, without asking")
FULL_ACCESS = Mode(":danger-full-access", "Full access", "Does everything, with no sandbox", bypasses=True)
_BY_SANDBOX = {"readonly": READ_ONLY, "workspacewrite": WORKSPACE, "dangerfullaccess": FULL_ACCESS}


def sandbox_mode(profile: object, sandbox: object) -> Mode:
    """Names a permission profile or, without one, a sandbox in any of Codex's spellings."""
    if isinstance(profile, str):
        built_in = next((mode for mode in _BY_SANDBOX.values() if mode.id == profile), None)
        return built_in or Mode(profile, one_line(profile, 30), "A permission profile from Codex's config")
    name = str(sandbox or "workspace-write")  # the default in a trusted folder, and chats start in no other
    return _BY_SANDBOX.get(name.lower().replace("-", "")) or Mode(name, one_line(name, 30))


def planning_in(sandbox: Mode) -> Mode:
    about = "Explores, and answers with a plan"
    return replace(sandbox, id=PLAN_ID, name=f"Plan ({sandbox.name})", about=about, plans=True)


def offered_modes(start: Mode) -> tuple[Mode, ...]:
    return starting_at(start, [READ_ONLY, WORKSPACE, start, planning_in(start)])


def sandbox_of(thread: dict[str, Any]) -> Mode:
    """Reads the reply that starts, resumes or forks a thread."""
    return sandbox_mode(value_at(thread, ("activePermissionProfile", "id")), value_at(thread, ("sandbox", "type")))


def sandbox_params(mode: Mode, workspace_options: dict[str, Any] | None) -> dict[str, object]:
    """The built-in profile would drop the network access and the folders that the user's config adds."""
    if mode != WORKSPACE or not workspace_options:
        return {"permissions": mode.id}
    names = {
        "writable_roots": "writableRoots",
        "network_access": "networkAccess",
        "exclude_tmpdir_env_var": "excludeTmpdirEnvVar",
        "exclude_slash_tmp": "excludeSlashTmp",
    }
    options = {names[key]: value for key, value in workspace_options.items() if key in names}
    return {"sandboxPolicy": {"type": "workspaceWrite", **options}}
