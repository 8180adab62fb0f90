"""Start the program. A plain `gateway run` is served without loading the command line's parser."""

import atexit
import contextlib
import gc
import os
import sys
from itertools import pairwise

# Objects made between two searches for garbage. Python's own 700 or 2,000 would have a call search its modules many
# times over as they load.
_GARBAGE_THRESHOLD = 50_000


def program() -> int:
    """Run as the `openclaw` program, which exits without freeing its objects. That would add a twentieth to a call."""
    code: int | None = None

    @atexit.register  # first, so that it comes after the other handlers, which come after the threads have ended
    def leave() -> None:
        if code is None:
            return
        with contextlib.suppress(OSError, ValueError):  # Python's own exit reports output that cannot be written
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(code)

    code = start(None)
    return code


def start(argv: list[str] | None) -> int:
    if argv is not None:
        return _run(argv)
    argv = sys.argv[1:]  # the process is ours alone
    _fill_closed_streams()
    is_gateway = ("gateway", "run") in pairwise(argv[:4])
    if not is_gateway and argv[:1] != ["gateway"]:
        gc.set_threshold(_GARBAGE_THRESHOLD)
    _load_msgspec()
    return _run_gateway(argv) if is_gateway else _run(argv)


def _load_msgspec() -> None:
    """Import msgspec as if typing_extensions were not installed. All that it wants from there is in `typing` too."""
    if "typing_extensions" in sys.modules:
        return
    sys.modules["typing_extensions"] = None  # type: ignore[assignment]
    try:
        import msgspec  # noqa: F401
    finally:
        del sys.modules["typing_extensions"]


def _run(argv: list[str], failure: BaseException | None = None) -> int:
    from openclaw_cli.cli.app import run

    return run(argv, failure)


def _run_gateway(argv: list[str]) -> int:
    from openclaw_cli.host.process.restart import RESTART_CODE, start_again

    environment = dict(os.environ)  # before gateway.env is loaded into it
    try:
        code = _serve() if argv == ["gateway", "run"] else _run(argv)
        if code == RESTART_CODE:
            start_again(environment)
    except (OSError, KeyboardInterrupt) as error:
        return _run(argv, error)
    return code


def _serve() -> int:
    """Run a gateway that was given no flags. The parser is not loaded, since it would hold 1.5 MB for good."""
    from openclaw_cli.cli.support import context
    from openclaw_cli.core.errors import UserError
    from openclaw_cli.core.masking import mask
    from openclaw_cli.core.text import printable
    from openclaw_cli.gateway.server import serve

    gc.collect()
    gc.freeze()
    try:
        return serve(context.paths()).code
    except UserError as error:
        # Nothing can be imported to report it, since it may be that an upgrade has taken the files away.
        print(mask(printable(f"Error: {error.cause}\n{error.remedy}".rstrip())), file=sys.stderr)
        return 1
    finally:
        context.reset()


def _fill_closed_streams() -> None:
    """Open /dev/null for each standard stream that is closed, as by `>&-`. Python leaves such a stream None."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
