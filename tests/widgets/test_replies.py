"""A reply is rendered in blocks, and must read as if it had been rendered whole."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.widgets.test_copying import painter  # noqa: F401
from twodials.catalog.conversation import Reply
from twodials.widgets import entries

BLOCKS = [
    "See [the docs][Docs] and [api].",
    "[docs]: https://example.com/docs",
    "[API]: https://example.com/api 'A title'",
    "[docs]: https://example.com/second",
    "1. one",
    "1. two\n1. three",
    "7) seven",
    "3. with\n\n   a second paragraph\n   1. and a nested list",
    "- bullet [docs]",
    "> quoted",
    "```\n[api]: https://example.com/code\n\n1. code\n```",
    "# Heading",
    "Text\n1. after text",
]


def words(rows):
    return " ".join(row.strip.text for row in rows).split()


def test_streamed_in_any_pieces_it_reads_as_the_whole_does(painter):  # noqa: F811
    @settings(max_examples=150)
    @given(st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=8).map("\n\n".join), st.integers(3, 40))
    def check(text, piece):
        streaming = painter(100)
        for end in range(piece, len(text), piece):
            streaming.streaming(text[:end])
        whole, _ = streaming._markdown.render(text, 96, {}, None)
        assert words(streaming.entry(Reply(text), None)) == words(whole)
        assert words(painter(100).entry(Reply(text), None)) == words(whole)

    check()


def test_a_loose_list_counts_on_while_it_streams(painter):  # noqa: F811
    assert words(painter(40).streaming("1. a\n\n1. b\n\n1. c")) == ["1", "a", "2", "b", "3", "c"]


def test_each_line_of_a_long_code_block_is_wrapped_once(painter, monkeypatch):  # noqa: F811
    wrapped, wrap = [], entries.wrap
    monkeypatch.setattr(entries, "wrap", lambda text, *rest: wrapped.append(text) or wrap(text, *rest))
    streaming, text = painter(80), "```\n"
    for number in range(3000):
        text += f"line {number}\n"
        rows = streaming.streaming(text)
    assert len(wrapped) == 3001 and rows[-1].strip.text.strip() == "line 2999"


def test_a_table_loses_no_text_at_any_width(painter):  # noqa: F811
    @settings(max_examples=80)
    @given(st.lists(st.integers(1, 120), min_size=1, max_size=12), st.integers(20, 120))
    def check(lengths, width):
        cells = [letter * length for letter, length in zip("abcdefghijkl", lengths, strict=False)]
        table = "\n".join(f"|{'|'.join(row)}|" for row in (["H"] * len(cells), ["-"] * len(cells), cells))
        drawn = words(painter(width).entry(Reply(table), None))
        assert sorted(filter(str.islower, "".join(drawn))) == list("".join(cells))

    check()


def test_an_image_and_a_bare_address_stay_in_their_sentence(painter):  # noqa: F811
    reply = Reply("See ![the chart](docs/chart.png) at <https://example.com> now")
    assert (
        " ".join(words(painter(100).entry(reply, None))) == "See the chart (docs/chart.png) at https://example.com now"
    )


def test_a_break_in_a_cell_starts_a_line(painter):  # noqa: F811
    rows = painter(40).entry(Reply("|a|\n|-|\n|one<br>two `<br>`|"), None)
    assert [row.strip.text.strip() for row in rows][-3:-1] == ["one", "two <br>"]
