"""Start a gateway again after it has ended for a restart."""

import os
import sys
from collections.abc import Mapping

from openclaw_cli.config.environment import AS_SERVICE

RESTART_CODE = 75  # EX_TEMPFAIL


def start_again(environment: Mapping[str, str]) -> None:
    """Replace this process with a new gateway that has the environment with which this one began.

    It returns in a service, which starts the new one itself, from its file as that is now.
    """
    if AS_SERVICE.keys() <= environment.keys():
        return
    sys.stdout.flush()
    sys.stderr.flush()
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)
