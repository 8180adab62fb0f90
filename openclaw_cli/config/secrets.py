"""What is a secret: in the config, in variables, in addresses, in command lines and in jobs.

core/masking.py masks what is found here. A value that the owner calls a secret always is one. A value that is only
named like one is not if it is ordinary text, since masking that would damage output.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Command, Job, OnExitSchedule, StreamSchedule
from openclaw_cli.core.masking import MASK as MASK
from openclaw_cli.core.masking import SHORTEST_SECRET, hide, mask, spellings
from openclaw_cli.core.targets import mask_url
from openclaw_cli.core.variables import REFERENCE

if TYPE_CHECKING:
    from openclaw_cli.core.runs import RunSpec

_SECRET_ENDINGS = ("key", "token", "secret", "password", "authorization", "webhookurl", "ping")
# A name that ends so holds a secret.
_NAME_ENDINGS = (
    *("token", "secret", "password", "passwd", "passphrase", "authorization", "cookie", "credential", "credentials"),
    *("_pass", "_pwd", "_pw", "_pat", "apikey", "api_key", "access_key", "secret_key", "private_key"),
)
# A name with such a word holds one if its value looks random, which that of SORT_KEY does not.
_NAME_WORDS = {"key", "keys", "token", "tokens", "secret", "password", "pass", "auth", "salt", "sig", "signature"}
# A name that ends in such a word is about a secret.
_ABOUT = {"file", "path", "dir", "id", "name", "url", "uri", "endpoint", "sock", "user", "username", "type", "stdin"}
_COMMON = {
    *("password", "secret", "changeme", "example", "default", "testing", "required", "optional", "enabled"),
    *("disabled", "include", "postgres", "mariadb", "localhost", "development", "production", "undefined", "bearer"),
}
# A local server that wants no key is commonly given its own name as one.
_PLACEHOLDERS = {"ollama", "ollama-local", "lmstudio", "lm-studio"}
_PUBLIC_VARIABLES = r"HOME|PATH|USER|LOGNAME|SHELL|(OLD)?PWD|TMPDIR|TZ|LANG|DISPLAY|LC_\w+|XDG_\w+"
# An address to which anyone who knows it can post.
_HOOK = r"(?i)hook|ping|/bot\d|/push/|/robot/"
_HINTS = (
    *("token", "secret", "pass", "pw", "pat", "key", "auth", "bearer", "cookie", "credential", "salt", "sig"),
    *("curl", " -p", "redis-cli"),
)
_VALUE = r"""(?:'([^']{0,8192})'|"([^"]{0,8192})"|([^\s'"&;|)]{1,2048}))"""
_PASSWORD_OPTIONS = (
    rf"\bcurl (?:[^|;&\n]{{0,500}}? )??(?:-\w*u|--user|--proxy-user)[ =]*['\"]?[^\s:'\"]*:(?!//){_VALUE}",
    rf"\b(?:mysql|mariadb)[\w-]* [^|;&\n]{{0,500}}?(?<!\S)-p{_VALUE}",
    rf"\b(?:sshpass|mongo\w*|(?:docker|podman) login) (?:[^|;&\n]{{0,500}}? )??-p *{_VALUE}",
    rf"\bredis-cli (?:[^|;&\n]{{0,500}}? )??-a +{_VALUE}",
    r"(?i)(?:\bbearer|\bauthorization: *(?:basic|token|bot)) +()()([^\s'\"]+)",
)


def expand(data: Any) -> Any:
    """Fill in `${NAME}`. An unset one stays as written, so that it fails only the feature that needs it."""
    if isinstance(data, str) and "${" in data:
        return re.sub(REFERENCE, lambda found: os.environ.get(found[1]) or found[0], data)
    if isinstance(data, dict):
        return {key: expand(value) for key, value in data.items()}
    return [expand(value) for value in data] if isinstance(data, list) else data


def require(value: str, key: str) -> str:
    """A config value that is about to be used, refused if it refers to a variable that is not set."""
    if unset := re.search(REFERENCE, value):
        raise UserError(
            f"{key} refers to ${unset[1]}, which is not set.", "Put it in gateway.env, and restart the gateway."
        )
    return value.strip()


def references(data: Any) -> list[str]:
    """The variables that a part of the config, as written, refers to."""
    return list(dict.fromkeys(re.findall(REFERENCE, repr(data)))) if data else []


def granted_value(name: str, environment: Mapping[str, str], where: str) -> str:
    """The value of a variable that --secret names."""
    value = environment.get(name, "")
    if not value.strip():
        raise UserError(f"The secret {name} is not set.", f"Put it in gateway.env, and restart {where}.")
    if len(value.strip()) < SHORTEST_SECRET:
        raise UserError(
            f"The secret {name} has under {SHORTEST_SECRET} characters, too few to be masked.",
            "Use a longer one or, if it is no secret, write it in the prompt.",
        )
    return value


def is_secret(key: str) -> bool:
    """Whether the value under this dotted key of the config is a secret."""
    of_a_skill = key.startswith("skills.entries.") and ".env." in key
    return key.lower().endswith(_SECRET_ENDINGS) or key.startswith("channels.apprise.") or of_a_skill


def in_config(written: dict[str, Any]) -> list[str]:
    """The secrets of a config, which need not be valid, and the providers' keys in the environment."""
    found = {*_in_setting(expand(written), ""), *referred_to(references(written.get("mcp", {})), os.environ)}
    found.update(value.strip() for name, value in os.environ.items() if name.endswith("_API_KEY"))
    return [value for value in found - _PLACEHOLDERS if len(value) >= SHORTEST_SECRET]


def learn(written: dict[str, Any]) -> list[str]:
    """Mask the secrets of this config and of the environment from now on, and return those of the config."""
    own = in_config(written)
    hide([*own, *in_variables(os.environ)])
    return own


def _in_setting(data: Any, key: str) -> Iterator[str]:
    if isinstance(data, dict):
        if key.endswith((".env", ".headers")):
            yield from in_variables({name: value for name, value in data.items() if isinstance(value, str)})
        for name, value in data.items():
            yield from _in_setting(value, f"{key}.{name}".lstrip("."))
    elif isinstance(data, list):
        yield from in_arguments([each for each in data if isinstance(each, str)]) if key.endswith(".args") else ()
        yield from (secret for each in data for secret in _in_setting(each, key))
    elif isinstance(data, str) and is_secret(key) and not re.search(REFERENCE, data):
        yield data.strip()
        if "://" in data:
            yield from (part for part in re.split(r"[/?&=@:]", data.split("/", 3)[-1]) if len(part) >= 16)
    elif isinstance(data, str):
        yield from in_addresses(data)


def referred_to(names: Iterable[str], environment: Mapping[str, str]) -> Iterator[str]:
    """The values of variables that a job or a server is given by name, which is how a secret is given."""
    for name in names:
        value = environment.get(name, "").strip()
        if not (re.fullmatch(_PUBLIC_VARIABLES, name) or _is_ordinary(value)):
            yield value


def in_variables(variables: Mapping[str, str]) -> Iterator[str]:
    """The secrets among variables or headers: values that are named like one, and credentials in addresses."""
    # A development database often has its user's name as its password.
    users = {value for name, value in variables.items() if name.upper().endswith(("USER", "USERNAME", "_DB", "_NAME"))}
    for name, value in variables.items():
        found = [*_named(name, value), *in_addresses(value, is_hook=_is_hook_name(name))]
        found += in_line(value) if "=" in value.rstrip("=") else ()  # such as a connection string
        yield from (secret for secret in found if secret not in users)


def holds_secret(name: str, value: str) -> bool:
    """Whether a variable has a secret in it, even one that is too short or too common to be masked."""
    if re.fullmatch(_PUBLIC_VARIABLES, name):
        return False
    is_named = f"_{name.lower()}".endswith(_NAME_ENDINGS) and not _is_path(value)
    return is_named or mask(value) != value


def _is_hook_name(name: str) -> bool:
    return "HOOK" in name.upper() or "PING" in name.upper().split("_")


def _named(name: str, value: str) -> Iterator[str]:
    """The value, if its name and its look say that it is a secret."""
    value = value.strip()
    plain = name if name.isupper() else re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    plain = "_" + plain.lower().replace("-", "_").replace(".", "_").rstrip("_0123456789")
    words = plain.split("_")
    if plain.endswith(_NAME_ENDINGS):
        is_named = name != "PWD"
    else:
        is_about = words[-1] in _ABOUT or "public" in words
        is_named = not (is_about or _NAME_WORDS.isdisjoint(words)) and _looks_random(value, 10)
    if is_named and not _is_ordinary(value) and value.lower() not in words:
        scheme, _, rest = value.partition(" ")
        yield rest.strip() if rest and scheme.lower() in ("bearer", "basic", "token") else value


def _looks_random(value: str, shortest: int) -> bool:
    if len(value) < shortest or " " in value:
        return False
    has_both_cases = value[1:] not in (value[1:].lower(), value[1:].upper())
    return any(map(str.isalpha, value)) and (any(map(str.isdigit, value)) or (has_both_cases and len(value) >= 20))


def _is_ordinary(value: str) -> bool:
    """Whether a value is too short or too common to be masked, or only says where a secret is."""
    if len(value) < (8 if value.isdigit() else SHORTEST_SECRET) or len(set(value)) == 1:
        return True
    if value.lower() in _COMMON or value in _PLACEHOLDERS or MASK in value:
        return True
    if "${" in value or "$(" in value or value.startswith(("`", "{{")):
        return True
    is_variable = "$" in value and re.fullmatch(r"(\w+ )?\$([A-Z_\d]+|[a-z_]+)(/.*)?", value)
    return bool(is_variable) or _is_path(value)


def _is_path(value: str) -> bool:
    if value.startswith("/"):  # as base64 can, though that has no dot
        return "." in value or value.islower() or os.path.exists(value)
    return value.startswith(("~/", "./", "../")) or value.endswith((".pem", ".key", ".json", ".txt", ".p12", ".pub"))


def in_addresses(text: str, *, is_hook: bool = False) -> Iterator[str]:
    """The credentials of the addresses in a text: a password, a token as the user, in the query or in a hook's path."""
    if "://" not in text:
        return
    from urllib.parse import unquote

    for authority, path, query in re.findall(r"""://([^\s/?#'"]*)([^\s?#'"]*)([^\s'"]*)""", text):
        user, _, password = authority.rpartition("@")[0].partition(":")
        found = [user] if _looks_random(user, 16) else []
        found += [password] if password != user else []
        if is_hook or re.search(_HOOK, authority + path):
            found += (part for part in path.split("/") if "." not in part and _looks_random(part, 16))
        if query:
            found += (each for pair in re.findall(r"[?&#]([\w.-]+)=([^&#]+)", query) for each in _named(*pair))
        yield from (form for each in found if not _is_ordinary(each) for form in {each, unquote(each)})


def _hints_at_one(text: str) -> bool:
    """A quick look, which spares most lines the patterns."""
    return any(map(text.lower().__contains__, _HINTS))


def in_line(line: str) -> Iterator[str]:
    """The secrets in a shell line: in assignments, options, headers and addresses."""
    yield from in_addresses(line)
    if _hints_at_one(line):
        named = (
            rf"(?<![\w.-])(?=([\w.-]++)={_VALUE})",
            rf"(?<!\S)(--?\w[\w-]*+) +(?!-){_VALUE}",
            r"""["']([\w-]++): *()()([^'"]+)""",
            r""""([\w-]++)\\?": *\\?"()()([^"\\]+)""",
        )
        for name, *values in (found for pattern in named for found in re.findall(pattern, line)):
            yield from _named(name, "".join(values))
        given = ("".join(values) for pattern in _PASSWORD_OPTIONS for values in re.findall(pattern, line))
        yield from (value for value in given if not _is_ordinary(value))


def in_arguments(argv: Sequence[str]) -> Iterator[str]:
    """The secrets in a program's arguments, any of which may be a shell line."""
    if len(argv) == 3 and argv[1] in ("-c", "-lc"):
        yield from in_line(argv[2])
        return
    line = " ".join(argv)
    if not _hints_at_one(line):
        yield from in_addresses(line)
        return
    yield from in_line(line)
    for before, word in pairwise(("", *argv)):
        name, separator, value = word.replace(": ", "=", 1).partition("=")
        yield from _named(name, value) if separator and " " not in name else ()
        yield from _named(before, word) if before.startswith("-") and not word.startswith("-") else ()


def in_commands(payload: object, *lines: str | None, wary: bool = False) -> Iterator[str]:
    """The secrets that are written in a payload and in shell lines.

    With `wary`, for readers that the owner does not control, they include any variable and any part of an address
    that could be one.
    """
    texts = list(filter(None, lines))
    yield from (secret for line in texts for secret in in_line(line))
    if isinstance(payload, Command):
        yield from in_arguments(payload.argv)
        yield from (payload.env or {}).values() if wary else in_variables(payload.env or {})
        texts += payload.argv
    for url in (url for text in texts if wary for url in re.findall(r"""\b\w{1,20}://[^\s'"]+""", text)):
        shown = mask_url(url)
        yield from (part for part in re.split(r"[/?&=@:#]", url) if part not in shown)


def in_spec(spec: "RunSpec", *, wary: bool = False) -> Iterator[str]:
    """The secrets that are written in a run's commands."""
    stages = spec.stages
    sources = stages.reading.specs if stages.reading else ()
    yield from in_sources(sources)
    lines = (stages.when, stages.until, stages.verify, spec.place.setup, *(sources if wary else ()))
    yield from in_commands(spec.payload, *lines, wary=wary)


def in_sources(specs: Iterable[str]) -> Iterator[str]:
    """The secrets in a job's sources. A calendar's private address has its token in the path."""
    for spec in specs:
        yield from in_line(re.sub(r"(?i)^cmd:", "", spec))
        if re.search(r"(?i)^webcal|\.ics\b|/ical/", spec):
            yield from in_addresses(spec, is_hook=True)


def in_job(job: Job, *, wary: bool = False) -> Iterator[str]:
    """The secrets that are written in a job. A prompt has none: what the owner writes there is for the model."""
    lines = [job.name, job.when, job.until, job.setup, job.verify, *(job.sources if wary else ())]
    yield from in_sources(job.sources)
    if isinstance(job.schedule, OnExitSchedule):
        lines.append(job.schedule.command)
    elif isinstance(job.schedule, StreamSchedule):
        yield from in_arguments(job.schedule.command)
    addresses = (job.ping, *job.deliver_to, getattr(job.delivery, "to", None), getattr(job.failure_alert, "to", None))
    yield from in_commands(job.payload, *lines, *addresses if wary else (), wary=wary)
    yield from (secret for url in addresses if url for secret in in_addresses(url, is_hook=True))


def has_mask(data: Any) -> bool:
    """Whether a part of the config has a mask where `masked` puts one: for a whole value, or in an address."""
    if isinstance(data, dict | list):
        return any(map(has_mask, data.values() if isinstance(data, dict) else data))
    return isinstance(data, str) and MASK in data and len(data.split()) == 1


def masked(data: Any, key: str = "") -> Any:
    """Mask the secrets in a part of the config as written. A bare `${NAME}` is no secret, and stays."""
    if isinstance(data, dict):
        return {name: masked(value, f"{key}.{name}".lstrip(".")) for name, value in data.items()}
    if isinstance(data, list):
        hidden = spellings(in_arguments(list(map(str, data)))) if key.endswith(".args") else []
        return [masked(mask(value, hidden) if isinstance(value, str) else value, key) for value in data]
    if isinstance(data, bool) or re.fullmatch(REFERENCE, str(data)):
        return data
    # Any header or variable may carry a secret, whatever it is called.
    if is_secret(key) or ".headers." in key or ".env." in key:
        return MASK
    return mask_url(data) if isinstance(data, str) else data
