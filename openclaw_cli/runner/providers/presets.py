"""The providers that need little but a key, under the names and variables that OpenClaw has for them."""

import os

import msgspec

from openclaw_cli.config.models import Api
from openclaw_cli.runner.providers.addresses import AZURE_DOMAINS, host_of, is_within


class Preset(msgspec.Struct, frozen=True):
    base_url: str = ""
    key_variables: tuple[str, ...] = ()  # empty when no key is needed
    api: Api = "openai-completions"
    catalogue: str | None = None  # the catalogue's name for this provider
    # If given, the variables' key goes to no other domain. A table in the config may have had the preset's name
    # before the preset did, for a server that must not be sent that key.
    domains: tuple[str, ...] = ()
    # Where the catalogue has the same models' windows under another provider: its name, and the models' prefix there.
    windows_from: tuple[str, str] | None = None
    openai_url: str | None = None  # where it serves OpenAI's formats, if that is elsewhere
    address_variable: str = ""  # holds the address, where each customer has one of their own
    key_is_optional: bool = False

    @property
    def needs_key(self) -> bool:
        return bool(self.key_variables) and not self.key_is_optional

    def address(self, api: Api | None) -> str:
        if self.address_variable:
            return os.environ.get(self.address_variable, "").strip()
        return self.openai_url if self.openai_url and api and api.startswith("openai") else self.base_url


_ARK = Preset("https://ark.cn-beijing.volces.com/api/v3", ("ARK_API_KEY", "VOLCANO_ENGINE_API_KEY"))
_GEMINI = Preset(
    "https://generativelanguage.googleapis.com/v1beta/openai",
    ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    catalogue="google",
    domains=("googleapis.com",),
    windows_from=("openrouter", "google/"),
)
_QWEN = Preset(
    "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    ("QWEN_API_KEY", "MODELSTUDIO_API_KEY", "DASHSCOPE_API_KEY"),
    domains=("aliyuncs.com",),
    windows_from=("openrouter", "qwen/"),
)
PRESETS = {
    "openai": Preset("https://api.openai.com/v1", ("OPENAI_API_KEY",), "openai-responses", "openai"),
    "anthropic": Preset("https://api.anthropic.com", ("ANTHROPIC_API_KEY",), "anthropic-messages", "anthropic"),
    "google": _GEMINI,
    "gemini": _GEMINI,
    "xai": Preset("https://api.x.ai/v1", ("XAI_API_KEY",), "openai-responses", "x-ai", domains=("x.ai",)),
    "groq": Preset("https://api.groq.com/openai/v1", ("GROQ_API_KEY",), catalogue="groq", domains=("groq.com",)),
    "azure": Preset(
        key_variables=("AZURE_OPENAI_API_KEY", "AZURE_API_KEY"),
        api="openai-responses",
        catalogue="azure",
        domains=AZURE_DOMAINS,
        address_variable="AZURE_OPENAI_ENDPOINT",
    ),
    "mistral": Preset("https://api.mistral.ai/v1", ("MISTRAL_API_KEY",), catalogue="mistral", domains=("mistral.ai",)),
    "deepseek": Preset("https://api.deepseek.com", ("DEEPSEEK_API_KEY",), catalogue="deepseek"),
    "moonshot": Preset(
        "https://api.moonshot.ai/v1",
        ("MOONSHOT_API_KEY",),
        catalogue="moonshotai",
        domains=("moonshot.ai", "moonshot.cn"),
    ),
    "zai": Preset(
        "https://api.z.ai/api/paas/v4",
        ("ZAI_API_KEY", "Z_AI_API_KEY"),
        catalogue="zai",
        domains=("z.ai", "bigmodel.cn"),
        windows_from=("zhipuai", ""),
    ),
    "zhipu": Preset(
        "https://open.bigmodel.cn/api/paas/v4",
        ("ZHIPU_API_KEY", "ZHIPUAI_API_KEY", "ZAI_API_KEY"),
        catalogue="zhipuai",
        domains=("z.ai", "bigmodel.cn"),
    ),
    "qwen": _QWEN,
    "dashscope": msgspec.structs.replace(
        _QWEN, base_url="https://dashscope.aliyuncs.com/compatible-mode/v1", key_variables=_QWEN.key_variables[::-1]
    ),
    "minimax": Preset(
        "https://api.minimax.io/anthropic",
        ("MINIMAX_API_KEY",),
        "anthropic-messages",
        "minimax",
        domains=("minimax.io", "minimaxi.com"),
        openai_url="https://api.minimax.io/v1",
    ),
    "volcengine": _ARK,
    "ark": _ARK,
    "openrouter": Preset("https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",), catalogue="openrouter"),
    "ollama": Preset("http://localhost:11434", api="ollama", openai_url="http://localhost:11434/v1"),
    "lmstudio": Preset("http://localhost:1234/v1", ("LM_API_TOKEN",), key_is_optional=True),
}


def service_of(provider: str, base_url: str) -> str:
    """The preset whose habits a provider has: the one of its name, else the hosted one at its address."""
    if provider in PRESETS:
        return provider
    hosted = ((name, each.domains or (host_of(each.base_url),)) for name, each in PRESETS.items() if each.needs_key)
    return next((name for name, domains in hosted if is_within(base_url, domains)), provider)
