import sys

from openclaw_cli.cli.entry import program

sys.exit(program())
