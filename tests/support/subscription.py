"""Both harnesses as subscribers, with a login and a quota that a test sets. Every credential is made up.

Claude Code refreshes its login at a fixed HTTPS host, so the server is also its proxy. It answers each tunnel itself,
with a throw-away certificate, and forwards nothing.
"""

import base64
import json
import ssl
import threading
import time
from datetime import UTC, datetime

import trustme

from tests.support.mock import Handler, Mock

ACCOUNT = "00000000-0000-4000-8000-000000000001"
HOSTS = ("api.anthropic.com", "platform.claude.com")  # only names in the certificate
LOGIN_FILES = {"claude": "~/.claude/.credentials.json", "codex": "~/.codex/auth.json"}
WEEK = 7 * 86400


def iso(seconds):
    return datetime.fromtimestamp(int(seconds), UTC).isoformat()


def jwt(seconds_left):
    account = {"chatgpt_plan_type": "pro", "chatgpt_account_id": ACCOUNT, "chatgpt_user_id": "user-1"}
    claims = {"email": "a@example.com", "exp": int(time.time()) + seconds_left, "https://api.openai.com/auth": account}
    parts = ({"alg": "none"}, claims, "unsigned")
    return ".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts)


class TunnelHandler(Handler):
    def do_CONNECT(self):
        if self.path.removesuffix(":443") not in HOSTS:
            return self.send_error(403)
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as tunnel:
            type(self)(tunnel, self.client_address, self.server)
        self.close_connection = True


class LoginServer(Mock):
    """A refresh is answered once `may_answer` is set. `spent` has the refresh tokens that each harness sent."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = TunnelHandler
        self.spent, self.may_answer = {"claude": [], "codex": []}, threading.Event()
        self._authority, self.tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._authority.issue_cert(*HOSTS).configure_cert(self.tls)
        workspace = {"id": ACCOUNT, "plan_type": "pro", "account_routing_override": "NO_CONSTRAINT"}
        workspace["workspace_backend_origin"] = self.url.replace("http:", "https:")  # must be HTTPS; unused
        self.routes = {"/v1/oauth/token": self._refresh, "/oauth/token": self._refresh}
        self.routes["/v1/api/codex/accounts/check"] = {"accounts": [workspace]}

    def _refresh(self, handler, seen):
        self.spent["claude" if seen.path.startswith("/v1") else "codex"].append(seen.body["refresh_token"])
        self.may_answer.wait()
        tokens = {"id_token": jwt(WEEK), "access_token": jwt(WEEK), "refresh_token": "renewed"}
        handler.reply(200, tokens | {"expires_in": WEEK, "scope": "user:inference user:profile"})

    def sign_in(self, machine, seconds_left=-60):
        machine.install_harnesses(self)
        login = {"accessToken": "sk-ant-oat01-made-up", "refreshToken": "first", "subscriptionType": "max"}
        login |= {"expiresAt": int(time.time() + seconds_left) * 1000, "scopes": ["user:inference", "user:profile"]}
        machine.write(LOGIN_FILES["claude"], {"claudeAiOauth": login})
        tokens = {
            "id_token": jwt(seconds_left),
            "access_token": jwt(seconds_left),
            "refresh_token": "first",
            "account_id": ACCOUNT,
        }
        refreshed = iso(time.time()) if seconds_left > 0 else "2026-01-01T00:00:00Z"
        machine.write(LOGIN_FILES["codex"], {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": refreshed})
        del machine.env["ANTHROPIC_API_KEY"]
        machine.env |= {
            "HTTPS_PROXY": self.url,
            "NO_PROXY": "127.0.0.1",
            "NODE_EXTRA_CA_CERTS": str(machine.write(machine.root / "ca.pem", self._authority.cert_pem.bytes())),
            "CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{self.url}/oauth/token",
        }

    def handle_error(self, *args):
        """Clients hang up in the middle of a tunnel."""

    def __exit__(self, *args):
        self.may_answer.set()
        super().__exit__(*args)


class PlanHandler(TunnelHandler):
    def begin(self, status, content_type, **headers):
        super().begin(status, content_type, **self.server.limit_headers(self.path), **headers)

    def messages(self, seen, *args):
        if self.server.refusal("claude", seen.model):
            return self.reply(429, {"type": "error", "error": {"type": "rate_limit_error", "message": "Limit reached"}})
        super().messages(seen, *args)

    def response(self, seen, *args):
        if self.server.refusal("codex", seen.model):
            return self.reply(429, {"error": {"type": "usage_limit_reached", "resets_at": self.server.resets["5h"]}})
        super().response(seen, *args)


class PlanServer(LoginServer):
    """`used` has each harness's percentages. At 100 its requests are refused, unless `overage` is on."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = PlanHandler
        self.may_answer.set()
        self.used = {"claude": {"5h": 42, "7d": 17, "Opus": 30}, "codex": {"5h": 8, "7d": 31, "GPT-5.5": 12}}
        self.resets, self.overage = {"5h": int(time.time()) + 9000, "7d": int(time.time()) + WEEK // 2}, False
        self.routes["/api/oauth/usage"] = lambda handler, _: handler.reply(200, self._claude_usage())
        self.routes["/v1/api/codex/usage"] = lambda handler, _: handler.reply(200, self._codex_usage())

    def sign_in(self, machine):
        super().sign_in(machine, WEEK)
        config = machine.path("~/.codex/config.toml")
        config.write_text(config.read_text().replace("[features]", "[features]\nenable_request_compression = false"))
        del machine.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"]  # or it never asks. All goes to this proxy

    @property
    def times_asked(self):
        return sum(seen.path.partition("?")[0].endswith("/usage") for seen in self.everything)

    def refusal(self, harness, model):
        full = (name for name, used in self.used[harness].items() if used >= 100)
        return not self.overage and next((name for name in full if name in self.resets or name.lower() in model), None)

    def limit_headers(self, path):
        if "/responses" in path:
            windows = {"primary": ("5h", 300), "secondary": ("7d", 10080)}
            return {
                f"x-codex-{kind}-{field}": value
                for kind, (name, minutes) in windows.items()
                for field, value in zip(
                    ("used-percent", "window-minutes", "reset-at"),
                    (self.used["codex"][name], minutes, self.resets[name]),
                    strict=True,
                )
            }
        used, model = self.used["claude"], self.requests[-1].model if self.requests else ""
        full = "5h" if used["5h"] >= 100 else self.refusal("claude", model)
        fields = {"status": "rejected" if full else "allowed", "reset": self.resets["7d" if full == "Opus" else "5h"]}
        fields["representative-claim"] = "seven_day_opus" if full == "Opus" else "five_hour"
        fields |= {"overage-status": "allowed"} if self.overage else {}
        for name, at in self.resets.items():
            fields |= {f"{name}-utilization": used[name] / 100, f"{name}-reset": at}
        return {f"anthropic-ratelimit-unified-{name}": value for name, value in fields.items()}

    def _claude_usage(self):
        used, at = self.used["claude"], {name: iso(seconds) for name, seconds in self.resets.items()}
        scoped = {"kind": "weekly_scoped", "group": "weekly", "percent": used["Opus"], "resets_at": at["7d"]}
        scoped |= {"scope": {"model": {"display_name": "Opus"}}, "severity": "normal", "is_active": False}
        five_hour, seven_day = ({"utilization": used[name], "resets_at": at[name]} for name in at)
        return {"five_hour": five_hour, "seven_day": seven_day, "limits": [scoped]}

    def _codex_usage(self):
        def window(name, seconds):
            at = self.resets.get(name, self.resets["7d"])
            times = {"limit_window_seconds": seconds, "reset_at": at, "reset_after_seconds": at - int(time.time())}
            return {"used_percent": self.used["codex"][name], **times}

        state = {"allowed": True, "limit_reached": False}
        own = {"limit_name": "GPT-5.5", "metered_feature": "codex_own"}
        return {
            "plan_type": "pro",
            "rate_limit": state | {"primary_window": window("5h", 5 * 3600), "secondary_window": window("7d", WEEK)},
            "additional_rate_limits": [
                own | {"rate_limit": state | {"primary_window": window(name, WEEK)}}
                for name in self.used["codex"]
                if name == own["limit_name"]
            ],
        }
