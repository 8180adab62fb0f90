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
    # The library takes some short texts that are valid UTF-8, such as "3—3", for something else.
    may_be_utf_16 = body.count(0) * 10 > len(body)
    if not may_be_utf_16 and body.decode(errors="ignore").encode() == body:
        return webencodings.UTF8
    from charset_normalizer import from_bytes

    best = from_bytes(body, preemptive_behaviour=False).best()
    return webencodings.Encoding(best.encoding, codecs.lookup(best.encoding)) if best else webencodings.UTF8
