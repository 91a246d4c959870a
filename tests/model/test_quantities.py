import pytest
from hypothesis import given
from hypothesis import strategies as st

from runrig.model.errors import Invalid
from runrig.model.quantities import GIB, MIB, format_duration, format_size, parse_duration, parse_size


@pytest.mark.parametrize("typed", ["64Gi", "64G", "64GB", "64 GiB", " 64gi ", "65536Mi", "0.0625Ti"])
def test_sizes_as_people_type_them(typed):
    assert parse_size(typed) == 64 * GIB


@pytest.mark.parametrize("typed", ["64", 64, "", "-1Gi", "1,5Gi", "1Ki", "9999Pi", "lots", None, "1e3Gi"])
def test_a_size_with_no_unit_or_out_of_range_is_refused(typed):
    with pytest.raises(Invalid, match="give a"):
        parse_size(typed)


@pytest.mark.parametrize("typed", ["90m", "1h30m", "1.5h", "1 hour 30 min", "5400S", "01:30:00", "0-1:30:00"])
def test_times_as_people_type_them(typed):
    assert parse_duration(typed) == 5400


@pytest.mark.parametrize("typed", ["90", "1:30", "0s", "0.0001s", "-1h", "400d", "soon", ""])
def test_a_time_that_is_ambiguous_or_out_of_range_is_refused(typed):
    with pytest.raises(Invalid, match="give a"):
        parse_duration(typed)


@given(st.integers(1, 1 << 30), st.integers(1, 366 * 86_400_000))
def test_what_is_stored_reads_back(mebibytes, milliseconds):
    assert parse_size(format_size(mebibytes * MIB)) == mebibytes * MIB
    assert parse_duration(format_duration(milliseconds / 1000)) == milliseconds / 1000
