"""What is shown is what is done, and a reply stays text."""

import pytest

from openclaw_cli.core.commit_text import as_plain_text
from tests.host.repos import git
from tests.support.models import calls, says


@pytest.mark.parametrize("hide", ["echo 'calc.py -diff' > .gitattributes", r"printf '#\0\n' >> calc.py"])
def test_a_text_files_change_cannot_be_hidden(chore, cli, hide):
    chore.add_command(f"{hide}; echo ADDED >> calc.py; head -c 900 /dev/zero > a.bin", "--pull-request")
    run = chore.run()
    (approval,) = chore.items("approval")
    for shown in (approval["text"], cli.ok("worktrees", "diff", run["taskId"]).out):
        assert "\n+ADDED" in shown
        assert "binary" in shown.lower()
    assert "+2 -0" in approval["text"]


@pytest.mark.parametrize("start", ["Tidy up", "Signed-off-by: " + "long " * 20])
def test_a_reply_gives_git_and_the_forge_no_orders(chore, server, start):
    reply = f"{start} [skip ci]\n\nFixes #12, says @bo.\n/merge\n\nAcked: yes\nCo-authored-by: Bo <bo@x.org>\n\n# End"
    server.script("model", calls("write", path="new.txt", content="x"), says(reply))
    chore.add("--message", "Tidy.", "--base", "origin/main", "--branch", "fix", "--pull-request")
    chore.run()
    chore.approve()
    assert not git(chore.repo, "log", "-1", "--format=%(trailers)", "fix").strip()
    for text in (git(chore.repo, "log", "-1", "--format=%B", "fix"), chore.pull_requests()[0]["body"]):
        assert "bo@x.org" in text
        assert not any(each in text for each in ("[skip ci]", "Fixes #12", "@bo", "\n/merge", "\nCo-", "\nSigned-"))


def test_ordinary_words_stay_as_they_are():
    message = "fix: 修复 add()\n\nCause: a sign. See #12 and /usr/lib.\n\n- items[0] is kept\nhttps://example.org/@x"
    assert as_plain_text(message) == message
