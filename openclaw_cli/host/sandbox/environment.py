"""The variables that a model's command inherits: an allowlist, less anything that holds one of our secrets."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

_BASIC = ("PATH", "LANG", "LANGUAGE", "LC_*", "TZ", "USER", "LOGNAME")
_NETWORK = (
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR"),
)
_ACCOUNT = ("HOME", "SHELL", "TMPDIR", "XDG_*")
_KEYRINGS = ("SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS")
# A program gets the variables named after it, such as AWS_* for aws. These also use other names.
_ALSO = {
    "gh": ("GITHUB_*",),
    "glab": ("GITLAB_*",),
    "gcloud": ("CLOUDSDK_*", "GOOGLE_APPLICATION_CREDENTIALS"),
    "az": ("AZURE_*",),
    "kubectl": ("KUBECONFIG",),
    "helm": ("KUBECONFIG",),
    "psql": ("PG*",),
}
_UNATTENDED = {"TERM": "dumb", "PAGER": "cat", "GIT_EDITOR": "true", "GIT_TERMINAL_PROMPT": "0"}


def _inherit(patterns: Sequence[str], secrets: Sequence[str]) -> dict[str, str]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if any(fnmatchcase(name, pattern) for pattern in patterns) and not any(secret in value for secret in secrets)
    }
    return {"PATH": os.defpath, **inherited, **_UNATTENDED}


def confined(secrets: Sequence[str], *, network: bool) -> dict[str, str]:
    return _inherit((*_BASIC, *(_NETWORK if network else ())), secrets)


def unconfined(secrets: Sequence[str]) -> dict[str, str]:
    return _inherit((*_BASIC, *_NETWORK, *_ACCOUNT), secrets)


def for_program(program: str, secrets: Sequence[str]) -> dict[str, str]:
    """The environment of a command in `tools.exec.allow`, which includes that program's own credentials."""
    name = os.path.basename(program)
    own = (f"{name.upper().replace('-', '_')}_*", *_ALSO.get(name, ()))
    return _inherit((*_BASIC, *_NETWORK, *_ACCOUNT, *_KEYRINGS, *own), secrets)
