import io
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from runrig.clusters.kubernetes.archiving import GAP, Bookmark, Transcriber

BEGAN = 1_800_000_000
TEXTS = st.sampled_from([b"", b"same", b"a\rb", b"2026-01-01T00:00:00Z x", b"\xff" * 50])
# Tenths of a second since the last line, and how far behind that this line's stamp is.
LINES = st.lists(st.tuples(st.sampled_from([0, 4, 8, 30]), st.integers(0, 3), TEXTS))


def stamped(tenths, text):
    second = datetime.fromtimestamp(BEGAN + tenths // 10, UTC)
    return f"{second:%Y-%m-%dT%H:%M:%S}.{tenths % 10}00000000Z ".encode() + text


@given(
    LINES, st.lists(st.integers(0, 600), max_size=4), st.integers(1, 70), st.sampled_from([b"", b"no end"])
)
def test_a_log_is_whole_however_its_streams_are_cut(steps, cuts, chunk, tail):
    lines, clock = [], 10
    for step, lag, text in [*((step, lag, text + b"\n") for step, lag, text in steps), (4, 0, tail)]:
        clock += step
        lines.append((clock - lag, text))
    file, bookmark = io.BytesIO(), Bookmark()
    for cut in [*cuts, None]:
        stream = b"".join(stamped(*line) for line in lines if BEGAN + line[0] // 10 >= bookmark.since)[:cut]
        transcriber = Transcriber(file, bookmark)
        for start in range(0, len(stream), chunk):
            transcriber.feed(stream[start : start + chunk])
        bookmark = transcriber.bookmark
    assert file.getvalue() == b"".join(text for _, text in lines)


def test_a_log_that_was_rotated_meanwhile_says_so():
    file = io.BytesIO()
    (first := Transcriber(file, Bookmark())).feed(stamped(1, b"one\n") + stamped(2, b"two\n"))
    Transcriber(file, first.bookmark).feed(stamped(90, b"nine\n"))
    assert file.getvalue() == b"one\ntwo\n" + GAP + b"nine\n"


def test_the_kubelets_own_complaint_is_no_part_of_the_log():
    file = io.BytesIO()
    transcriber = Transcriber(file, Bookmark())
    transcriber.feed(b"2026-01-01T00:00:00.5+01:00 one\nunable to retrieve container logs")
    assert (file.getvalue(), bool(transcriber.unstamped)) == (b"one\n", True)
