"""Files in the layouts of common exports, as they are and as a spreadsheet saves them again."""

import datetime as dt
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from numpy.testing import assert_allclose

from sparse_ard.cli.data import measured, regression_data
from sparse_ard.cli.options import parse
from sparse_ard.cli.sources import open_source

SAVED = Path(__file__).parent / "saved"
T = np.arange(200) / 10
SPIRAL = np.exp(-0.1 * T)[:, None] * np.column_stack([np.cos(2 * T), -np.sin(2 * T)])


def as_stored(cell):
    """What a spreadsheet makes of typed text."""
    for convert in (lambda cell: float(cell.replace(",", ".")), dt.datetime.fromisoformat, dt.time.fromisoformat):
        with suppress(ValueError):
            return cell if cell == "NAN" else convert(cell)
    return cell


@pytest.fixture(params=["text", "xlsx"])
def options(request, tmp_path):
    def options(line):
        command, name, *rest = line.split()
        path = SAVED / name
        if request.param == "xlsx":
            source, path = open_source(path, None, None, None, []), tmp_path / "saved.xlsx"
            if source.separator == " ":
                source.top[4][:] = ["% Time (s)", "u (m)", "v (m/s)"]
            with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
                sheet = book.add_worksheet()
                for place, row in enumerate(source.top):
                    sheet.write_row(place, 0, map(as_stored, row))
        return parse([command, str(path), *rest])

    return options


@pytest.mark.parametrize(
    ("line", "names", "step"),
    [
        ("logger.csv --time-unit hours", ["Temp, °C (LGR S/N: 2001)", "RH, % (LGR S/N: 2001)"], 0.1),
        ("saved_twice.csv --time Time", ["x", "y"], 0.1),
        ("compact_dates.csv --time-unit hours", ["x", "y"], 1),
        ("numeric_time.csv", ["x", "y"], 360),
        ("newest_first.csv --step 0.1", ["x", "y"], 0.1),
        ("step_and_time.csv --step 0.1", ["x", "y"], 0.1),
        ("percent_comments.txt", ["u (m)", "v (m/s)"], 0.1),
        ("four_header_rows.dat --time-unit hours", ["A_Avg", "B_Avg"], 0.1),
        ("date_and_time.csv --time-unit hours", ["x", "y"], 0.1),
        ("clocks_go_back.csv --time-unit hours --timezone Europe/Berlin", ["x", "y"], 0.1),
        ("clocks_go_back.csv --step 0.1", ["x", "y"], 0.1),
        ("numbered_channels.csv --time x-axis", ["ch1", "ch2"], 0.1),
    ],
)
def test_the_spiral_is_read(options, line, names, step):
    found = measured(options(f"discover {line}"), [])
    assert list(found.values[0]) == names
    assert_allclose(found.values[0].fillna(pd.DataFrame(SPIRAL, columns=names), limit=1), SPIRAL, atol=0.02)
    assert_allclose(found.t if np.isscalar(found.t) else np.diff(found.t[0]), step, rtol=1e-6)


@pytest.mark.parametrize(
    ("line", "columns", "first_coef"),
    [
        ("numbered.csv --target response", ["dose", "age"], [3, 0]),
        ("cyrillic.csv --target Урожайность", ["Температура", "Влажность"], [3, 0]),
        ("sentinels.csv --target y --missing -999", ["a", "b", "c", "d"], [3, -2]),
        ("letter_case.csv --target y", ["a", "soil=sand"], [1, 3]),
        ("r_missing.csv --target y --skip-incomplete", ["a", "b", "soil=clay"], [3, -2]),
        ("ordinals.csv --target y", ["a", "b", "dose=2nd", "dose=3rd"], [3, -2]),
    ],
)
def test_the_terms_are_read(options, line, columns, first_coef):
    X, y, _ = regression_data(options(f"fit {line}"), [])
    X = pd.get_dummies(X, prefix_sep="=", drop_first=True, dtype=float)
    assert list(X) == columns
    assert_allclose(np.linalg.lstsq(X.assign(constant=1), y)[0][:2], first_coef, atol=0.15)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("discover numeric_time.csv --time-unit hours", "plain numbers with no unit"),
        ("discover clocks_go_back.csv", "Row 52.*daylight saving.*--timezone"),
        ("fit sentinels.csv --target y", "'a' has -999.*rows 32, 92, 93.*--missing -999"),
        ("fit r_missing.csv --target y", "Row 2, column 'soil' has no value"),
    ],
)
def test_the_user_is_asked(options, line, message):
    with pytest.raises(ValueError, match=message):
        (measured if line.startswith("discover") else regression_data)(options(line), [])
