"""Bytes to text."""

import codecs
import re

import webencodings

_DECLARED = re.compile(
    rb"""<meta\s[^>]{0,200}?charset\s*=\s*["']?([\w:.-]+)|\A\s*<\?xml[^>]*?encoding\s*=\s*["']([\w:.-]+)""",
    re.IGNORECASE,
)


def decode(body: bytes, label: str | None = None, *, markup: bool = False) -> str:
    """Decode as a browser does: by the byte order mark, else the label, else what `markup` declares, else a guess.

    A label such as gb2312 means the superset that is in real use.
    """
    encoding = webencodings.lookup(label or "") or (markup and _declared(body)) or _guessed(body)
    return str(webencodings.decode(body, "gb18030" if encoding.name == "gbk" else encoding)[0])


def _declared(body: bytes) -> webencodings.Encoding | None:
    found = _DECLARED.search(body[:8192])
    encoding = found and webencodings.lookup((found[1] or found[2]).decode())
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return None if encoding and encoding.name.startswith("utf-16") else encoding


def _guessed(body: bytes) -> webencodings.Encoding:
    import chardet

    found = chardet.detect(
        body,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(body) + 1,  # the first character beyond ASCII may come last
        prefer_superset=True,
        no_match_encoding="utf-8",
    )
    codec = codecs.lookup(found["encoding"] or "utf-8")  # it names none for what it takes to be binary
    return webencodings.Encoding(codec.name, codec)
