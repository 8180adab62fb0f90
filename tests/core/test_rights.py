import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.rights import Grants, Rights, host_name


def is_within(rights, limit):
    return not any(rights.beyond(limit))


def some(*values):
    return st.lists(st.sampled_from(values), unique=True).map(tuple)


rights = st.builds(
    Rights, st.sampled_from(["read-only", "workspace-write", "none"]), st.booleans(), st.booleans(),
    some("a", "a:80", "b"), some("/a", "/a/b", "/ab", "/a/../c"), some("X", "Y"), some("m", "n"),
)  # fmt: skip


@given(rights, rights, rights)
def test_narrowing_gives_the_most_that_both_allow(one, other, third):
    both = one.narrowed(other)
    assert is_within(both, one) and is_within(both, other)
    assert (both == one) == is_within(one, other)
    assert (is_within(third, one) and is_within(third, other)) == is_within(third, both)
    assert other.overridden(Grants(**one.changes_from(other))) == one


def test_what_is_beyond_a_limit_is_named():
    limit = Rights(allow_network=True, allow_read=("/a",))
    assert is_within(Rights("read-only", allow_web=True, allow_read=("/a/b",)), limit)
    assert [*Rights("none", allow_read=("/ab",), mcp=("m",)).beyond(limit)] == ["sandbox", "allow_read", "mcp"]


def test_a_host_has_one_spelling():
    held = Rights(allow_hosts=tuple(map(host_name, [" NAS.local. ", "0::1", "10.0.0.5:8080", "例子.测试"])))
    assert all(held.grants_host(*each) for each in [("nas.LOCAL", 5), ("::1", 80), ("10.0.0.5", 8080), ("例子.测试",)])
    assert not any(held.grants_host(*each) for each in [("10.0.0.5", 80), ("a.nas.local", 80), ("", 80)])


@pytest.mark.parametrize("written", ["http://nas.local/x", "*.local", "a:0", "a:99999", "a..b", "a/b", "[zz]"])
def test_what_is_no_host_is_refused(written):
    with pytest.raises(UserError, match="host"):
        host_name(written)
