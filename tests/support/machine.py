"""A scratch machine: its own home, project, PATH and an environment built from nothing."""

import json
import os
import platform
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
HARNESSES = Path(os.environ.get("TWODIALS_TEST_HARNESSES", ROOT / ".harnesses/0.2.207-0.182.0"))
NPM_ARCHITECTURE = "arm64" if platform.machine() == "aarch64" else "x64"
NODE = Path(shutil.which("node") or "node").resolve()
CODEX_LAUNCHER = HARNESSES / "node_modules/.bin/codex"  # the Node script that npm puts on PATH
CODEX_PACKAGE = (
    HARNESSES / f"node_modules/@openai/codex-linux-{NPM_ARCHITECTURE}/vendor/{platform.machine()}-unknown-linux-musl"
)
PROGRAMS = {"claude": HARNESSES / "claude_agent_sdk/_bundled/claude", "codex": CODEX_PACKAGE / "bin/codex"}
TWODIALS = os.environ.get("TWODIALS_TEST_PROGRAM") or str(Path(sys.executable).with_name("twodials"))
PATIENCE = int(os.environ.get("PATIENCE", 60))  # seconds before a test gives up on an event
SEALED = bool(os.environ.get("SEALED"))  # /etc is a throw-away
KEY = "sk-ant-api03-made-up-key-00000000000000000000"
OPENAI_KEY = "sk-made-up-openai-key"
_TOOLS = ("sh", "bash", "env", "cat", "touch", "printenv", "git", "sleep", "true", "false", "test", "grep", "uname")


class Machine:
    def __init__(self, root):
        self.root = root = Path(root).resolve()
        self.home, self.bin, self.project = root / "home", root / "bin", root / "home/shop"
        self.ours = root / "twodials"
        self.log = self.ours / "twodials.log"
        for folder in (self.project, self.bin, root / "tmp"):
            folder.mkdir(parents=True)
        # Only these tools, so that a harness installed on this computer is never found.
        for tool in _TOOLS:
            if found := next((path for base in ("/usr/bin", "/bin") if (path := Path(base, tool)).exists()), None):
                (self.bin / tool).symlink_to(found)
        self.env = {
            "HOME": str(self.home),
            "PATH": str(self.bin),
            "TMPDIR": str(root / "tmp"),
            "TWODIALS_HOME": str(self.ours),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "DISABLE_AUTOUPDATER": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self._codex_tail = ""
        self._earlier_processes = set(psutil.Process().children(recursive=True))

    def install_harnesses(self, mock, trusted=True):
        for name, program in PROGRAMS.items():
            assert program.exists(), f"{program} is missing: `make test` installs it"
            (self.bin / name).symlink_to(program)
        self.env |= {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": mock.url}
        projects = {str(self.project): {"hasTrustDialogAccepted": True}} if trusted else {}
        state = {"hasCompletedOnboarding": True, "theme": "dark", "projects": projects}
        self.write("~/.claude.json", state | {"customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []}})
        self.write("~/.codex/auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": OPENAI_KEY})
        self._codex_tail = (
            f'openai_base_url = "{mock.url}/v1"\nchatgpt_base_url = "{mock.url}/v1"\n'
            "check_for_update_on_startup = false\n[analytics]\nenabled = false\n[feedback]\nenabled = false\n"
            "[features]\nplugins = false\napps = false\n"
        ) + f'[projects."{self.project}"]\ntrust_level = "trusted"\n' * trusted
        self.codex_config("")

    def codex_config(self, top, tables=""):
        """Codex's config.toml, with what keeps it on the mock."""
        return self.write("~/.codex/config.toml", f"{top}\n{self._codex_tail}{tables}")

    def path(self, name):
        return self.home / name[2:] if str(name).startswith("~/") else self.project / name

    def write(self, name, content):
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2) + "\n"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def program(self, name, source):
        """A Python script on PATH."""
        (self.bin / name).unlink(missing_ok=True)
        self.write(self.bin / name, f"#!{sys.executable}\n{source}").chmod(0o755)

    @property
    def settings(self):
        return json.loads((self.ours / "settings.json").read_text())

    def run(self, *argv, stdin="", cwd=None):
        return subprocess.run(
            argv, env=dict(self.env), cwd=cwd or self.project, input=stdin, capture_output=True, text=True, timeout=120
        )

    def twodials(self, *args, status=0, **options):
        done = self.run(TWODIALS, *args, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *args, status=0):
        at = args.index("--") if "--" in args else len(args)
        return json.loads(self.twodials(*args[:at], "--json", *args[at:], status=status).stdout)

    def files_holding(self, text, folder):
        """A running program may delete a file while they are searched."""
        found = []
        for parent, _, names in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                with suppress(FileNotFoundError):
                    if path.is_file() and not path.is_symlink() and text.encode() in path.read_bytes():
                        found.append(path)
        return found

    def processes(self):
        """The command line of each live process that this test has started, however indirectly, by its id."""
        found = {}
        for process in set(psutil.Process().children(recursive=True)) - self._earlier_processes:
            with suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE:
                    found[process.pid] = " ".join(process.cmdline())
        return found

    def processes_of(self, harness):
        return [pid for pid, command in self.processes().items() if command.startswith(str(self.bin / harness))]

    def signal(self, harness, number):
        for pid in self.processes_of(harness):
            with suppress(ProcessLookupError):  # one that was only asked for its list
                os.kill(pid, number)
