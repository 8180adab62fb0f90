"""Build HTML. A plain string is always text: it is masked and escaped wherever it goes."""

from html import escape

from openclaw_cli.core.text import sanitize


class Html(str):
    """Markup that is safe as it stands."""

    __slots__ = ()


def _safe(content: str) -> str:
    return content if isinstance(content, Html) else escape(sanitize(content))


def tag(name: str, /, *content: str, **attributes: str) -> Html:
    """An element. In an attribute's name, `class_` is `class` and `aria_label` is `aria-label`."""
    written = "".join(f' {key.rstrip("_").replace("_", "-")}="{_safe(value)}"' for key, value in attributes.items())
    return Html(f"<{name}{written}>{''.join(map(_safe, content))}</{name}>")


def percent(share: float) -> str:
    return f"{min(max(share, 0), 1):.2%}"
