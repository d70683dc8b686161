import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.spreadsheet import csv_bytes, csv_for_excel, csv_response
from imaging.cells import as_typed, inert


def cells(written):
    return list(csv.reader(io.StringIO(written.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\uff1d1"])
def test_text_that_looks_like_a_formula_stays_text_in_headers_and_cells(name):
    assert cells(csv_bytes([name], [[name]])) == [[f"'{name}"], [f"'{name}"]]


def test_numbers_stay_numbers_and_none_is_empty():
    assert csv_bytes(["a", "b", "c"], [[-1.5, 2, None]]) == b'"a","b","c"\r\n-1.5,2,""\r\n'


@given(st.text(st.characters(codec="utf-8")))
def test_any_text_comes_back_whole_in_one_cell(text):
    assert cells(csv_bytes(["name"], [[f"a{text}"]]))[1] == [f"a{text}"]


def test_excel_is_told_that_text_is_utf_8_even_if_the_first_accent_comes_late():
    assert csv_for_excel(["site"], [["Zürich"]]) == '\ufeff"site"\r\n"Zürich"\r\n'.encode()
    assert csv_for_excel(["site"], [["Bern"]]) == b'"site"\r\n"Bern"\r\n'


@given(st.text("'+-= \tab"))
def test_making_text_inert_can_be_undone(text):
    assert as_typed(inert(text)) == text


def test_a_download_has_the_same_content_and_its_name():
    response = csv_response("log.csv", ["name"], iter([["=x"]]))
    assert response.getvalue() == csv_bytes(["name"], [["=x"]])
    assert response["Content-Disposition"] == 'attachment; filename="log.csv"'
