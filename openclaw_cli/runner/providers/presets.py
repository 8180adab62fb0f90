"""The providers that need only a key, under the names and variables that OpenClaw has for them."""

import msgspec

from openclaw_cli.config.models import Api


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

    def address(self, api: Api | None) -> str:
        return self.openai_url if self.openai_url and api and api.startswith("openai") else self.base_url


_ARK = Preset("https://ark.cn-beijing.volces.com/api/v3", ("ARK_API_KEY", "VOLCANO_ENGINE_API_KEY"))
_GEMINI = Preset(
    "https://generativelanguage.googleapis.com/v1beta/openai",
    ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    catalogue="google",
    domains=("googleapis.com",),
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
}
