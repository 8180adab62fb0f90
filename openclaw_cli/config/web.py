"""The keys under tools.web."""

from typing import Literal

from openclaw_cli.config.tables import Table

SearchProvider = Literal["searxng", "brave", "tavily"]


class Search(Table, frozen=True):
    provider: SearchProvider | None = None
    """The service behind web_search"""
    base_url: str | None = None
    """Its address; SearXNG needs one"""
    api_key: str | None = None
    """Best given as ${VARIABLE}; Brave and Tavily need one"""

    def __post_init__(self) -> None:
        if self.base_url is not None and not self.base_url.strip().lower().startswith(("http://", "https://", "${")):
            raise ValueError('baseUrl: expected an address such as "http://127.0.0.1:8888"')


class Web(Table, frozen=True):
    search: Search = Search()
