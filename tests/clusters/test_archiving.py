import io

from hypothesis import given
from hypothesis import strategies as st

from runrig.clusters.kubernetes.archiving import Bookmark, Transcriber

LINES = st.lists(
    st.tuples(
        st.integers(0, 2), st.sampled_from([b"", b"same", b"a\rb", b"2026-01-01T00:00:00Z x", b"\xff" * 50])
    )
)


@given(
    LINES, st.lists(st.integers(0, 600), max_size=4), st.integers(1, 70), st.sampled_from([b"", b"no end"])
)
def test_a_log_is_whole_however_its_streams_are_cut(steps, cuts, chunk, tail):
    lines, tenths = [], 0
    for step, text in [*((step, text + b"\n") for step, text in steps), (1, tail)]:
        tenths += step * 4
        lines.append(
            (
                tenths // 10,
                b"2026-01-01T00:%02d:%02d.%d00000000Z " % (*divmod(tenths // 10, 60), tenths % 10),
                text,
            )
        )
    file, bookmark = io.BytesIO(), Bookmark()
    for cut in [*cuts, None]:
        since = int(bookmark.stamp[14:16] or 0) * 60 + int(bookmark.stamp[17:19] or 0)
        stream = b"".join(stamp + text for second, stamp, text in lines if second >= since)[:cut]
        transcriber = Transcriber(file, bookmark)
        for start in range(0, len(stream), chunk):
            transcriber.feed(stream[start : start + chunk])
        bookmark = transcriber.bookmark
    assert file.getvalue() == b"".join(text for *_, text in lines)


def test_the_kubelets_own_complaint_is_no_part_of_the_log():
    file = io.BytesIO()
    Transcriber(file, Bookmark()).feed(b"2026-01-01T00:00:00.5+01:00 one\nunable to retrieve container logs")
    assert file.getvalue() == b"one\n"
