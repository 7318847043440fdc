"""Imports run one way, and each command loads only what it needs."""

import ast
import re
import sys
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

from tests.support.machine import ROOT
from twodials.app.tui.actions import ACTIONS
from twodials.app.tui.app import TwodialsApp
from twodials.app.tui.screens.chat import ChatScreen
from twodials.harnesses.registry import real_harnesses

MAY_IMPORT = {
    "catalog": {"catalog"},
    "harnesses": {"catalog", "harnesses"},
    "widgets": {"catalog", "widgets"},
    "app": {"catalog", "harnesses", "widgets", "app"},
}
APP_LAYERS = ["storage", "services", "chat", "tui", "cli"]  # each may import those before it
SOURCES = [path.relative_to(ROOT) for layer in MAY_IMPORT for path in (ROOT / layer).rglob("*.py")]


def imports_of(path):
    for node in ast.walk(ast.parse((ROOT / path).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), ".".join(["twodials", *path.parent.parts]))
            is_package = node.level and (ROOT / "/".join(module.split(".")[1:])).is_dir()
            yield from (f"{module}.{alias.name}" for alias in node.names) if is_package else [module]


def test_imports_run_one_way():
    for path in SOURCES:
        imported = list(imports_of(path))
        layers = {name.split(".")[1] for name in imported if name.startswith("twodials.")}
        packages = {name.split(".")[0] for name in imported}
        assert layers <= MAY_IMPORT[path.parts[0]], path
        if not str(path).startswith(("widgets", "app/tui")):
            assert not {"textual", "rich"} & packages and "widgets" not in layers, path
        if str(path).startswith(("widgets/drawing", "app/tui/startup")):
            assert "textual" not in packages, path
        if path.parts[0] == "catalog":
            assert not {"os", "sys", "asyncio", "subprocess", "httpx2", "time"} & packages, path
        assert path.name != "__init__.py" or not imported


def test_the_layers_of_the_app_import_downwards():
    for path in (path for path in SOURCES if path.parts[0] == "app" and len(path.parts) > 2):
        layers = {name.split(".")[2] for name in imports_of(path) if name.startswith("twodials.app.")} - {"version"}
        assert layers <= set(APP_LAYERS[: APP_LAYERS.index(path.parts[1]) + 1]), path


def test_no_modules_import_each_other():
    graph = {".".join(["twodials", *path.with_suffix("").parts]): set(imports_of(path)) for path in SOURCES}
    TopologicalSorter(graph).prepare()


def test_a_class_name_means_one_thing():
    nodes = (node for path in SOURCES for node in ast.parse((ROOT / path).read_text()).body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef) and not node.name.startswith("_"))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_harness_is_named_outside_its_folder():
    """Comments and docstrings may give one as a reason. `names.py` spells model names, as the specification does."""
    names = [harness.name for harness in real_harnesses()]
    for path in SOURCES:
        if path.parts[1] in (*names, "demo", "registry.py", "names.py"):
            continue
        tree = ast.parse((ROOT / path).read_text())
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = ""
        assert not re.findall(rf"\b(?:{'|'.join(names)})\b", ast.unparse(tree), re.I), path


@pytest.mark.parametrize("line", ["--help", "name opus", "models", "preview sonnet", "run --dry-run"])
def test_a_command_that_answers_from_the_cache_loads_nothing_heavy(machine, wire, line):
    machine.twodials(*line.split())
    machine.env["PYTHONPROFILEIMPORTTIME"] = "1"
    loaded = set(re.findall(r"\| +(\w+)", machine.twodials(*line.split()).stderr))
    assert "twodials" in loaded
    assert not {"textual", "rich", "pydantic", "asyncio", "httpx2", "genai_prices"} & loaded


def test_every_action_exists():
    """Textual names actions by text, which no type checker sees."""
    for action in ACTIONS:
        namespace, _, name = action.name.partition("(")[0].rpartition(".")
        assert hasattr(TwodialsApp if namespace == "app" else ChatScreen, f"action_{name}"), action


def test_textual_code_has_no_imports_for_type_checking_only():
    """Textual evaluates the annotations of actions, handlers and callbacks, so their names must exist at run time."""
    paths = [path for path in SOURCES if str(path).startswith(("widgets", "app/tui"))]
    assert [path for path in paths if "TYPE_CHECKING" in (ROOT / path).read_text()] == []


def test_the_launch_loads_no_dialog_and_no_flow(machine):
    loaded = machine.run(sys.executable, "-c", "import sys, twodials.app.tui.app; print(*sys.modules)").stdout.split()
    assert [name for name in loaded if re.search(r"\.tui\.(flows|screens)\.", name)] == [ChatScreen.__module__]
    assert not [name for name in loaded if re.search(r"widgets\.(menu|text_view|_tabs)$", name)]
