import pytest

from viewgen.spreadsheet import as_text, from_text


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-30", "@sum", "\tx", "\rx"])
def test_formulas_become_text(cell):
    assert as_text(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["", "mug", "007", "a=b", "'tis", "'"])
def test_other_cells_stay_as_they_are(cell):
    assert as_text(cell) == from_text(cell) == cell


@pytest.mark.parametrize("cell", ["=1+1", "'=1+1", "''-", "\t", "'tis"])
def test_round_trip(cell):
    assert from_text(as_text(cell)) == cell
