"""What a comparison reports about a failed check and about an invalid --check-env."""

import re
from pathlib import Path

import pytest

from tests.app.services.test_compare_safety import CLAUDE, compare, shell
from twodials.app.services.compare.access import CheckGrants
from twodials.catalog.check_output import extract_excerpt, find_network_error, find_variable_errors
from twodials.catalog.errors import UsageError

SECRET = "made-up-secret-value"
NODE_OUTPUT = """TypeError: fetch failed
    at async file:///shop/live.js:1:1 {
  [cause]: Error: connect ECONNREFUSED 127.0.0.1:8000
      at TCPConnectWrap.afterConnect [as oncomplete] (node:net:1637:16) {
    errno: -111,
    code: 'ECONNREFUSED',
  }
}

Node.js v26.0.0"""
TAP_OUTPUT = """TAP version 13
not ok 1 - x
  ---
  error: |-
    The input did not match
  stack: |-
    TestContext.<anonymous> (file:///shop/a.test.js:1:1)
    async Test.run (node:internal/test_runner/test:797:9)
  ...
1..1
# fail 1"""
PYTHON_OUTPUT = """Traceback (most recent call last):
  File "/shop/variable.py", line 2, in <module>
    print(os.environ['SHOP_TOKEN'])
KeyError: 'SHOP_TOKEN'"""
NODE_CAUSE = "[cause]: Error: connect ECONNREFUSED 127.0.0.1:8000"


def run_text_comparison(machine, check, *args):
    options = ["--model", CLAUDE, "--effort", "low", "--trials", "1", "--yes"]
    return machine.twodials("compare", "task", *options, "--check", check, *args)


def get_validation_error(argument):
    environ = {"SHOP_TOKEN": SECRET, "PASSPHRASE": "MADE_UP_WORDS"}
    with pytest.raises(UsageError) as error:
        CheckGrants(variable_names=("SHOP_TOKEN", argument)).validate_variable_names(environ)
    return str(error.value)


@pytest.mark.parametrize(
    ("argument", "expected_text"),
    [
        ("DATABASE_URL", "DATABASE_URL is not set"),
        ("SHOP_TOKN", "SHOP_TOKN is not set. Did you mean SHOP_TOKEN?"),
        ("shop_token", "Did you mean SHOP_TOKEN?"),
        (SECRET, "number 2 is the value of SHOP_TOKEN"),
        ("", "number 2 is empty"),
    ],
)
def test_unset_variable_error_identifies_argument(argument, expected_text):
    assert expected_text in get_validation_error(argument)


@pytest.mark.parametrize("argument", [SECRET, "MADE_UP_WORDS", "AKIAMADEUP7EXAMPLE", "ghp_madeUp123", "KEY_9F3A77C1"])
def test_unset_variable_error_omits_possible_secret(argument):
    message = get_validation_error(argument)
    assert argument not in message
    assert "--check-env number 2" in message


@pytest.mark.parametrize(
    ("output", "expected_excerpt"),
    [
        (NODE_OUTPUT, f"TypeError: fetch failed\n{NODE_CAUSE}"),
        ("got 3, not 4\nmake: *** [test] Error 1", "got 3, not 4\nmake: *** [test] Error 1"),
        ("1\n2\n3\n4\n5\n6", "2\n3\n4\n5\n6"),
        ("AssertionError: x\n1\n2\n3\n4\n5", "AssertionError: x\n2\n3\n4\n5"),
        (TAP_OUTPUT, "not ok 1 - x\nerror: The input did not match"),
        (PYTHON_OUTPUT, "KeyError: 'SHOP_TOKEN'"),
        ("{}", "{}"),
        ("", ""),
    ],
)
def test_excerpt_selects_informative_lines(output, expected_excerpt):
    assert extract_excerpt(output) == expected_excerpt


@pytest.mark.parametrize("stream_name", ["stderr", "stdout"], ids=["baseline", "trial"])
def test_failed_check_reports_excerpt_and_log_path(machine, wire, stream_name):
    output = "AssertionError: 400 is retried\n" + "    at run (node:internal/test:1:1)\n" * 200 + "}\n"
    machine.write("output.txt", output)
    result = run_text_comparison(machine, "cat output.txt; false")
    report = getattr(result, stream_name)
    log_path = Path(re.search(r"Its output is in (.+)", report)[1])
    assert "│ AssertionError: 400 is retried" in report
    assert log_path.read_text() == output


def test_check_that_cannot_run_reports_log_path(machine, wire):
    _, stderr = compare(machine, CLAUDE, "--check", "missing-program", status=1)
    log_path = Path(re.search(r"Its output is in (.+)", stderr)[1])
    assert "missing-program: not found" in log_path.read_text()


@pytest.mark.parametrize(
    "line",
    [
        NODE_CAUSE,
        "error: 'fetch failed'",
        "urllib.error.URLError: <urlopen error [Errno 111] Connection refused>",
        "socket.gaierror: [Errno -3] Temporary failure in name resolution",
        "curl: (6) Could not resolve host: example.invalid",
        "Error: getaddrinfo EAI_AGAIN example.invalid",
    ],
)
def test_network_error_is_detected(line):
    assert find_network_error(f"start\n{line}\nend") == line


@pytest.mark.parametrize("line", ["✔ retries on ECONNREFUSED (1ms)", "ModuleNotFoundError: No module named 'x'"])
def test_unrelated_line_is_not_network_error(line):
    assert find_network_error(line) is None


@pytest.mark.parametrize(
    ("line", "expected_names"),
    [
        ("KeyError: 'SHOP_TOKEN'", ["SHOP_TOKEN"]),
        ("Error: SHOP_TOKEN is required", ["SHOP_TOKEN"]),
        ("sh: 1: DEBUG: parameter not set", ["DEBUG"]),
        ("KeyError: 'DEBUG'", ["DEBUG"]),
        ("DEBUG cache entry missing", []),
        ("KeyError: 'SHOP_TOKEN_2'", []),
        ("token = os.environ.get('SHOP_TOKEN')", []),
    ],
)
def test_variable_error_requires_exact_name_and_error_context(line, expected_names):
    assert list(find_variable_errors(line, {"SHOP_TOKEN", "DEBUG"})) == expected_names


def test_network_hint_leads_baseline_report_and_is_repeated(machine, wire):
    machine.write("output.txt", NODE_OUTPUT)
    result = run_text_comparison(machine, "cat output.txt; false")
    hint = f"  │ {NODE_CAUSE}\nThe check has no network"
    assert f"with status 1\n{hint}" in result.stderr
    assert "pass --network" in result.stderr
    assert "--check-env" not in result.stderr
    assert hint in result.stdout


def test_variable_hint_names_withheld_variable_and_is_repeated(machine, wire):
    machine.env["SHOP_TOKEN"] = SECRET
    _, stderr = compare(machine, CLAUDE, "--check", 'echo "${SHOP_TOKEN?}"')
    assert stderr.count("pass --check-env SHOP_TOKEN") == 2
    assert "pass --network" in stderr
    assert SECRET not in stderr


def test_granted_access_gets_no_hint(machine, wire):
    machine.env["SHOP_TOKEN"] = SECRET
    check = "echo SHOP_TOKEN is required; echo UNSET_NAME is required; echo Connection refused; false"
    _, stderr = compare(machine, CLAUDE, "--check", check, "--network", "--check-env", "SHOP_TOKEN")
    assert "To allow it" not in stderr


def test_ordinary_failure_gets_general_hint_once(machine, wire):
    _, stderr = compare(machine, CLAUDE, "--check", "echo AssertionError; false")
    assert stderr.count("pass --network") == 1
    assert "To allow it" not in stderr


def test_hint_is_not_repeated_after_passing_trial(machine, wire):
    check = "echo Connection refused; test -e fixed"
    _, stderr = compare(machine, CLAUDE, "--check", check, prompt=shell(CLAUDE, "touch fixed"))
    assert stderr.count("pass --network") == 1
