"""The keys under [models]: providers, and what the config says of their models."""

from typing import Annotated, Literal

from msgspec import Meta, field

from openclaw_cli.config.tables import Count, Table

Api = Literal["openai-completions", "openai-responses", "anthropic-messages", "ollama"]
Price = Annotated[float, Meta(ge=0)]


class Cost(Table, frozen=True):
    input: Price = 0
    """USD per million input tokens"""
    output: Price = 0
    """USD per million output tokens"""
    cache_read: Price | None = None
    """USD per million tokens read from the cache (input)"""
    cache_write: Price | None = None
    """USD per million tokens written to it (input)"""


class ModelEntry(Table, frozen=True):
    id: str
    """The name that the provider knows"""
    context_window: Count | None = None
    """Tokens in one request (the catalogue's)"""
    max_tokens: Count | None = None
    """Longest reply, in tokens"""
    cost: Cost | None = None


class Provider(Table, frozen=True):
    base_url: str | None = None
    """Needed unless the provider has a preset"""
    api: Api | None = None
    """Wire format"""
    api_key: str | None = None
    """Best given as ${VARIABLE}"""
    headers: dict[str, str] = field(default_factory=dict)
    """Further request headers"""
    stall_timeout_seconds: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    """Longest wait for content; keep-alives do not count"""
    models: tuple[ModelEntry, ...] = ()


class Models(Table, frozen=True):
    providers: dict[str, Provider] = field(default_factory=dict)
