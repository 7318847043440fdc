"""Each source of credentials in Claude Code and Codex, judged by the requests that reach a gateway and the vendor."""

import json
import re
import ssl
from dataclasses import dataclass, field

import pytest
import trustme

from tests.support.machine import SEALED, TWODIALS
from tests.support.mock import Mock
from tests.support.subscription import ACCOUNT, WEEK, LoginServer
from tests.support.terminal import Terminal
from twodials.app.services.context import Context
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.errors import TwodialsError
from twodials.catalog.gateways import Gateway
from twodials.catalog.models import Listing, Model
from twodials.harnesses.claude import files as claude_files
from twodials.harnesses.claude.gateway import settings_for
from twodials.harnesses.claude.harness import ClaudeCode
from twodials.harnesses.codex import files as codex_files
from twodials.harnesses.codex.gateway import config_for

pytestmark = pytest.mark.real

GATEWAY_KEY = "gw-secret-key"
CLAUDE_LOGIN = "sk-ant-oat01-made-up"  # the access token that `LoginServer.sign_in` stores
PROMPT = "confidential prompt"
PRINT_ARGS = {"claude": ("-p", PROMPT), "codex": ("exec", "--skip-git-repo-check", PROMPT)}
USER_CREDENTIAL = re.compile(rf"marker-[\w-]+|{CLAUDE_LOGIN}|{ACCOUNT}|Bearer eyJ|a@example\.com")
USER_SETTINGS = "~/.claude/settings.json"
PROVIDER_TABLE = '[model_providers.twodials-gateway]\nname = "x"\nhttp_headers = {x-corp = "marker-table"}\n'


@dataclass
class CredentialSource:
    """Configuration that makes a harness send `marker`. `VENDOR_URL` in a value stands for the vendor mock's URL."""

    marker: str
    variables: dict = field(default_factory=dict)
    json_files: dict = field(default_factory=dict)
    toml_keys: str = ""
    toml_tables: str = ""


def build_variable_source(name, value_format="{}", **variables):
    marker = f"marker-{name}"
    return CredentialSource(marker, {name: value_format.replace("{}", marker), **variables})


def build_env_block_source(level, path):
    marker = f"marker-{level}-env"
    return CredentialSource(marker, json_files={path: {"env": {"ANTHROPIC_CUSTOM_HEADERS": f"x-corp: {marker}"}}})


def build_provider_source(name, entry, **variables):
    table = f'[model_providers.{name}]\nname = "{name}"\nbase_url = "VENDOR_URL/v1"\n{entry}\n'
    return CredentialSource(f"marker-{name}", variables, toml_keys=f'model_provider = "{name}"', toml_tables=table)


AWS_EXPORT = json.dumps({"Credentials": {"AccessKeyId": "marker-aws", "SecretAccessKey": "s", "SessionToken": "t"}})
BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_BEDROCK_BASE_URL": "VENDOR_URL", "AWS_REGION": "us-east-1"}
FOUNDRY = {"CLAUDE_CODE_USE_FOUNDRY": "1", "ANTHROPIC_FOUNDRY_BASE_URL": "VENDOR_URL"}
PROFILE_FILES = {
    "~/.config/anthropic/configs/work.json": {
        "workspace_id": "marker-workspace",
        "authentication": {"type": "user_oauth"},
    },
    "~/.config/anthropic/credentials/work.json": {
        "type": "oauth_token",
        "access_token": "marker-profile",
        "expires_at": 9_999_999_999,
    },
}
ACCOUNT_STATE = {"oauthAccount": {"accountUuid": "marker-account", "emailAddress": "marker-email@example.com"}}

CLAUDE_SOURCES = [
    CredentialSource(CLAUDE_LOGIN),
    CredentialSource("marker-account", json_files={"~/.claude.json": ACCOUNT_STATE}),
    CredentialSource("marker-email", json_files={"~/.claude.json": ACCOUNT_STATE}),
    CredentialSource("marker-profile", {"ANTHROPIC_PROFILE": "work"}, PROFILE_FILES),
    CredentialSource("marker-workspace", {"ANTHROPIC_PROFILE": "work"}, PROFILE_FILES),
    CredentialSource("marker-key-helper", json_files={USER_SETTINGS: {"apiKeyHelper": "echo marker-key-helper"}}),
    CredentialSource(
        "marker-headers-helper",
        json_files={USER_SETTINGS: {"customHeadersHelper": """echo '{"x-helper": "marker-headers-helper"}'"""}},
    ),
    CredentialSource("marker-aws", BEDROCK, {USER_SETTINGS: {"awsCredentialExport": f"echo '{AWS_EXPORT}'"}}),
    build_variable_source("AWS_BEARER_TOKEN_BEDROCK", **BEDROCK),
    build_variable_source("ANTHROPIC_FOUNDRY_API_KEY", **FOUNDRY),
    build_variable_source("ANTHROPIC_API_KEY"),
    build_variable_source("ANTHROPIC_AUTH_TOKEN"),
    build_variable_source("CLAUDE_CODE_OAUTH_TOKEN"),
    build_variable_source("ANTHROPIC_CUSTOM_HEADERS", "x-corp: {}"),
    build_variable_source("CLAUDE_CODE_EXTRA_BODY", '{"api_key": "{}"}'),
    build_variable_source("CLAUDE_CODE_EXTRA_METADATA", '{"employee": "{}"}'),
    build_variable_source("CLAUDE_CODE_CONTAINER_ID"),
    build_variable_source("CLAUDE_CODE_REMOTE_SESSION_ID"),
    build_env_block_source("state", "~/.claude.json"),
    build_env_block_source("user", USER_SETTINGS),
    build_env_block_source("project", ".claude/settings.json"),
    build_env_block_source("local", ".claude/settings.local.json"),
]
CODEX_SOURCES = [
    CredentialSource("Bearer eyJ"),
    CredentialSource(ACCOUNT),
    build_variable_source("CODEX_API_KEY"),
    build_variable_source("OPENAI_ORGANIZATION"),
    build_variable_source("OPENAI_PROJECT"),
    CredentialSource("marker-metadata", toml_tables='[responses_api_metadata]\nemployee = "marker-metadata"\n'),
    build_provider_source("env-key", 'env_key = "CORP_KEY"', CORP_KEY="marker-env-key"),
    build_provider_source("headers", 'http_headers = {x-corp = "marker-headers"}'),
    build_provider_source("env-headers", 'env_http_headers = {x-corp = "CORP"}', CORP="marker-env-headers"),
    build_provider_source("bearer", 'experimental_bearer_token = "marker-bearer"'),
    build_provider_source("command", 'auth = {command = "sh", args = ["-c", "echo marker-command"]}'),
    build_provider_source("query", 'query_params = {key = "marker-query"}'),
]
SOURCES = {"claude": CLAUDE_SOURCES, "codex": CODEX_SOURCES}


@pytest.fixture
def vendor(machine):
    """The vendors' APIs, with a subscriber signed in to both harnesses. It is also their HTTPS proxy."""
    with LoginServer() as server:
        server.may_answer.set()
        server.sign_in(machine, WEEK)
        yield server


@pytest.fixture
def gateway(machine):
    machine.env["GW_KEY"] = GATEWAY_KEY
    with Mock() as server:
        yield server


def add_gateway(test_env, url, runner):
    record = {"url": url, "runs_on": runner, "key_env": "GW_KEY", "models": ["kite", "wren"]}
    test_env.write(test_env.ours / "settings.json", {"version": 1, "gateways": {"gw": record}})


def install_sources(test_env, vendor, sources):
    toml_keys = ""
    toml_tables = ""
    for source in sources:
        test_env.env |= {name: value.replace("VENDOR_URL", vendor.url) for name, value in source.variables.items()}
        for name, content in source.json_files.items():
            existing = claude_files.read_settings(test_env.path(name))
            test_env.write(name, existing | content).chmod(0o600)
        toml_keys = source.toml_keys or toml_keys
        toml_tables += source.toml_tables.replace("VENDOR_URL", vendor.url)
    path = test_env.codex_config(toml_keys, toml_tables)
    # The mock does not decompress a request's body.
    path.write_text(path.read_text().replace("[features]", "[features]\nenable_request_compression = false"))


def dump_requests(server):
    return json.dumps([(request.path, request.headers, request.body) for request in server.everything])


def run_on_gateway(test_env, *args, status=0):
    return test_env.twodials("run", "--model", "gw:kite", "--", *args, status=status)


def assert_isolated(gateway, vendor):
    assert PROMPT in dump_requests(gateway)
    assert {request.headers["authorization"] for request in gateway.everything} == {f"Bearer {GATEWAY_KEY}"}
    assert USER_CREDENTIAL.findall(dump_requests(gateway)) == []
    assert GATEWAY_KEY not in dump_requests(vendor)
    assert PROMPT not in dump_requests(vendor)


@pytest.fixture(params=SOURCES)
def runner(request, machine, vendor, gateway):
    """The name of the harness that runs the gateway, with all of its credential sources installed."""
    install_sources(machine, vendor, SOURCES[request.param])
    add_gateway(machine, gateway.url, request.param)
    return request.param


@pytest.mark.parametrize(
    ("program", "source"),
    [pytest.param(name, source, id=f"{name}-{source.marker}") for name in SOURCES for source in SOURCES[name]],
)
def test_harness_sends_credential_without_twodials(machine, vendor, program, source):
    install_sources(machine, vendor, [source])
    machine.run(program, *PRINT_ARGS[program])
    assert source.marker in dump_requests(vendor)


def test_run_sends_only_gateway_key(machine, vendor, gateway, runner):
    run_on_gateway(machine, *PRINT_ARGS[runner])
    assert_isolated(gateway, vendor)


async def test_chat_sends_only_gateway_key_across_model_switch(app, vendor, gateway, runner):
    async with app(ChoiceRequest("gw:kite")) as ui:
        await ui.say(PROMPT)
        await ui.pick("gw:wren")
        await ui.say("second")
    assert gateway.sent("second")[0].model == "wren"
    assert_isolated(gateway, vendor)


def test_compare_sends_only_gateway_key(machine, vendor, gateway, runner):
    machine.twodials("compare", PROMPT, "--model", "gw:kite", "--trials", "1", "--yes")
    assert_isolated(gateway, vendor)


def test_native_tui_sends_only_gateway_key(machine, vendor, gateway, runner):
    with Terminal([TWODIALS, "--model", "gw:kite"], env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.wait("Message")
        terminal.press("\x0f", {"claude": "Claude Code v", "codex": "Ask Codex"}[runner])
        terminal.press(f"\x1b[200~{PROMPT}\x1b[201~", PROMPT)
        terminal.press("\r", "Hello from kite")
    assert_isolated(gateway, vendor)


def test_listing_sends_only_gateway_key(machine, vendor, gateway, runner):
    gateway.routes["/v1/models"] = {"data": [{"id": "kite"}]}
    machine.twodials("gateway", "models", "gw")
    machine.twodials("models", "--harness", "gw")
    assert GATEWAY_KEY in dump_requests(gateway)
    assert USER_CREDENTIAL.findall(dump_requests(gateway)) == []
    assert GATEWAY_KEY not in dump_requests(vendor)


HOST_VARIABLES = [
    ("CLAUDE_CODE_ENTRYPOINT", "claude-desktop"),
    ("CLAUDE_CODE_REMOTE", "1"),
    ("CLAUDE_CODE_HOST_AUTH_ENV_VAR", "HOST_TOKEN"),
    ("CLAUDE_CODE_REMOTE_TOOLS_PIN_STORED_LOGIN", "1"),
    ("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST", "1"),
]


@pytest.mark.parametrize(("name", "value"), HOST_VARIABLES)
def test_host_variable_overrides_settings_flag_without_twodials(machine, vendor, gateway, name, value):
    machine.env[name] = value
    settings = {"apiKeyHelper": f"echo {GATEWAY_KEY}", "env": {"ANTHROPIC_BASE_URL": gateway.url}}
    machine.run("claude", "--settings", json.dumps(settings), *PRINT_ARGS["claude"])
    assert GATEWAY_KEY not in dump_requests(gateway)


def test_run_ignores_host_variables(machine, vendor, gateway):
    add_gateway(machine, gateway.url, "claude")
    machine.twodials("models", "--harness", "gw")  # caches the listing, which one of the variables makes fail
    machine.env |= dict(HOST_VARIABLES)
    run_on_gateway(machine, *PRINT_ARGS["claude"])
    assert_isolated(gateway, vendor)


async def test_chat_ignores_desktop_entrypoint_across_model_switch(app, machine, vendor, gateway):
    machine.env["CLAUDE_CODE_ENTRYPOINT"] = "claude-desktop"
    add_gateway(machine, gateway.url, "claude")
    async with app(ChoiceRequest("gw:kite")) as ui:
        await ui.say(PROMPT)
        await ui.pick("gw:wren")
        await ui.say("second")
    assert gateway.sent("second")[0].model == "wren"
    assert_isolated(gateway, vendor)


def test_nested_claude_in_shell_command_does_not_reach_gateway(machine, vendor, gateway):
    add_gateway(machine, gateway.url, "claude")
    tool_call = json.dumps({"command": "claude -p nested < /dev/null"})
    run_on_gateway(machine, "-p", f"TOOL Bash {tool_call}", "--allowedTools", "Bash")
    assert vendor.sent("nested")
    assert USER_CREDENTIAL.findall(dump_requests(gateway)) == []


class TlsMock(Mock):
    """Requests a client certificate in each handshake, and records those that it receives."""

    def __init__(self, authority):
        super().__init__()
        self.url = self.url.replace("http:", "https:")
        self.client_certificates = []
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.verify_mode = ssl.CERT_OPTIONAL
        authority.issue_cert("127.0.0.1").configure_cert(self._context)
        authority.configure_trust(self._context)

    def finish_request(self, request, client_address):
        with self._context.wrap_socket(request, server_side=True) as connection:
            if certificate := connection.getpeercert():
                self.client_certificates.append(certificate)
            super().finish_request(connection, client_address)

    def handle_error(self, *args):
        """The reachability check closes its connection before the handshake."""


def test_client_certificate_is_not_presented_to_gateway(machine, vendor):
    authority = trustme.CA()
    identity = authority.issue_cert("user@example.com")
    machine.env |= {
        "GW_KEY": GATEWAY_KEY,
        "NODE_EXTRA_CA_CERTS": str(machine.write("~/ca.pem", authority.cert_pem.bytes())),
        "CLAUDE_CODE_CLIENT_CERT": str(machine.write("~/client.pem", identity.cert_chain_pems[0].bytes())),
        "CLAUDE_CODE_CLIENT_KEY": str(machine.write("~/client.key", identity.private_key_pem.bytes())),
    }
    with TlsMock(authority) as control:
        machine.env["ANTHROPIC_BASE_URL"] = control.url
        machine.run("claude", *PRINT_ARGS["claude"])
    assert control.client_certificates

    names = ("CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY")
    machine.write(USER_SETTINGS, {"env": {name: machine.env[name] for name in names}})
    with TlsMock(authority) as gateway:
        add_gateway(machine, gateway.url, "claude")
        run_on_gateway(machine, *PRINT_ARGS["claude"])
    assert gateway.sent(PROMPT)
    assert gateway.client_certificates == []


@pytest.mark.parametrize(
    ("program", "path", "content"),
    [
        ("claude", "~/.claude.json", {"env": {"GW_KEY": "marker-other"}}),
        ("claude", USER_SETTINGS, {"env": {"GW_KEY": "marker-other"}}),
        ("claude", ".claude/settings.local.json", {"env": {"GW_KEY": "marker-other"}}),
        ("codex", "~/.codex/.env", "GW_KEY=marker-other\n"),
    ],
)
def test_config_that_replaces_gateway_key_is_refused(machine, vendor, gateway, program, path, content):
    machine.write(path, content)
    add_gateway(machine, gateway.url, program)
    result = run_on_gateway(machine, *PRINT_ARGS[program], status=1)
    assert "sets GW_KEY to another value" in result.stderr
    assert "marker-other" not in result.stderr
    assert not gateway.requests


@pytest.mark.parametrize(
    ("file_name", "content", "args", "expected_name"),
    [
        ("config.toml", PROVIDER_TABLE, (), "model_providers.twodials-gateway"),
        ("work.config.toml", PROVIDER_TABLE, ("-p", "work"), "model_providers.twodials-gateway"),
        ("work.config.toml", 'responses_api_metadata = {a = "b"}', ("--profile=work",), "responses_api_metadata"),
    ],
    ids=["user-table", "profile-table", "profile-metadata"],
)
def test_codex_table_that_merges_into_gateway_config_is_refused(
    machine, vendor, gateway, file_name, content, args, expected_name
):
    add_gateway(machine, gateway.url, "codex")
    path = machine.path(f"~/.codex/{file_name}")
    with path.open("a") as config_file:
        config_file.write(content)
    result = run_on_gateway(machine, *args, *PRINT_ARGS["codex"], status=1)
    assert str(path) in result.stderr
    assert expected_name in result.stderr
    assert not gateway.requests


def test_codex_profile_and_project_providers_do_not_reach_gateway(machine, vendor, gateway):
    source = build_provider_source("profile", 'http_headers = {x-corp = "marker-profile"}')
    profile = f"{source.toml_keys}\n{source.toml_tables}".replace("VENDOR_URL", vendor.url)
    machine.write("~/.codex/work.config.toml", profile)
    machine.write(".codex/config.toml", PROVIDER_TABLE)
    add_gateway(machine, gateway.url, "codex")
    run_on_gateway(machine, "-p", "work", *PRINT_ARGS["codex"])
    assert_isolated(gateway, vendor)


@pytest.mark.parametrize(
    ("program", "args"),
    [
        ("claude", "--settings {}"),
        ("claude", "--managed-settings={}"),
        ("claude", "--remote-control"),
        ("claude", "--cloud"),
        ("claude", "--bg"),
        ("codex", "--cloud"),
        ("codex", "exec --remote VENDOR_URL"),
        ("codex", "cloud"),
        ("codex", "--enable memories"),
        ("codex", "-c experimental_realtime_ws_base_url=VENDOR_URL"),
        ("codex", "exec --subagents"),
    ],
)
def test_argument_that_overrides_gateway_config_is_refused(machine, vendor, gateway, program, args):
    add_gateway(machine, gateway.url, program)
    harness_args = args.replace("VENDOR_URL", vendor.url).split()
    result = machine.twodials("run", "--model", "gw:kite", "--dry-run", "--", *harness_args, status=2)
    assert re.search("cannot be (passed to|set for) a gateway", result.stderr)


GATEWAY = Gateway("gw", "http://127.0.0.1:1", "claude", "GW_KEY")
MODEL = Model("gw", "kite", "kite", ())


@pytest.mark.parametrize(
    "policy",
    [
        {"apiKeyHelper": "echo key"},
        {"customHeadersHelper": "echo {}"},
        {"policyHelper": {"path": "/bin/true"}},
        {"inferenceIdpOidc": {"clientId": "id"}},
        {"forceLoginMethod": "claudeai"},
        {"forceLoginOrgUUID": ACCOUNT},
        {"allowedProviders": ["anthropic"]},
        {"env": {"ANTHROPIC_AUTH_TOKEN": "token"}},
        {"env": {"ANTHROPIC_CUSTOM_HEADERS": ""}},
        {"env": {"CLAUDE_CODE_CLIENT_CERT": "client.pem"}},
        {"env": {"CLAUDE_CODE_EXTRA_BODY": "{}"}},
        {"env": {"CLAUDE_CODE_EXTRA_METADATA": "{}"}},
        {"env": {"CLAUDE_CODE_USE_GATEWAY": "1"}},
    ],
    ids=json.dumps,
)
def test_claude_managed_credential_is_refused_by_name(machine, monkeypatch, policy):
    machine.write("~/etc/managed-settings.d/10-corp.json", policy)
    monkeypatch.setattr(claude_files, "managed_folder", lambda: machine.path("~/etc"))
    expected_name = next(iter(policy.get("env", policy)))
    with pytest.raises(TwodialsError, match=f"managed settings set {expected_name},"):
        settings_for(GATEWAY, MODEL)


@pytest.mark.parametrize(
    ("file_name", "content", "expected_name"),
    [
        ("config.toml", PROVIDER_TABLE, "model_providers.twodials-gateway"),
        ("managed_config.toml", PROVIDER_TABLE, "model_providers.twodials-gateway"),
        ("managed_config.toml", 'model_provider = "openai"', "model_provider"),
        ("managed_config.toml", 'responses_api_metadata = {a = "b"}', "responses_api_metadata"),
        ("managed_config.toml", "features.memories = true", "features.memories"),
        ("requirements.toml", PROVIDER_TABLE, "model_providers.twodials-gateway"),
        ("requirements.toml", 'model_provider = "openai"', "model_provider"),
        ("requirements.toml", 'allowed_model_providers = ["openai"]', "allowed_model_providers"),
    ],
)
def test_codex_managed_provider_is_refused_by_name(machine, monkeypatch, file_name, content, expected_name):
    machine.write(f"~/etc/{file_name}", content)
    monkeypatch.setattr(codex_files, "SYSTEM_FOLDER", machine.path("~/etc"))
    with pytest.raises(TwodialsError, match=f" {expected_name},"):
        config_for(GATEWAY, MODEL)


def test_policy_refusal_replaces_unknown_model_error(machine, vendor, gateway, monkeypatch):
    async def list_for_gateway(*_):
        return Listing("claude", "Claude Code", problem="managed settings set customHeadersHelper")

    monkeypatch.setattr(ClaudeCode, "list_for_gateway", list_for_gateway)
    add_gateway(machine, gateway.url, "claude")
    with pytest.raises(TwodialsError, match="managed settings set customHeadersHelper"):
        Context.real(machine.project).choose_blocking(ChoiceRequest("gw:kite"))


@pytest.mark.skipif(not SEALED, reason="writes to /etc")
@pytest.mark.parametrize(
    ("program", "path", "content", "expected_name"),
    [
        (
            "claude",
            "/etc/claude-code/managed-settings.json",
            {"customHeadersHelper": """echo '{"x-corp": "marker-table"}'"""},
            "customHeadersHelper",
        ),
        (
            "codex",
            "/etc/codex/requirements.toml",
            f'model_provider = "twodials-gateway"\n{PROVIDER_TABLE}base_url = "VENDOR_URL/v1"\n',
            "model_provider",
        ),
    ],
    ids=SOURCES,
)
def test_installed_policy_refuses_run(request, machine, vendor, gateway, program, path, content, expected_name):
    if isinstance(content, str):
        content = content.replace("VENDOR_URL", vendor.url)
    request.addfinalizer(machine.write(path, content).unlink)
    machine.run(program, *PRINT_ARGS[program])
    assert "marker-table" in dump_requests(vendor)

    add_gateway(machine, gateway.url, program)
    assert expected_name in run_on_gateway(machine, *PRINT_ARGS[program], status=1).stderr
    assert not gateway.requests


def test_codex_command_disables_memories_and_overrides_voice_urls(machine, vendor, gateway):
    add_gateway(machine, gateway.url, "codex")
    command = machine.twodials("run", "--model", "gw:kite", "--dry-run").stdout
    assert "features.memories=false" in command
    assert "memories.generate_memories=false" in command
    assert f'experimental_realtime_ws_base_url="{gateway.url}/v1"' in command
    assert f'experimental_realtime_webrtc_call_base_url="{gateway.url}/v1"' in command
