"""What each key of the config means, which is the docstring under its field or under the field's type alias.

Only a few commands show these. As `Annotated` metadata they would be built at the start of every one.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise


def description_of(table: type, field: str) -> str:
    """The description of a table's field, or "" if it has none."""
    owner = next(each for each in table.__mro__ if field in inspect.get_annotations(each))
    return _descriptions(owner.__module__).get((owner.__name__, field), "")


@cache
def _descriptions(module: str) -> dict[tuple[str, str], str]:
    """The descriptions in a module, by table and field."""
    body = ast.parse(inspect.getsource(sys.modules[module])).body
    aliases = {ast.unparse(node.targets[0]): text for node, text in _documented(body) if isinstance(node, ast.Assign)}
    return {
        (table.name, ast.unparse(node.target)): text or aliases.get(ast.unparse(node.annotation), "")
        for table in body
        if isinstance(table, ast.ClassDef)
        for node, text in _documented(table.body)
        if isinstance(node, ast.AnnAssign)
    }


def _documented(body: list[ast.stmt]) -> list[tuple[ast.stmt, str]]:
    """Each statement, with the string that follows it or else ""."""
    return [(node, _text_of(following)) for node, following in pairwise([*body, ast.Pass()])]


def _text_of(node: ast.stmt) -> str:
    return str(node.value.value) if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) else ""
