"""A stand-in for `gh pr`. It takes only flags that the help of gh 2.102.0 lists, and keeps pull requests in a file."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

FLAGS = {"list": "head state json", "create": "head base title body-file", "edit": "title body-file"}

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("folder", type=Path)
parser.add_argument("group", choices=["pr"])
verbs = parser.add_subparsers(dest="verb", required=True)
for verb, flags in FLAGS.items():
    each = verbs.add_parser(verb, allow_abbrev=False)
    for flag in (*flags.split(), "repo"):
        each.add_argument(f"--{flag}")
verbs.choices["edit"].add_argument("url")
given = parser.parse_args()

file = given.folder / "pulls.json"
pulls = json.loads(file.read_text()) if file.exists() else []
if (given.folder / "signed-out").exists():
    sys.exit("To get started with GitHub CLI, please run:  gh auth login")
if given.verb == "list":
    print(
        json.dumps([{key: each[key] for key in given.json.split(",")} for each in pulls if each["head"] == given.head])
    )
    sys.exit()
if given.verb == "create":
    pull = {"url": f"https://example.com/pull/{len(pulls) + 1}", "isCrossRepository": False}
    pulls.append(pull := pull | {"head": given.head, "base": given.base})
else:
    (pull,) = (each for each in pulls if each["url"] == given.url)
assert given.body_file == "-"
pull.update(title=given.title, body=sys.stdin.read())
file.write_text(json.dumps(pulls))
if (given.folder / "after-gh").exists():
    subprocess.run([given.folder / "after-gh"], check=True)
print(pull["url"])
