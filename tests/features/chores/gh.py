"""A stand-in for gh. It takes only flags that the help of gh 2.102.0 lists, and keeps pull requests in a file.

It has no `pr edit`, which GitHub refuses from the gh of Debian and Ubuntu. It imports little, since it starts often.
"""

import json
import os
import sys

FLAGS = {"list": "--head --state --json --repo", "create": "--head --base --title --body-file --repo"}

folder, group, verb, *flags = sys.argv[1:]
if os.path.exists(f"{folder}/signed-out"):
    sys.exit("To get started with GitHub CLI, please run:  gh auth login")
if sys.argv[2:] == ["auth", "token"]:
    sys.exit()

given = dict(flag.split("=", 1) for flag in flags)
assert group == "pr" and given.keys() <= set(FLAGS[verb].split()), sys.argv

pulls = []
if os.path.exists(path := f"{folder}/pulls.json"):
    with open(path) as file:
        pulls = json.load(file)
if verb == "list":
    found = (each for each in reversed(pulls) if each["head"] == given["--head"])
    print(json.dumps([{key: each[key] for key in given["--json"].split(",")} for each in found]))
    sys.exit()
assert given["--body-file"] == "-"
pull = {"url": f"https://example.com/pull/{len(pulls) + 1}", "isCrossRepository": False, "state": "OPEN"}
pull.update(head=given["--head"], headRefOid="", base=given.get("--base"), title=given["--title"])
pull["body"] = sys.stdin.read()
with open(path, "w") as file:
    json.dump([*pulls, pull], file)
if os.path.exists(after := f"{folder}/after-gh"):
    assert os.spawnl(os.P_WAIT, after, after) == 0
print(pull["url"])
