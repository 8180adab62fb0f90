import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.outbox.channels.splitting import split_text, utf16_units

CLUSTERS = ["a", " ", "\n", "汉", "e\u0301", "👍🏽", "👨‍👩‍👧", "🇸🇪", "🇯🇵", "1️⃣", "❤️", "\u1112\u1161\u11ab", "क्षि"]
CLUSTERS.append("🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f")
sizes = st.sampled_from([len, lambda text: len(text.encode()), utf16_units])


@given(st.text(), st.integers(4, 30), sizes)
def test_parts_fit_and_lose_nothing(text, limit, size):
    parts = split_text(text, limit, size)
    assert "".join(parts) == text
    assert all(0 < size(part) <= limit for part in parts)


@given(st.lists(st.sampled_from(CLUSTERS), min_size=20, max_size=80), st.integers(28, 50), sizes)
def test_no_cluster_is_cut(clusters, limit, size):
    def ends(pieces):
        return {len("".join(pieces[: count + 1])) for count in range(len(pieces))}

    assert ends(split_text("".join(clusters), limit, size)) <= ends(clusters)


def test_a_line_break_is_preferred_and_then_a_space():
    assert split_text("one two\nab cd ef gh ij", 12, len) == ["one two\n", "ab cd ef gh ", "ij"]
    assert split_text("a\nbcdefghijklm", 12, len) == ["a\nbcdefghijk", "lm"]
    assert split_text("x" * 12, 12, len) == ["x" * 12]


@pytest.mark.parametrize("piece", ["x", "\n", "\u0301", "🇸", "a" + "\u0301" * 150])
def test_the_work_grows_in_step_with_the_text(piece):
    def measured(length):
        counts = []
        split_text(piece * (length // len(piece)), 100, lambda text: counts.append(len(text)) or len(text))
        return sum(counts)

    assert measured(40_000) < 4.2 * measured(10_000)
