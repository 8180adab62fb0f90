"""What an address says about its server: whether it is the user's own, and which formats it cannot speak."""

import re
from urllib.parse import urlsplit

from openclaw_cli.config.models import Api

OLLAMA_PORT = 11434
AZURE_DOMAINS = ("openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com")
_ENDPOINT = r"(/chat/completions|/responses|/messages|/api/chat|/api/generate)$"
_LOCAL_NAMES = (".localhost", ".local", ".lan", ".internal", ".home.arpa", ".ts.net")
_RETIRED = {("api.deepseek.com", name): "deepseek-flash" for name in ("deepseek-chat", "deepseek-reasoner")}


def is_address(base_url: str) -> bool:
    try:
        parts = urlsplit(base_url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and " " not in base_url
    except ValueError:
        return False


def host_of(base_url: str) -> str:
    return urlsplit(base_url).hostname or ""


def is_within(base_url: str, domains: tuple[str, ...]) -> bool:
    return is_address(base_url) and f".{host_of(base_url)}".endswith(tuple(f".{domain}" for domain in domains))


def _is_azure_resource(base_url: str) -> bool:
    """Whether this is an endpoint as Azure's portal shows it, with no path."""
    return is_within(base_url, AZURE_DOMAINS) and not urlsplit(base_url).path


def api_root(base_url: str) -> str:
    """The address that a format's own path is added to."""
    return f"{base_url}/openai/v1" if _is_azure_resource(base_url) else base_url


def is_local(base_url: str) -> bool:
    """Whether the address is on this machine or a private network, going by its name alone."""
    import ipaddress

    host = host_of(base_url)
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_NAMES)


def evident_api(base_url: str) -> Api | None:
    """The format that an address shows by its port or its path, if it shows one."""
    parts = urlsplit(base_url)
    if parts.port == OLLAMA_PORT and not parts.path:
        return "ollama"
    if _is_azure_resource(base_url):
        return "openai-responses"
    if re.search(r"/anthropic(/v1)?$", parts.path) and not is_local(base_url):
        return "anthropic-messages"
    return None


def mismatch(provider: str, model_id: str, api: Api, base_url: str) -> str | None:
    """Why the server is known to refuse this model at this address in this format, and the remedy."""
    parts, command = urlsplit(base_url), f"openclaw config set models.providers.{provider}"
    host, path = parts.hostname or "", parts.path
    if endpoint := re.search(_ENDPOINT, path):
        return f"The baseUrl of {provider} ends in {endpoint[0]}, which each call adds. Remove that part."
    evident = evident_api(base_url)
    if evident == "ollama" and api.startswith("openai"):
        return f"Ollama serves {api} only under /v1. Use its own format: {command}.api ollama"
    if evident == "anthropic-messages" and api != evident:
        return f"The baseUrl of {provider} is for Anthropic's format. Run: {command}.api anthropic-messages"
    if host == "generativelanguage.googleapis.com" and not path.endswith("/openai"):
        return f"Gemini's own format is not spoken here. Run: {command}.baseUrl https://{host}/v1beta/openai"
    if (
        is_within(base_url, ("api.openai.com", *AZURE_DOMAINS))
        and api == "openai-completions"
        and _gpt_version(model_id) >= (5, 6)
    ):
        return f"OpenAI refuses tools for {model_id} in {api}. Run: {command}.api openai-responses"
    if successor := _RETIRED.get((host, model_id)):
        return f"{model_id} has been retired. Use {provider}/{successor}."
    return None


def _gpt_version(model_id: str) -> tuple[int, int]:
    found = re.match(r"gpt-(\d)(?:\.(\d\d?))?\b", model_id)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)
