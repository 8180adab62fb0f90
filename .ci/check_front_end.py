"""Hold that cli/ and mcp_server/ open no write transaction, and that one file imports from inside Typer."""

import ast
import sys
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "openclaw_cli"
USE_CASES = tuple(f"openclaw_cli.{each}" for each in ("features", "ledger", "outbox", "mcp_server.clients"))


def opens_write(node):
    """`store.write()` takes no argument, unlike a stream's."""
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "write" and not node.args


def problems(path, source):
    nodes = list(ast.walk(ast.parse(source)))
    calls = {node.func: node for node in nodes if isinstance(node, ast.Call)}
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom | ast.Import)]
    origin = {a.asname or a.name: f"{getattr(n, 'module', '')}.{a.name}".lstrip(".") for n in imports for a in n.names}
    if path != "cli/support/groups.py" and any(name.startswith("typer.") for name in origin.values()):
        yield 1, "only cli/support/groups.py may import from inside Typer"
    if not path.startswith(("cli/", "mcp_server/")):
        for function in (node for node in nodes if isinstance(node, ast.FunctionDef) and path != "store/commit.py"):
            given = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
            for block in (node for node in ast.walk(function) if isinstance(node, ast.With)):
                for item in (item for item in block.items if opens_write(item.context_expr)):
                    for node in ast.walk(block):
                        called = isinstance(node, ast.Call) and getattr(node.func, "id", "") in given
                        lent = called and any(
                            getattr(a, "id", 0) == getattr(item.optional_vars, "id", 1) for a in node.args
                        )
                        if lent or isinstance(node, ast.Yield):
                            yield node.lineno, "only store/commit.py may lend its caller a write transaction"
        return
    for node in nodes:
        call, attribute = calls.get(node), getattr(node, "attr", "")
        if attribute in ("guarded", "connection", "execute", "commit") or (
            attribute == "write" and not (call and call.args)
        ):
            yield node.lineno, "a front end may not write to the store: call a service through commit()"
        elif isinstance(node, ast.Name) and origin.get(node.id) == "openclaw_cli.store.commit.commit":
            service = ast.unparse(call.args[1]).partition(".")[0] if call and len(call.args) > 1 else ""
            if not origin.get(service, "").startswith(USE_CASES) or ".tables." in origin[service]:
                yield node.lineno, "commit() takes a use case of a feature, the ledger or the outbox, by name"


if __name__ == "__main__":
    found = [
        f"{file}:{line}: {problem}"
        for file in sorted(PACKAGE.rglob("*.py"))
        for line, problem in problems(file.relative_to(PACKAGE).as_posix(), file.read_text(encoding="utf-8"))
    ]
    sys.exit("\n".join(found) or 0)
