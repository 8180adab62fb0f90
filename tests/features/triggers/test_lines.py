from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.features.triggers.lines import LINE_BYTES, Lines, as_text, batches


@given(st.lists(st.text("ab 日志", min_size=1)), st.sampled_from(["\n", "\r\n"]), st.integers(1, 9))
def test_lines_are_the_same_however_the_stream_is_cut(lines, ending, size):
    stream, reader = ending.join(lines).encode(), Lines()
    text = "".join(reader.feed(stream[at : at + size]) for at in range(0, len(stream), size)) + reader.feed(b"")
    assert list(filter(None, text.split("\n"))) == lines


def test_an_endless_line_is_given_out_once_and_the_next_is_whole():
    reader = Lines()
    given_out = [text for _ in range(200) if (text := reader.feed(b"x" * 16_384))]
    assert [len(text) for text in given_out] == [LINE_BYTES + 16_384]
    assert reader.feed(b"xx\n\x1b[31mnext\x1b[0m\n") == "next\n"


@given(st.lists(st.text("a志", min_size=1, max_size=50)), st.integers(64, 100))
def test_batches_fit_and_keep_every_line(lines, limit):
    made = list(batches(lines, limit))
    assert all(batch and len(as_text(batch).encode()) <= limit for batch in made)
    for line, kept in zip(lines, (line for batch in made for line in batch), strict=True):
        assert kept == line if len(line.encode()) < limit else line.startswith(kept.removesuffix(" [cut]"))
