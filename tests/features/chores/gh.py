"""A stand-in for gh. It takes only flags that the help of gh 2.102.0 lists, and keeps pull requests in a file.

It has no `pr edit`, which GitHub refuses from the gh of Debian and Ubuntu.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

FLAGS = {"list": "head state json", "create": "head base title body-file"}

folder = Path(sys.argv[1])
if (folder / "signed-out").exists():
    sys.exit("To get started with GitHub CLI, please run:  gh auth login")
if sys.argv[2:] == ["auth", "token"]:
    sys.exit()

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("group", choices=["pr"])
verbs = parser.add_subparsers(dest="verb", required=True)
for verb, flags in FLAGS.items():
    each = verbs.add_parser(verb, allow_abbrev=False)
    for flag in (*flags.split(), "repo"):
        each.add_argument(f"--{flag}")
given = parser.parse_args(sys.argv[2:])

file = folder / "pulls.json"
pulls = json.loads(file.read_text()) if file.exists() else []
if given.verb == "list":
    found = (each for each in reversed(pulls) if each["head"] == given.head)
    print(json.dumps([{key: each[key] for key in given.json.split(",")} for each in found]))
    sys.exit()
assert given.body_file == "-"
pull = {"url": f"https://example.com/pull/{len(pulls) + 1}", "isCrossRepository": False, "state": "OPEN"}
pull.update(head=given.head, headRefOid="", base=given.base, title=given.title, body=sys.stdin.read())
file.write_text(json.dumps([*pulls, pull]))
if (folder / "after-gh").exists():
    subprocess.run([folder / "after-gh"], check=True)
print(pull["url"])
