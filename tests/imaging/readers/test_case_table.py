import pytest
from openpyxl import Workbook

from imaging.errors import InputError
from imaging.readers.case_table import read_case_table

CLEAN = 'case,patient,site,split,diagnosis\nscan_1,p1,"Zürich, USZ",train,COVID-19\nscan_2,p2,Genève,validation,\n'


def table(tmp_path, content):
    (tmp_path / "cases.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_case_table(tmp_path / "cases.csv")


def values(read):
    return {key: (case.patient, case.site, case.split, case.diagnosis) for key, case in read.cases.items()}


EXPECTED = {"scan_1": ("p1", "Zürich, USZ", "train", "COVID-19"), "scan_2": ("p2", "Genève", "validation", "")}
SEMICOLONS = (
    "Case;Patient ID;Site;Split;Diagnosis;Age\r\nscan_1;p1;Zürich, USZ;Train;COVID-19;5,5\r\nscan_2;p2;Genève;val\r\n"
)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        SEMICOLONS.encode("cp1252"),
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        f"sep=;\nOur cohort;;\n\n{SEMICOLONS};;;;\nTotal\n",
        CLEAN.replace("scan_1", " Scan_1.nii.gz\xa0").replace("\n", "\r"),
    ],
)
def test_a_table_reads_the_same_however_a_spreadsheet_saved_it(tmp_path, content):
    assert values(table(tmp_path, content)) == EXPECTED


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    workbook = Workbook()
    sheet = workbook.create_sheet()
    for row in (["case", "patient", "split"], [7, 1001, "test"]):
        sheet.append(row)
    workbook.save(tmp_path / "cases.xlsx")

    case = read_case_table(tmp_path / "cases.xlsx").case_of(["007"])

    assert (case.patient, case.split) == ("1001", "test")


def test_a_patients_split_reaches_their_rows_that_have_none(tmp_path):
    case = table(tmp_path, "case,patient,split\na,P1,test\nb,p1,\n").case_of(["b"])

    assert (case.patient, case.split) == ("P1", "test")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name,age\na,4\n", "needs a header row"),
        ("case,split\n", "no row"),
        ("case,split\na,fold 0\n", "Line 2 .* split 'fold 0'"),
        ("case,patient,split\na,p,train\nb,p,test\n", "Lines 2 and 3 .* both train and test"),
        ("case,patient,split\na,0042,train\nb,42.0,test\n", "Lines 2 and 3 .* both train and test"),
        ("case,patient\na,P007\nb,P7\n", "Lines 2 and 3 .* differ only in zeros"),
        ("case,site\na,x\na,y\n", "Lines 2 and 3 .* different values"),
        ("case,site\na,Paris, France\n", "Line 2 .* more cells"),
        ("case,site,site\na,x,y\n", "two columns called site"),
        ('case,site\na,"x\nb,y\n', "unclosed quote"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_line(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        table(tmp_path, content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_few_chinese_characters_among_latin_ones_are_not_garbled(tmp_path, encoding):
    (tmp_path / "cases.csv").write_text("case,site\n酣蓟骄劲,North\nb,Zürich\n", encoding=encoding)

    assert read_case_table(tmp_path / "cases.csv").case_of(["酣蓟骄劲"]).site == "North"
