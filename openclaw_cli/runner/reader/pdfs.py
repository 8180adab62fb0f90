"""A PDF's text."""

import io

from pypdf import PdfReader
from pypdf.errors import DependencyError, FileNotDecryptedError

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import one_line
from openclaw_cli.runner.reader.documents import Document

MAX_PAGES = 200


def read_pdf(body: bytes) -> Document:
    try:
        pages = PdfReader(io.BytesIO(body)).pages
        total = len(pages)
        texts = [pages[index].extract_text().strip() for index in range(min(total, MAX_PAGES))]
    except FileNotDecryptedError:
        raise UserError("The PDF needs a password.", "Use a copy that has none.") from None
    except DependencyError:
        raise UserError("The PDF is encrypted with AES.", "To read it, run: pip install cryptography") from None
    except MemoryError:
        raise
    except Exception as error:  # the library raises errors of many kinds for a damaged file
        raise UserError(f"The PDF is damaged: {one_line(str(error) or type(error).__name__).rstrip('.')}.") from None
    if not any(texts):
        raise UserError("The PDF has no text. It may be a scan, and pictures are not read.")
    parts = (f"[Page {number} of {total}]\n{text or '(no text)'}" for number, text in enumerate(texts, 1))
    cut = f"Only the first {MAX_PAGES} of {total:,} pages were read." if total > MAX_PAGES else ""
    return Document("pdf", "\n\n".join(parts), cut=cut)
