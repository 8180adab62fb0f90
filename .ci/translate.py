"""Bring openclaw_cli/locale/ up to date with the source: each language's .po file, and the .mo that is made from it.

With --check, change nothing, and fail if either is stale, or a translation is missing or has other placeholders.
"""

import argparse
import ast
import io
import sys
from pathlib import Path
from string import Formatter

from babel.messages.catalog import Catalog
from babel.messages.mofile import read_mo, write_mo
from babel.messages.pofile import read_po, write_po

PACKAGE = Path(__file__).resolve().parent.parent / "openclaw_cli"
TEMPLATES_OF = {"say": 1, "say_count": 2}
# The arguments that reach a chat, by position and by name.
WORDED = {
    "Notice": ((2, 3, 5), ("title", "detail", "advice")),
    "Condition": ((), ("title", "detail", "advice")),
    "Button": ((0,), ("label",)),
}
HOW = """To add a translation: run `python .ci/translate.py`, which adds an empty msgstr to {po} for each new text.
Fill it in, with the same {{placeholders}}, and run the script again to compile it."""


def fields(template):
    return {(name, spec) for _, name, spec, _ in Formatter().parse(template) if name is not None}


def calls(tree, names):
    return (each for each in ast.walk(tree) if isinstance(each, ast.Call) and getattr(each.func, "id", None) in names)


def imported_from_phrases(tree):
    imports = (each for each in ast.walk(tree) if isinstance(each, ast.ImportFrom))
    return {alias.name for each in imports if each.module == "openclaw_cli.core.phrases" for alias in each.names}


def is_prose(node):
    pieces = node.values if isinstance(node, ast.JoinedStr) else [node]
    return any(isinstance(each, ast.Constant) and any(map(str.isalpha, str(each.value or ""))) for each in pieces)


def extract(package, problems):
    """Every template in the package. One with a plural is a pair."""
    found = set()
    for path in sorted(package.rglob("*.py")):
        source = path.read_text()
        if not any(f"{name}(" in source for name in (*TEMPLATES_OF, *WORDED)):
            continue
        tree = ast.parse(source)
        own = TEMPLATES_OF.keys() if path.name == "phrases.py" else TEMPLATES_OF.keys() & imported_from_phrases(tree)
        for call in calls(tree, own):
            given = call.args[: TEMPLATES_OF[call.func.id]]
            if not all(isinstance(each, ast.Constant) for each in given):
                problems.append(f"{path}:{call.lineno}: write the template as a literal, with named placeholders.")
                continue
            templates = tuple(each.value for each in given)
            values = {each.arg for each in call.keywords} | ({"count"} if len(given) > 1 else set())
            if {name for each in templates for name, _ in fields(each)} - values:
                problems.append(f"{path}:{call.lineno}: a placeholder has no value.")
            found.add(templates if len(templates) > 1 else templates[0])
        for call in calls(tree, WORDED):
            places, names = WORDED[call.func.id]
            worded = [each for place, each in enumerate(call.args) if place in places]
            if any(map(is_prose, worded + [each.value for each in call.keywords if each.arg in names])):
                problems.append(f"{path}:{call.lineno}: a chat reads this, so write it with core.phrases.say.")
    return found


def updated(po, templates):
    """The catalogue with exactly these templates, and the translations that it had."""
    with po.open("rb") as file:
        old = read_po(file, po.stem, abort_invalid=True)
    new = Catalog(po.stem, project="openclaw", fuzzy=False)
    for template in templates:
        known = old.get(template if isinstance(template, str) else template[0])
        is_same = known is not None and known.id == template and not known.fuzzy
        new.add(template, known.string if is_same else None).flags.clear()
    return new


def faults(catalogue):
    for message in filter(lambda each: each.id, catalogue):
        template = message.id[-1] if message.pluralizable else message.id
        for text in message.string if message.pluralizable else (message.string,):
            try:
                if not text:
                    yield f"No translation of {template!r}"
                elif fields(text) != fields(template):
                    yield f"Other placeholders in the translation of {template!r}"
            except ValueError:
                yield f"An unmatched brace in the translation of {template!r}"


def files_of(po, catalogue):
    text, compiled = io.BytesIO(), io.BytesIO()
    write_po(text, catalogue, width=0, no_location=True, sort_output=True, omit_header=True)
    write_mo(compiled, catalogue)
    return {po: text.getvalue(), po.with_suffix(".mo"): compiled.getvalue()}


def entries(compiled):
    """What a compiled file holds, without its header, which names the version of Babel."""
    return {str(each.id): each.string for each in read_mo(io.BytesIO(compiled)) if each.id}


def is_stale(path, wanted):
    if not path.exists():
        return True
    return entries(path.read_bytes()) != entries(wanted) if path.suffix == ".mo" else path.read_bytes() != wanted


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("package", nargs="?", type=Path, default=PACKAGE)
    arguments, problems = parser.parse_args(), []
    templates = extract(arguments.package, problems)
    for po in sorted(arguments.package.glob("locale/*.po")):
        catalogue = updated(po, templates)
        if found := [f"{po.name}: {each}" for each in faults(catalogue)]:
            problems += [*sorted(found), HOW.format(po=po)]
        for path, wanted in files_of(po, catalogue).items():
            if not is_stale(path, wanted):
                continue
            if arguments.check:
                problems.append(f"Out of date: {path}. Run: python .ci/translate.py")
            else:
                path.write_bytes(wanted)
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
