"""A table as people save it gives the same values as a clean one, or a message that names the cause."""

import datetime as dt
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sparse_ard.cli.inputs import map_input, regression_input
from sparse_ard.cli.reader import read_table
from sparse_ard.cli.series import Calendar, dynamics_input, read_times
from sparse_ard.cli.sources import Text

VALUES = {"Durée": [0.5, 1.5, 2.5, 4.0], "dose": [1200.25, 980.0, 1500.5, 12000.0], "yield": [3.25, -4.5, 0.001, 7.0]}
HEAD = "Durée,dose,yield\n"
BODY = "0.5,1200.25,3.25\n1.5,980,-4.5\n2.5,1500.5,0.001\n4,12000,7\n"
CLEAN = HEAD + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def as_r_writes(separator, row_names=('"1"', '"2"', '"3"', '"4"')):
    rows = "".join(f"{name},{line}\n" for name, line in zip(row_names, BODY.splitlines(), strict=True))
    return ('"Durée","dose","yield"\n' + rows).replace(",", separator)


ROWS = [list(VALUES), *map(list, zip(*VALUES.values(), strict=True))]


@pytest.fixture
def read(tmp_path):
    def read(content, *wanted, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, wanted, **options)

    return read


def numbers(table):
    return table.numbers(table.numeric(table.others([], []))).to_dict("list")


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in enumerate(rows):
                sheet.write_row(place, 0, row)
    return path


SAME = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows code page": GERMAN.encode("cp1252"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "old Mac line ends and a title": ("Trial\n\n" + CLEAN).replace("\n", "\r"),
    "a name on two lines": CLEAN.replace("dose", '"dose\n"'),
    "comment mark on the first name": "#" + CLEAN.replace(",", " "),
    "no last line end": CLEAN.strip(),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "quoted decimal commas": "".join(f'"{line}"\n' for line in GERMAN.replace(";", '","').splitlines()),
    "thousands points": GERMAN.replace("1200,", "1.200,").replace("12000", "12.000"),
    "thousands spaces": GERMAN.replace("12000", "12\u00a0000").replace("1500", "1 500"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"').replace("12000", '"12,000"'),
    "bars": CLEAN.replace(",", "|"),
    "aligned": "".join("".join(f"{cell:>12}" for cell in line.split(",")) + "\n" for line in CLEAN.splitlines()),
    "spaces after commas": CLEAN.replace(",", " , "),
    "typographic minus": CLEAN.replace("-", "−"),
    "exponents": CLEAN.replace("0.001", "1E-3").replace("12000", "1.2D+04"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n", 2) + "  \n,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the names": HEAD + BODY.replace("\n", ",\n"),
    "R with tabs": as_r_writes("\t"),
    "R with spaces": as_r_writes(" "),
    "R with commas, unquoted": as_r_writes(",").replace('"', ""),
    "R with decimal commas": as_r_writes(";").replace(".", ","),
    "R with chosen rows": as_r_writes(" ", "7294"),
    "R with named rows and a title": "Trial of the second year\n" + as_r_writes(" ", ['"old oak"', "240Z", "c", "d"]),
    "title": "Trial 3, repeated\n\n" + CLEAN,
    "title over decimal commas": "Trial 3, repeated\n" + GERMAN,
    "export details": "Exported,2024-01-31\nSamples,4\nOperator,JL\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "comment as header": "# made by a solver\n# " + CLEAN.replace(",", " "),
    "comment as header, with commas": "# " + CLEAN,
    "comment as header, with tabs": "#\t" + CLEAN.replace(",", "\t"),
    "groups above the names": "Input,,Output\n" + CLEAN,
    "units": HEAD + "s,mg,kg/ha\n" + BODY,
    "dashes for units": HEAD + "-,-,-\n" + BODY,
    "footnote": CLEAN + "\nSource: our log\n",
    "total": CLEAN + "Total,15680.75,5.751\n",
    "total in another language": CLEAN + "Summe,15680.75,5.751\n",
    "mean and spread": CLEAN + "Mean,3920,1.4\nSD,5390,4.9\n",
    "row names": "," + HEAD + "".join(f"{row},{line}\n" for row, line in enumerate(BODY.splitlines())),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_saved_forms_give_the_same_values(read, content):
    assert numbers(read(content)) == VALUES


def test_directives_are_not_names(read):
    assert numbers(read('# made by gmx rms today\n@ legend on\n@ s0 legend "a"\n0.5 1 2\n1.5 3 4\n2.5 5 7\n'))[
        "col3"
    ] == [2, 4, 7]


def test_subtotals_are_skipped_but_a_class_called_average_is_not(read):
    groups = "site,a,b\nN,1,5\nN,2,7\nN Total,3,12\nN Average,1.5,6\nS,4,1\nS,6,2\nS Total,10,3\nGrand Total,13,15\n"
    assert numbers(table := read(groups)) == {"a": [1, 2, 4, 6], "b": [5, 7, 1, 2]}
    assert "4, 5, 8" in " ".join(table.notes)
    assert numbers(read("grade,a\nGood,3\nAverage,3\nPoor,1\nAverage,2\nGood,5\n")) == {"a": [3, 3, 1, 2, 5]}


def test_subtotals_in_another_language_are_warned_of(read):
    north = "N,1,5\nN,2,7\nN,4,2\nN,6,3\n"
    assert "row 6 is the sum" in read(f"site,a,b\n{north}N Ergebnis,13,17\nS,4,1\nS,6,2\n").notes[0]
    assert read(f"site,a,b\n{north}N,13,1\nS,4,1\nS,6,2\n").notes == []


@pytest.mark.parametrize(
    ("form", "note"),
    [("title", "row 1"), ("units", "row 2"), ("footnote", "row 7"), ("total", "row 6"), ("row names", "col1")],
)
def test_whatever_is_passed_over_is_named(read, form, note):
    table = read(SAME[form])
    numbers(table)
    assert note in " ".join(table.notes)


REFUSED = {
    "word": (CLEAN.replace("980", "ca. 980"), "Row 3, column 'dose': 'ca. 980'"),
    "word in the first row": (CLEAN.replace("1200.25", "high"), "Row 2, column 'dose': 'high'"),
    "word in the last row": (CLEAN.replace("12000", "high"), "Row 5, column 'dose': 'high'"),
    "word below a title": ("Trial\n\n" + CLEAN.replace("980", "#DIV/0!"), "Row 5, column 'dose'"),
    "empty cell": (CLEAN.replace("980", ""), "Row 3, column 'dose' has no value"),
    "infinity": (CLEAN.replace("980", "1e999"), "Row 3, column 'dose': '(1e999|inf)' is not a finite"),
    "power of ten": (CLEAN.replace("980", "10²"), "Row 3, column 'dose': '10²'"),
    "units in every cell": ("a,b\n1,2 kg\n2,3 kg\n3,5 kg\n", "Row 2, column 'b': '2 kg'"),
    "stray separator": (CLEAN.replace("980", "9,80"), "Row 3 has '-4.5' in a column with no name"),
    "one long row among counted ones": ("id,x\n1,2.5\n2,3,5\n3,4.5\n", "Row 3 has '5' in a column with no name"),
    "last name left empty": ("id,x,\n1,2.5,7\n2,3.5,8\n", "Row 2 has '7' in a column with no name"),
    "a name short, over measurements": ("a,b\n" + BODY, "no name(?!.*--drop)"),
    "a name short, over repeats": (as_r_writes("\t", "1122"), "no name(?!.*--drop)"),
    "stray separator far down": (HEAD + BODY * 2000 + "1,2,3,4,5,6\n", "line 8002"),
    "short row between spaces": ("a b c\n1 2 3\n4 6\n7 8 9\n1 1 2\n", "Row 3 has 2 values"),
    "thousands or decimals": ("a;b\n1;980\n2;1.234\n", "Row 3, column 'b': '1.234'.*--decimal"),
    "quoted thousands or decimals": ('a,b\n1,"1,234"\n2,"2,500"\n', "Row 2, column 'b': '1,234'.*--decimal"),
    "numbered columns": ("0,1,2\n" + BODY, "--header 1 or --header 0"),
    "mark or name": ("#,dose,notes\n1,2.5\n2,3.5\n", "could head a column or mark a comment"),
    "mark or name, between spaces": ("# dose age notes\n1 2.5 40\n2 3.5 51\n3 1.5 38\n", "add --header 1.*'notes'"),
    "mark or name, sorted": ("#  dose  age  notes\n4  1.5  40\n2  2.5  51\n3  3.5  38\n", "add --header 1.*'notes'"),
    "repeated name": ("a,b,a\n" + BODY, "2 columns are named 'a'"),
    "open quote": (CLEAN + '1,"2,3\n', "cannot be read as a table"),
    "names only": (HEAD, "no rows of numbers"),
    "empty": ("", "empty"),
    "not text": (bytes(range(256)) * 4, "not text"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_faults_are_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        numbers(read(content))


def test_options_settle_what_the_file_cannot(read):
    assert numbers(read("a;b\n1;980\n2;1.234\n", decimal=","))["b"] == [980, 1234]
    assert numbers(read("a;b\n1;980\n2;1.234\n", decimal="."))["b"] == [980, 1.234]
    assert numbers(read("0,1,2\n" + BODY, header=1))["1"] == VALUES["dose"]
    assert numbers(read("0,1,2\n" + BODY, header=0))["col2"] == [1, *VALUES["dose"]]
    assert numbers(read("x\n1,5\n2,5\n", separator=";")) == {"x": [1.5, 2.5]}
    assert read(("время,доза,выход\n" + BODY).encode("cp1251"), encoding="cp1251").names[1] == "доза"


def test_three_decimals_throughout_are_decimals(read):
    assert numbers(read("a;b\n1,234;2,500\n3,100;4,000\n")) == {"a": [1.234, 3.1], "b": [2.5, 4]}
    assert numbers(read("a\tb\n1.234\t2.500\n3.100\t4.000\n")) == {"a": [1.234, 3.1], "b": [2.5, 4]}


def test_wavelengths_as_names(read):
    spectra = "400,402,404,kind\n0.1,0.2,0.3,oat\n0.4,0.5,0.6,rye\n"
    assert read(spectra, "Kind").names == ["400", "402", "404", "kind"]
    assert read("400,402,fat\n" + BODY).names == ["400", "402", "fat"]


@pytest.mark.parametrize(("details", "wanted"), [("Samples,2\n\n", []), ("Samples,2\nRun,7\n", ["mass"])])
def test_details_that_look_like_data(read, details, wanted):
    assert numbers(read(details + "name,mass\noak,1.5\nash,2.5\n", *wanted)) == {"mass": [1.5, 2.5]}


def test_no_header(read):
    assert list(numbers(read(BODY.replace(",", "   "))).values()) == list(VALUES.values())


def test_one_column(read):
    assert numbers(read("x\n1.5\n2.5\n-3\n")) == {"x": [1.5, 2.5, -3]}


@pytest.mark.parametrize("top", ["mass, kg\n", "mass,kg\n", "Trial 3, repeated\n\nmass\n", ""])
def test_one_column_of_decimal_commas_is_not_two(read, top):
    content = top + "1,5\n2,25\n3,75\n14,5\n"
    with pytest.raises(ValueError, match="'1,5' could be one number or two.*--separator semicolon"):
        read(content)
    assert list(numbers(read(content, separator=";")).values()) == [[1.5, 2.25, 3.75, 14.5]]


def test_two_columns_of_whole_numbers_are_not_one(read):
    pairs = {"n": [1, 2], "k": [5, 25]}
    assert numbers(read("Trial 3, repeated\n\nn,k\n1,5\n2,25\n", "k")) == pairs
    assert numbers(read("n,k\n1,5\n2,25\n", separator=",")) == numbers(read("n, k\n1, 5\n2, 25\n")) == pairs
    assert numbers(read("year,count\n1990,5\n1991,25\n"))["count"] == [5, 25]


@pytest.mark.parametrize(
    "top", ["Second trial, repeated\nx,y\n", "Trial,repeated\nx,y\n", "Second trial\nx y\n", "Oak, ash, elm\nx,y,z\n"]
)
def test_a_title_that_could_be_the_header_is_asked_about(read, top):
    header = top.splitlines()[1]
    content = top + 3 * (header.replace("x", "1.5").replace("y", "2.5").replace("z", "0.5") + "\n")
    with pytest.raises(ValueError, match="--header 1 or --header 2"):
        read(content)
    assert read(content, "y").names[:2] == read(content, header=2).names[:2] == ["x", "y"]


def test_names_are_found_loosely_but_exactly_first(read):
    table = read("Air Température,x,X\n" + BODY)
    assert [table.find(name) for name in ("air_temperature", "x", "X")] == [0, 1, 2]
    with pytest.raises(ValueError, match="no column 'z'. The columns are 'Air Température', 'x', 'X'"):
        table.find("z")


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    values=st.integers(2, 4).flatmap(
        lambda n: st.lists(st.lists(st.floats(-1e300, 1e300), min_size=n, max_size=n), min_size=2, max_size=4)
    ),
    marks=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", " ."]),
    title=st.sampled_from(["", "Results\n", "Run 7 of the trial\n\n"]),
)
def test_every_digit_of_a_number_survives(tmp_path_factory, values, marks, title):
    frame, path = pd.DataFrame(values).add_prefix("c"), tmp_path_factory.getbasetemp() / "any.csv"
    codes = list(map(repr, frame.stack().tolist()))
    path.write_text(title + frame.to_csv(index=False, sep=marks[0], decimal=marks[1], float_format="%.17e"))
    assert_allclose(pd.DataFrame(numbers(read_table(path, not_missing=codes))), frame, rtol=1e-15, atol=1e-300)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.text('0123,,.;\t "#\n\n\n-ea', max_size=40))
def test_any_text_gives_numbers_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(text)
    try:
        outcome = np.isfinite(list(numbers(read_table(path)).values())).all()
    except ValueError as error:
        outcome = str(error).startswith(("The fi", "Row", "No column")) or "columns are named" in str(error)
    assert outcome


def test_workbook_with_a_title_notes_and_typed_text(tmp_path):
    rows = [["Trial 3"], [], *[["", *row] for row in ROWS]]
    rows[3][2] = "1.200,25"
    table = read_table(workbook(tmp_path / "book.XLSX", About=[["Started in", 2024]], Data=rows))
    assert numbers(table) == VALUES
    assert table.text.index.tolist() == [4, 5, 6, 7]
    assert "'About'" in table.notes[0]


def test_stored_numbers_are_never_ambiguous(tmp_path):
    path = workbook(tmp_path / "book.xlsx", Data=[["a", "b"], [1.234, "0,5"], [980, "1,5"]])
    assert numbers(read_table(path)) == {"a": [1.234, 980], "b": [0.5, 1.5]}


def test_an_error_cell_is_not_a_gap(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", 1, 2, 4])
        sheet.write_formula(2, 0, "=1/0", value="#DIV/0!")
    with pytest.raises(ValueError, match="Row 3, column 'x': '#DIV/0!'"):
        read_table(tmp_path / "book.xlsx").numbers([0], allow_missing=True)


def test_two_sheets_of_data_need_a_choice(tmp_path):
    path = workbook(tmp_path / "book.xlsx", Old=[["a"], [1], [2], [3]], New=ROWS)
    with pytest.raises(ValueError, match="'Old', 'New'.*--sheet"):
        read_table(path)
    assert numbers(read_table(path, sheet="new")) == VALUES


@pytest.mark.parametrize("index", [None, "Durée", ["Durée", "dose"], pd.Index([7, 3, 5, 1])], ids=str)
def test_parquet(tmp_path, index):
    frame = pd.DataFrame(VALUES).astype({"dose": "Float32"})
    (frame if index is None else frame.set_index(index if isinstance(index, str | list) else [index])).to_parquet(
        tmp_path / "table.parquet"
    )
    assert numbers(read_table(tmp_path / "table.parquet")) == VALUES


def test_parquet_types(tmp_path):
    columns = {"price": [Decimal("1.234"), Decimal(980)], "sold": [True, False], "code": [b"\xff", b"a"]}
    pd.DataFrame(columns).to_parquet(tmp_path / "table.parquet")
    assert numbers(read_table(tmp_path / "table.parquet")) == {"price": [1.234, 980], "sold": [1, 0]}


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet"])
def test_damaged_files(tmp_path, name):
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(ValueError, match="cannot be read as"):
        read_table(tmp_path / name)


DAYS = [dt.datetime(2024, 1, 3) + dt.timedelta(days) for days in (0, 1, 3, 13, 30)]


def times(table, *said, **more):
    return read_times(table, [0], Calendar(*said, **more))


def dated(form, days=DAYS):
    return "when;x\n" + "".join(f"{day:{form}};{place}\n" for place, day in enumerate(days))


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y%m%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d %b %Y",
        "%Y%m%d%H",
        "%Y%m%d%H%M%S",
        "%Y%m%dT%H%M%S",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%d UTC",
        "%d/%m/%Y %H:%M GMT",
        "%Y-%m-%d %H:%M UTC+01:00",
        "%m/%d/%y %I:%M:%S %p",
        "%B %d, %Y",
    ],
)
def test_dates(read, form):
    assert_array_equal(times(read(dated(form))), [0, 1, 3, 13, 30])


def test_stored_dates(tmp_path):
    pd.DataFrame({"when": DAYS, "x": range(5)}).to_parquet(tmp_path / "days.parquet")
    workbook(tmp_path / "days.xlsx", Data=[["when", "x"], *([day, 1.5] for day in DAYS)])
    for path in tmp_path.iterdir():
        assert_array_equal(times(read_table(path), time_unit="hours"), [0, 24, 72, 312, 720])


def test_ambiguous_dates_need_a_format(read):
    with pytest.raises(ValueError, match="Row 3, column 'when': '04/01/2024'.*--date-format '%d/%m/%Y'"):
        times(read(dated("%d/%m/%Y", DAYS[:3])))
    with pytest.raises(ValueError, match="'03/01/24'.*--date-format '%d/%m/%y'"):
        times(read(dated("%d/%m/%y")))
    assert_array_equal(times(read(dated("%d/%m/%y", DAYS[:3])), "%d/%m/%y"), [0, 1, 3])


def test_bad_date_is_named(read):
    with pytest.raises(ValueError, match="Row 5, column 'when': '2024-01-36'"):
        times(read(dated("%Y-%m-%d").replace("01-16", "01-36")))


def test_clock_times_and_offsets(read):
    assert_allclose(times(read("t,x\n09:00:00,1\n09:00:00.5,2\n09:00:02,3\n")), [0, 0.5, 2])
    assert_allclose(times(read("t,x\n2024-03-31T01:00+01:00,1\n2024-03-31T03:00+02:00,2\n")), [0, 1])


@pytest.mark.parametrize(("form", "given"), [("%H:%M:%S", None), ("%H:%M", "%H:%M"), ("%I:%M %p", "%I:%M %p")])
@pytest.mark.parametrize("direction", [1, -1])
def test_clock_times_run_on_past_midnight(read, form, given, direction):
    moments = pd.date_range("2024-01-01 20:00", periods=12, freq="5h")[::direction]
    measured = dynamics_input(read(dated(form, moments)), time="when", columns=["x"], calendar=Calendar(given))
    assert_array_equal(measured.t, [5 * np.arange(12)])
    assert_array_equal(measured.values[0]["x"], np.arange(12)[::direction])


def test_midnight_is_found_in_each_run_and_at_each_point(read):
    runs = "t,k,u\n06:00:00,1,1\n20:00:00,1,2\n21:00:00,1,3\n23:00:00,2,4\n00:00:00,2,5\n01:00:00,2,6\n"
    assert_array_equal(dynamics_input(read(runs), run="k").t, [[0, 14, 15], [17, 18, 19]])
    field = dynamics_input(read(runs.replace("06:", "23:").replace("20:", "00:").replace("21:", "01:")), space=["k"])
    assert_array_equal(field.t, [[0, 1, 2]])
    assert_array_equal(field.values[0]["u"], [[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize("counter", [range(12), range(12, 0, -1), [*range(6), *range(6)]], ids=str)
def test_a_row_counter_is_no_state(read, counter):
    table = read("n,k,t,x\n" + "".join(f"{n},{at // 6},{at / 2},{at % 5}\n" for at, n in enumerate(counter)))
    assert list(dynamics_input(table, run="k").values[0]) == ["x"]
    assert "'n', which only numbers the rows" in table.notes[-1]
    assert list(dynamics_input(table, run="k", columns=["n", "x"]).values[0]) == ["n", "x"]


def test_labels_stay_as_typed(read):
    typed = ["-", "None", "=1+1", "01", "1", "a<b>"]
    assert read("x,k\n" + "".join(f"1.5,{label}\n" for label in [*typed, ""])).labels(1).tolist() == [*typed, None]
    assert read("x,k\n1.5,1.10\n2.5,1.1\n", as_typed=["k"]).labels(1).tolist() == ["1.10", "1.1"]
    assert read("x,k\n1.5,1\n2.5,NA\n3.5,2\n").labels(1).tolist() == ["1", None, "2"]


def test_words_become_categories_and_names_are_left_out(read):
    table = read("plot,soil,water,crop\nA,clay,1,3\nB,sand,2,5\nC,clay,3,6\nD,clay,,9\n")
    X, y, _ = regression_input(table, "crop", skip_incomplete=True)
    assert X.to_dict("list") == {"water": [1, 2, 3], "soil": ["clay", "sand", "clay"]}
    assert y.tolist() == [3, 5, 6]
    assert all(words in " ".join(table.notes) for words in ("'plot'", "rows 5", "'soil'"))


@pytest.mark.parametrize("first", [45296, 20240301, 1709251200])
def test_numbered_dates_are_no_measurement(read, first):
    assert list(map_input(read(f"Date,x\n{first},1.5\n{first + 7},2.5\n"))[0]) == ["x"]


def test_a_row_counter_is_no_measurement(read):
    table = read("id,x,k\n" + "".join(f"{row},{row % 3},a\n" for row in range(1, 13)))
    assert list(map_input(table, "k")[0]) == ["x"]
    assert list(map_input(table, "k", columns=["id", "x"])[0]) == ["id", "x"]


def test_trajectories_keep_their_gaps_and_may_run_backwards(read):
    measured = dynamics_input(read("Time (s),x,push\n3,1,0\n2,,1\n1,5,0\n"), controls=["push"])
    assert_array_equal(measured.t, [[1, 2, 3]])
    assert_array_equal(measured.values[0]["x"], [5, np.nan, 1])
    assert_array_equal(measured.controls[0]["push"], [0, 1, 0])
    with pytest.raises(ValueError, match="Row 4, column 't'.*--run"):
        dynamics_input(read("t,x\n0,1\n1,2\n0,3\n"))


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        ("c (µg/L);T (°C);x ± s", "cp1252"),
        ("время;доза;выход", "cp1251"),
        ("Температура;Влажность;Урожай", "koi8-r"),
        ("Χρόνος;Θερμοκρασία;Απόδοση", "cp1253"),
        ("時刻;データ;結果", "cp932"),
        ("时间;温度;产量", "gbk"),
        ("시간;온도;수확량", "cp949"),
        ("Durée;dose;yield", "utf-16-le"),
        ("Durée;dose;yield", "utf-32"),
    ],
)
def test_code_pages_are_told_apart(read, names, encoding):
    table = read((names + "\n" + BODY.replace(",", ";")).encode(encoding))
    assert numbers(table) == dict(zip(names.split(";"), VALUES.values(), strict=True))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.tsv.bz2", "a.txt.xz", "a.CSV.GZ"])
def test_compressed_text(tmp_path, name):
    pd.DataFrame(VALUES).to_csv(tmp_path / name, index=False)
    assert numbers(read_table(tmp_path / name)) == VALUES


def test_numpy_arrays(tmp_path):
    frame, path = pd.DataFrame(VALUES), tmp_path / "a.npy"
    np.save(path, frame.to_numpy(">f8"))
    assert numbers(read_table(path))["col2"] == VALUES["dose"]
    np.save(path, frame.to_records(index=False))
    assert numbers(read_table(path)) == VALUES
    np.save(path, frame.to_numpy(object))
    with pytest.raises(ValueError, match="allow_pickle"):
        read_table(path)


@pytest.mark.parametrize("content", [CLEAN, GERMAN], ids=["points", "commas"])
def test_far_down_a_long_file_the_same_rules_hold(read, content):
    head, body = content.split("\n", 1)
    long = f"{head}\n{body * 1500}"
    odd = body.replace("12000", '"12,000"' if content is CLEAN else "12.000").replace("-", "−")
    assert numbers(read(long + odd + "\nSource: our log\n")) == {name: 1501 * row for name, row in VALUES.items()}
    with pytest.raises(ValueError, match="Row 6003, column 'dose': 'high'"):
        numbers(read(long + body.replace("980", "high")))


@pytest.mark.parametrize("code", ["-999", "-9999", "-99.9", "-999.25", "9999", "-32768", "9.96921e+36", "-1e+30"])
def test_a_code_for_a_gap_is_asked_about(read, code):
    content = "x,y\n" + "".join(f"{code if row == 3 else row % 5 + 0.5},{row}\n" for row in range(12))
    with pytest.raises(ValueError, match=f"'x' has {re.escape(code)}.*rows 5.*--missing"):
        numbers(read(content))
    assert len(regression_input(read(content, missing=[code]), "y")[0]) == 11
    assert numbers(read(content, not_missing=[code]))["x"][3] == pytest.approx(float(code))


def test_a_time_is_never_a_code(read):
    measured = dynamics_input(read("t,x\n998,1.5\n999,999\n1000,2.5\n1001,ND\n", missing=["999", "ND"]))
    assert_array_equal(measured.t, [[998, 999, 1000, 1001]])
    assert_array_equal(measured.values[0]["x"], [1.5, np.nan, 2.5, np.nan])


def test_genotypes_and_continents_keep_their_classes(read):
    def labels(*typed, **options):
        return read("x,k\n" + "".join(f"1.5,{label}\n" for label in typed), **options).labels(1).tolist()

    assert labels("AA", "Aa", "aa", "AaBb", "aabb") == ["AA", "Aa", "aa", "AaBb", "aabb"]
    assert labels("Clay", "CLAY", "Clay", "NA") == ["Clay", "Clay", "Clay", None]
    with pytest.raises(ValueError, match="--not-missing NA or --missing NA"):
        labels("EU", "NA", "AS")
    assert labels("EU", "NA", not_missing=["NA"]) == ["EU", "NA"]


@pytest.mark.parametrize(("form", "stored"), [("%Y.%m", str), ("%Y.%m", float), ("%Y%m", str)])
def test_years_with_months_are_asked_about(read, form, stored):
    months = pd.date_range("2000-01-01", periods=24, freq="MS")
    table = read("t,x\n" + "".join(f"{stored(month.strftime(form))},1.5\n" for month in months))
    with pytest.raises(ValueError, match=f"--date-format {form}.*--date-format number"):
        times(table)
    assert_array_equal(times(table, form), (months - months[0]).days)
    assert_array_equal(times(table, "number"), table.values[:, 0])


@pytest.mark.parametrize("step", ["10min", "1h"])
@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(("day", "zone"), [("2024-03-30", "Europe/Paris"), ("2024-11-02", "America/Chicago")])
def test_daylight_saving_needs_the_zone(read, day, zone, direction, step):
    moments = pd.date_range(f"{day} 22:00", periods=48, freq=step, tz=zone)
    table = read(dated("%Y-%m-%d %H:%M", moments[::direction]))
    with pytest.raises(ValueError, match="daylight saving.*--timezone"):
        times(table)
    assert_allclose(times(table, None, "seconds", zone)[::direction], (moments - moments[0]).total_seconds())


@pytest.mark.parametrize("form", ["%Y-%m-%d;%H:%M", "%d.%m.%Y;%H:%M:%S", "%m/%d/%Y;%I:%M %p", "%Y%m%d;%H:%M:%S"])
@pytest.mark.parametrize("time", [None, "Date", "Time"])
def test_a_date_beside_a_clock_time(read, form, time):
    moments = pd.date_range("2024-01-20", periods=12, freq="14h")
    measured = dynamics_input(read(dated(form, moments).replace("when", "Date;Time")), time=time, columns=["x"])
    assert_array_equal(measured.t, [14 * np.arange(12)])


@pytest.mark.parametrize(
    ("form", "options"),
    [("%Y-%m-%d", {"drop": ["date"]}), ("%d/%m/%Y", {"columns": ["x"]}), ("%Y%m%d", {}), ("%Y.%m", {})],
)
def test_a_step_keeps_the_order_of_the_dates(read, form, options):
    months = pd.date_range("2000-01-01", periods=9, freq="MS")[::-1]
    measured = dynamics_input(read(dated(form, months).replace("when", "date")), step=1, **options)
    assert measured.values[0].to_dict("list") == {"x": [*range(9)][::-1]}


@pytest.mark.parametrize("name", ["T", "T (°C)", "T(°C)", "T/K"])
def test_with_a_step_a_temperature_is_a_state_and_a_clock_is_not(read, name):
    rows = "".join(f"{at / 4},{50 * 0.9**at},{at % 3 + 0.5}\n" for at in range(12))
    assert list(dynamics_input(read(f"Zeit,{name},time (ms)\n{rows}"), step=0.25).values[0]) == [name, "time (ms)"]


@pytest.mark.parametrize(
    ("row", "separator"),
    [
        ("0,5 1,5", " "),
        ("2024-01-31 10:00 1.5", " "),
        ("1 2\t3", " "),
        ("31 Jan 2024 10:00,1.5", ","),
        ("Bacteria;Bacilli;sp. 2,0.5,7", ","),
        ("gi|1234|ref,0.5,7", ","),
        ("plot 12 b,5", ","),
        ('"Smith; 2",0.5', ","),
        ("oak;ash;1,5", ";"),
        ("1 200,5;3 400,5", ";"),
        ("Paris, 1, 2\t1,5\t3", "\t"),
        ("1,5\t2,5", "\t"),
    ],
)
def test_the_separator_is_the_mark_between_the_numbers(row, separator):
    assert Text(f"{row}\n".encode() * 9).separator == separator


def test_each_answer_about_a_mark_between_spaces_gives_its_own_reading(read):
    body = "1 2.5 40\n2 3.5 51\n3 1.5 38\n"
    measured = {"dose": [2.5, 3.5, 1.5], "age": [40, 51, 38]}
    assert numbers(read("# visit dose age\n" + body, header=1)) == {"visit": [1, 2, 3]} | measured
    assert numbers(read("# dose age\n" + body)) == measured
