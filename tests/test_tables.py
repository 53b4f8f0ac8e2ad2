import csv
import datetime
import pickle
import re
import zipfile
from datetime import timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import learned_kernel as lk
from learned_kernel.own_data.files import cells, dates, delimited, reader

CLEAN = """id,city,joined,income,age
a1,Zürich,2021-03-14,1234.5,31
a2,Genève,2020-11-02,45210.75,45
a3,O'Neill,2019-01-25,980.125,
a4,Köln,2022-07-09,15000,52
"""
EXPECTED = pd.DataFrame(
    {
        "id": pd.Series(["a1", "a2", "a3", "a4"], dtype=object).astype("category"),
        "city": pd.Series(["Zürich", "Genève", "O'Neill", "Köln"], dtype=object).astype("category"),
        "joined": pd.to_datetime(["2021-03-14", "2020-11-02", "2019-01-25", "2022-07-09"]).as_unit(
            "us"
        ),
        "income": [1234.5, 45210.75, 980.125, 15000],
        "age": [31, 45, np.nan, 52],
    }
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def dated(spelling):
    text = CLEAN
    for date in EXPECTED["joined"]:
        text = text.replace(f"{date:%Y-%m-%d}", date.strftime(spelling))
    return text


SAVINGS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("45210", "45.210").replace("15000", "15.000"),
    "thousands spaces": GERMAN.replace("45210", "45\xa0210"),
    "thousands commas": CLEAN.replace("45210.75", '"45,210.75"'),
    "currency": CLEAN.replace("1234.5", '"$1,234.50"').replace("15000", "$15000"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": "\n" + CLEAN.replace("a3", ",,,,\n\n  \na3") + ",,,,\n",
    "dashes under the header": CLEAN.replace("a1", "---,,----,-,-\na1"),
    "title": "Customers, all regions\nExported:,today\n\n" + CLEAN,
    "padded title": "Kunden;;;;\n;;;;\n" + GERMAN,
    "sep line": "sep=;\n" + GERMAN,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "totals and a footer": CLEAN + "Total,,,62425.375,128\n\nSource: our own books\n",
    "missing spelled out": CLEAN.replace("125,", "125,#DIV/0!"),
    **{
        spelling: dated(spelling)
        for spelling in (
            "%d/%m/%Y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%d %b %Y",
            "%Y/%m/%d",
            "%Y%m%d",
            '"%A, %B %d, %Y"',
            "%dth %b %Y",
        )
    },
}


@pytest.fixture
def read(tmp_path):
    def read(content, saved_as="utf-8", name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode(saved_as))
        return lk.read_table(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_ordinary_savings_give_the_clean_table(read, saving, encoding):
    assert_frame_equal(read(SAVINGS[saving], encoding), EXPECTED, check_exact=True)


def test_workbooks(tmp_path):
    path = tmp_path / "book.XLSX"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"Notes": ["see the next sheet"]}).to_excel(
            book, sheet_name="read me", index=False
        )
        EXPECTED.to_excel(book, sheet_name="data", index=False, startrow=3, startcol=1)
        book.sheets["data"]["A1"] = "Customers"
    assert_frame_equal(lk.read_table(path), EXPECTED)

    with pd.ExcelWriter(path, engine="openpyxl") as book:
        for year in ("2023", "2024"):
            EXPECTED.to_excel(book, sheet_name=year, index=False)
    with pytest.raises(ValueError, match="sheet="):
        lk.read_table(path)
    assert_frame_equal(lk.read_table(path, sheet="2024"), EXPECTED)


def test_formulas_that_were_never_calculated_are_not_read_as_blank(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2], [3, "=A3*2"], [4, 8]):
        book.active.append(row)
    book.create_sheet("plain").append(["a"])
    book["plain"].append([1])
    book.save(path := tmp_path / "written.xlsx")
    with pytest.raises(ValueError, match="Cell B3 has a formula that was never calculated"):
        lk.read_table(path, sheet="Sheet")
    assert lk.read_table(path, sheet="plain")["a"].tolist() == [1]

    # As a spreadsheet program saves it: with a number, or with an empty text.
    for stored, read in [('"B3"><f>A3*2</f><v>6</v>', 16), ('"B3" t="str"><f>A3</f><v></v>', 10)]:
        with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new:
            for part in old.namelist():
                new.writestr(part, re.sub('"B3">.*?(?=</c>)', stored, old.read(part).decode()))
        assert lk.read_table(tmp_path / "saved.xlsx", sheet="Sheet")["b"].sum() == read


def test_parquet(tmp_path):
    typed = EXPECTED.assign(
        joined=[datetime.date(d.year, d.month, d.day) for d in EXPECTED["joined"]],
        income=[Decimal(f"{value:.3f}") for value in EXPECTED["income"]],
    )
    for frame in (EXPECTED, typed.set_index("id")):
        frame.to_parquet(tmp_path / "table.parquet")
        assert_frame_equal(
            lk.read_table(tmp_path / "table.parquet"), EXPECTED, check_column_type=False
        )


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=8),
    st.sampled_from([",.", ";,", "\t."]),
)
def test_numbers_come_back_to_the_last_bit(tmp_path_factory, values, marks):
    path = tmp_path_factory.mktemp("numbers") / "table.csv"
    pd.DataFrame({"x": values, "half": 0.5, "name": "a b"}).to_csv(
        path, sep=marks[0], decimal=marks[1], index=False
    )
    np.testing.assert_array_equal(lk.read_table(path)["x"], values)


@pytest.mark.parametrize(
    ("text", "cause", "option", "first"),
    [
        ("x;y\n1.234;a\n5.678;b\n", "decimal or thousands", {"decimal": ","}, 1234),
        ('x,y\n"1,234",a\n"5,678",b\n', "decimal or thousands", {"decimal": ","}, 1.234),
        (
            "x,y\n01/02/2024,a\n03/04/2024,b\n",
            "day first",
            {"dayfirst": True},
            pd.Timestamp("2024-02-01"),
        ),
        ("x\ty\n1.250\ta\n980\tb\n12.500\tc\n", "decimal or thousands", {"decimal": ","}, 1250),
        (
            "x,y\n24-01-15,a\n23-11-02,b\n",
            "start with the year",
            {"dayfirst": True},
            pd.Timestamp("2015-01-24"),
        ),
        (
            "x,age,income,kids\n1,30,50000,2\n2,61000,1\n",
            "Row 3 has fewer.*pad=True",
            {"pad": True},
            1,
        ),
        ("x,y\n1,a\n2,b\n3+,c\n", r"'3\+' in row 4", {"text": ["X"]}, "1"),
        ("x,y\n5 kg,a\n2 lb,b\n", "mixes the units", {"text": "x"}, "5 kg"),
        ("x;y\n1,5;a\n2.5;b\n", "decimal points elsewhere", {"text": ["x"]}, "1,5"),
    ],
)
def test_what_is_ambiguous_is_asked_and_an_option_settles_it(read, text, cause, option, first):
    with pytest.raises(ValueError, match=cause):
        read(text)
    assert read(text, **option)["x"][0] == first


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("\n \n,,\n", "empty"),
        ("a,b\n", "no rows"),
        ("1.5,2\n3,4\n5,6\n", "where the column names should be"),
        ("a,b\n1,x\n2,y,z\n3,x\n4,x\n", "Row 3 has 'z'"),
        ("a,b\n" + "1,x\n" * 200 + "2,y,z\n", "Row 202 has 'z'"),
        ('a,b,c\n1,x,2\n3,"y,4\n5,x,6\n7,"z,8\n9,x,0\n', "quote in row 3 joins"),
        ('a,b,c\n1,x,2\n3,y,"4\n5,x,6\n', "quote in row 3 is never closed"),
        ('a,b,c\n1,x,2\n3,",4\n5,",6\n9,x,0\n', "quote in row 3 joins"),
        ('a,b,c\n1,"two\nlines",2\n3,"y,4\n5,z",6\n9,x,0\n', "quote in row 3 joins"),
        ('room,b,c\n1A,x,u\n3,"y,v\n5B,z",u\n9,x,v\n', "quote in row 3 joins"),
        ("3,?,13495\n1,164,16500\n2,158,17450\n", "where the column names should be"),
        ("mpg cyl hp\n21 6 110\n22.8 4 93\n", "set apart by spaces"),
        ("x,y\n1.2 M,a\n950000,b\n", "mixes the units"),
        ("x,y\n5%,a\n0.07,b\n", "mixes the units"),
        ("born,y\n15/03/55,a\n20/04/61,b\n", "century"),
        ("a,b\n2024-01-01,1\n2024-01-02,2\n2024-02-31,3\n", "'2024-02-31' in row 4"),
    ],
)
def test_broken_files_are_named(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


def test_other_formats_and_sizes_are_refused(read, monkeypatch):
    for name, cause in [
        ("t.xls", "Save it as"),
        ("t.xlsx", "not a readable"),
        ("t.parquet", "not a readable"),
    ]:
        with pytest.raises(ValueError, match=cause):
            read(CLEAN, name=name)
    for module, limit in ((delimited, "MAX_CELLS"), (reader, "MAX_BYTES")):
        monkeypatch.setattr(module, limit, 10)
        with pytest.raises(ValueError, match="the limit is 10"):
            read(CLEAN)


@pytest.mark.parametrize(
    "cells", [["10kg", "12.5kg"], ["USD 12", "USD 7.5"], [*"12345", *["unknown"] * 9]]
)
def test_numbers_never_become_text_silently(read, cells):
    table = read("x,y\n" + "".join(f"{cell},{row}\n" for row, cell in enumerate(cells)))
    assert table["x"].tolist() == cells
    assert "'x' is read as text, though it holds numbers" in table.attrs["notes"][0]
    assert not read(CLEAN).attrs["notes"]


def test_codes_and_words_survive(read):
    table = read("zip,country,plan,ok,2023\n02139,NA,None,TRUE,1\n10001,DE,Gold,false,2\n")
    assert table.to_numpy().tolist() == [
        ["02139", "NA", "None", True, 1],
        ["10001", "DE", "Gold", False, 2],
    ]
    assert "read as codes" in table.attrs["notes"][0]
    assert read("город,x\nМосква,1\n", "cp1251", encoding="cp1251")["город"][0] == "Москва"
    assert read("x\n1.5\n2.5\n")["x"].tolist() == [1.5, 2.5]


def test_text_may_have_line_breaks(read):
    table = read('address,x,y\n"1 High St,\nLeeds",1,2\nYork,3,4\n')
    assert table["address"].tolist() == ["1 High St,\nLeeds", "York"]


def test_months_are_dates_and_lookalikes_are_not(read):
    table = read(
        "a,b,price,season\n2024-01,Jan-2024,20240101,2010-11\n2023-12,Dec-2023,20249900,2012-13\n"
    )
    months = [pd.Timestamp("2024-01-01"), pd.Timestamp("2023-12-01")]
    assert table["a"].tolist() == table["b"].tolist() == months
    assert table["price"].tolist() == [20240101, 20249900]
    assert table["season"].tolist() == ["2010-11", "2012-13"]


SALES = "region,shop,sales,staff\nNorth,a,10,1\nNorth,b,25,2\nSouth,c,7,4\nSouth,d,8,2\n"


@pytest.mark.parametrize(
    "text",
    [
        SALES + ",,50,\n",
        SALES + ",,50,9\n",
        SALES + "Total sales,,50,\n",
        SALES + "Total sales,all,50,9\n",
        SALES + "Total,,50,9\nAverage,,12.5,2.25\n",
        SALES.replace("South,c", "North Total,,35,3\nSouth,c")
        + "South Total,,15,6\nGrand Total,,50,9\n",
        SALES.replace("South,c", "North Total,-,35,3\nSouth,c") + "South Total,-,15,6\n",
    ],
)
def test_rows_of_sums_are_skipped_with_a_note(read, text):
    table = read(text)
    assert_frame_equal(table, read(SALES))
    assert "Skipped totals" in table.attrs["notes"][0]


def test_rows_that_only_look_like_sums_are_kept(read):
    assert len(read(SALES.replace("South,c", "Total Fitness,c") + "Mean Fiddler,e,3,1\n")) == 5
    assert len(read(SALES + "West,e,50,3\n")) == 5
    assert len(read("a,b\n1,5\n2,6\n4,7\n7,18\n")) == 3


@pytest.mark.parametrize("options", [{}, {"encoding": "utf-8-sig"}, {"encoding": "utf8"}])
@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig"])
def test_symbols_in_utf_8_come_as_written(read, saved_as, options):
    table = read("ok,n\n" + "✓,1\n✗,2\n" * 500, saved_as, **options)
    assert list(table) == ["ok", "n"] and set(table["ok"]) == {"✓", "✗"}
    with pytest.raises(ValueError, match="is not utf-8"):
        read(CLEAN, "cp1252", encoding="utf-8")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.2.10", "1.10.12", "2.1.11"], ["1.2.10", "1.10.12", "2.1.11"]),
        (["2024-01-05 08:00 UTC+02:00", "9999-12-31"], [pd.Timestamp("2024-01-05 06:00"), None]),
        (["1.3", "1.1", "***", "?"], [1.3, 1.1, None, None]),
        (["yes", "no", "?", "NA"], ["yes", "no", None, None]),
        (["B/7 1021", "55310", "48802"], ["B/7 1021", "55310", "48802"]),
        (["NA", "DE", "USA", "other"], ["NA", "DE", "USA", "other"]),
        (["5%", "0", "7.5%"], [5, 0, 7.5]),
    ],
)
def test_values_that_could_be_misread(read, cells, expected):
    column = read("x,y\n" + "".join(f"{cell},k\n" for cell in cells))["x"]
    assert [None if pd.isna(value) else value for value in column] == expected


def test_rs_row_names_and_a_data_file(read):
    table = read('"mpg","cyl"\n"A",21,6\n"B",22.8,4\n', name="cars.data")
    assert list(table) == ["(unnamed)", "mpg", "cyl"] and table.iloc[1].tolist() == ["B", 22.8, 4]


def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_read(tmp_path, monkeypatch):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="openpyxl") as book:
        EXPECTED.to_excel(book, sheet_name="data", index=False)
        book.sheets["data"]["Z1048576"] = "x"
    monkeypatch.delattr(pd, "read_excel")
    with pytest.raises(ValueError, match="Z1048576"):
        lk.read_table(tmp_path / "book.xlsx")


def test_a_second_file_takes_the_first_ones_types(read):
    first = read(
        "zip;price;day;code\n02139;1.234,5;14/03/2021;20249900\nK1A;980;01/02/2021;5\nN1;1;02/02/2021;6\n"
    )
    second = read("ZIP;price;day;code\n10001;1.250;01/02/2024;20240131\n", like=first)
    assert second.iloc[0].tolist() == ["10001", 1250, pd.Timestamp("2024-02-01"), 20240131]
    with pytest.raises(ValueError, match=r"new\.csv: Column 'price' has 'cheap' in row 2"):
        read("zip,price\n1,cheap\n", name="new.csv", like=first)


def test_a_missing_file_is_named_in_full(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match=str(tmp_path / "loans.csv")):
        lk.read_table("loans.csv")


@pytest.mark.parametrize(
    "text",
    [
        "id,rating,income\nL1,Good,5\nL2,Poor,3\nL3,Average,4\n",
        "id,rating,income\n1,Good,5\n2,Poor,3\n3,Average,4\n",
        "id,loss,income\n1,Part,5\n2,Part,3\n3,Total,4\n",
        "rating,income\nGood,5\nPoor,3\nAverage,4\n",
        "id,rating,income,paid\nL1,Good,5,y\nL2,Average,3,\nL3,Poor,4,n\nL4,Average,4,\n",
        "rating,income\nAverage,4\nGood,5\nPoor,3\nAverage,4\n",
        SALES + "Total,,7,3\n",
    ],
)
def test_no_row_is_dropped_for_a_word(read, text):
    assert len(read(text)) == text.count("\n") - 1


def test_a_new_case_is_never_dropped(read):
    new = read(SALES + "Total,,50,9\n", like=read(SALES))
    assert len(new) == 5 and "may be totals" in new.attrs["notes"][0]


def test_a_total_under_numbered_rows_with_decimal_commas(read):
    table = read("id;x\n1;1.000,5\n2;2,25\nSumme;1.002,75\n")
    assert table.to_numpy().tolist() == [[1, 1000.5], [2, 2.25]]


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("id,Smokes,Drinks\n,Response,Response\n1,Yes,No\n", "Smokes Response|Drinks Response", 1),
        (
            "id,Smokes,Seen,,\n,Response,A,B,C\n1,Yes,A,,C\n",
            "Smokes Response|Seen A|Seen B|Seen C",
            1,
        ),
        ("id,weight,height\n,kg,cm\n1,70,180\n2,60,170\n", "weight kg|height cm", 2),
        ("id,Smokes,Drinks\n,Yes,No\n2,Yes,No\n3,No,No\n", "Smokes|Drinks", 3),
        ("id,name,town\n,Bob,Leeds\n2,Ann,York\n3,Cy,Hull\n", "name|town", 3),
        ("id,Region,rate,Region\n1,a,2,b\n", "Region|rate|Region (2)", 1),
    ],
)
def test_headers_of_two_rows_or_with_a_name_twice(read, text, names, rows):
    table = read(text)
    assert list(table) == ["id", *names.split("|")] and len(table) == rows
    assert bool(table.attrs["notes"]) == (" " in names)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["non-stop", "1 stop", "2 stops"], ["non-stop", "1 stop", "2 stops"]),
        (["6 months", "1 year"] * 2, ["6 months", "1 year"] * 2),
        (["1 year", "2 years"], [1, 2]),
        (["22:15", "05:30"], [22.25, 5.5]),
        (["12:30 AM", "1:15 pm"], [0.5, 13.25]),
        (["2h 45m", "19h", "30m"], [2.75, 19, 0.5]),
        (["59:30", "1:02:10"], ["59:30", "1:02:10"]),
    ],
)
def test_phrases_and_times_are_read_with_a_note(read, cells, expected):
    table = read("x,y\n" + "".join(f"{cell},k\n" for cell in cells))
    assert table["x"].tolist() == expected and "'x' is read as" in table.attrs["notes"][0]


def test_a_second_files_durations_are_in_the_first_ones_unit(read):
    assert read("x,y\n45 min,k\n", like=read("x,y\n2h 30m,k\n"))["x"][0] == 0.75


@pytest.mark.parametrize(
    "cell", ["Apr-24", "04/2024", "4/2024", "202404", "01Apr2024", "2024Q2", "Q2 2024", "2024M04"]
)
def test_short_dates(read, cell):
    assert read(f"x,y\n{cell},k\n")["x"][0] == pd.Timestamp("2024-04-01")


def test_days_of_a_month_are_not_years(read):
    assert read("x,y\n" + "".join(f"Mar-{day},k\n" for day in range(10, 32)))["x"][0] == "Mar-10"


def test_parquet_keeps_its_declared_text(tmp_path):
    pd.DataFrame({"v": ["1.10", "1.1", None], "x": [1, 2, 7]}).to_parquet(tmp_path / "t.parquet")
    assert lk.read_table(tmp_path / "t.parquet")["v"].astype(object).fillna("gap").tolist() == [
        "1.10",
        "1.1",
        "gap",
    ]


def test_a_workbook_named_csv(tmp_path):
    EXPECTED.to_excel(tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="this is a workbook"):
        lk.read_table((tmp_path / "book.xlsx").rename(tmp_path / "book.csv"))


def test_new_cases_on_another_sheet(tmp_path):
    for name in ("book.xlsx", "copy.xlsx"):
        with pd.ExcelWriter(tmp_path / name, engine="openpyxl") as book:
            pd.concat([EXPECTED] * 20).to_excel(book, sheet_name="history", index=False)
            pd.DataFrame({"a": range(5), "b": 1}).to_excel(book, sheet_name="rates", index=False)
            EXPECTED[:1].drop(columns="age").to_excel(book, sheet_name="new", index=False)
    history = lk.read_table(tmp_path / "book.xlsx")
    assert len(history) == 80 and len(lk.read_table(tmp_path / "book.xlsx", like=history)) == 1
    with pytest.raises(ValueError, match=r"\['history', 'new'\].*new_sheet="):
        lk.read_table(tmp_path / "copy.xlsx", like=history)


@pytest.mark.parametrize(
    "pattern", [*cells.NUMBER.values(), cells.MISSING, dates.DATE, dates.CLOCK]
)
def test_short_and_long_columns_are_matched_alike(pattern):
    values = ["", "1.", "+1e3", "1’234,5", "٣", "N/A", "3 Mar 2021", "9:30 PM", "1\n", "-INF", "é"]
    short, long = (pd.Series(values * copies, dtype=cells.TEXT) for copies in (1, cells.FEW_CELLS))
    found = cells.matches(short, pattern)
    assert found.any() and list(found) == list(cells.matches(long, pattern)[: len(values)])


def test_digits_of_another_script_are_numbers(read):
    assert read("town,price\nx,٣٤\ny,१२.५\n")["price"].tolist() == [34, 12.5]


@pytest.mark.parametrize(
    "note", ["Good work.\nClear, concise, correct.", "1 High St\nFlat 2, Leeds, UK"]
)
def test_a_cell_of_several_lines_may_have_as_many_commas_as_a_row(read, note):
    table = pd.DataFrame({"id": [1, 2, 4], "mark": [5, 6, 9], "note": [note, "x", "y"]})
    assert read(table.to_csv(index=False))["note"].tolist() == [note, "x", "y"]


@pytest.mark.parametrize("codes", [["2005-06", "2006-07"], ["1E1", "2E2"]])
def test_school_years_and_class_codes_stay_as_written(read, codes):
    column = read("a,b\nx,{}\ny,{}\n".format(*codes))["b"]
    assert column.tolist() == codes and column.dtype == "category"


def test_points_that_another_column_makes_thousands_get_a_note(read):
    table = read("price;count\n12,50;51.507\n$-;1.200\n")
    assert table["count"].tolist() == [51507, 1200] and table["price"].isna().tolist() == [
        False,
        True,
    ]
    assert any("'count'" in note and "thousands" in note for note in table.attrs["notes"])


@pytest.mark.parametrize("title", ["Sales, March\n", "Made on Monday, March 3, 2024\n\n"])
@pytest.mark.parametrize("columns", [["note", "kind"], ["kind", "size"], ["note", "kind", "size"]])
def test_commas_in_a_title_set_no_cells_apart(tmp_path, title, columns):
    table = pd.DataFrame({"note": list("abcdefgh"), "kind": ["x", "y"] * 4, "size": range(8)})
    header, rows = table[columns].to_csv(index=False).split("\n", 1)
    for text in (f"{title}{header}\n{rows}", f"{', '.join(columns)}\n{rows}"):
        (tmp_path / "table.csv").write_text(text)
        assert lk.read_table(tmp_path / "table.csv").to_dict() == table[columns].to_dict()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["310.10-", "12.5"], [-310.1, 12.5]),
        (["1.310,10-", "7"], [-1310.1, 7]),
        (["$1,310.10-", "$5"], [-1310.1, 5]),
        (["310,10- €", "2,5 €-"], [-310.1, -2.5]),
        (["15-", "20"], [-15, 20]),
    ],
)
def test_a_minus_may_follow_its_number(read, cells, expected):
    assert read("x;y\n" + "".join(f"{cell};k\n" for cell in cells))["x"].tolist() == expected


def test_a_dash_for_no_cents_is_not_a_minus(read):
    with pytest.raises(ValueError, match=r"'12\.-' in row 3"):
        read("x;y\n3.5;k\n12.-;k\n")


WEATHER = "date,rain,temp\n2023/10/13,1.5,13.1\n"


@pytest.mark.parametrize("corner", ["", "station"])
@pytest.mark.parametrize("more", ["", "2023/10/14,0,9\n2023/10/15,,11\n"])
def test_a_header_under_a_name_that_spans_columns(read, corner, more):
    table = read(f"{corner},Northtown,Northtown\n{WEATHER}{more}")
    assert list(table) == [f"{corner} date".strip(), "Northtown rain", "Northtown temp"]
    assert table.iloc[0].tolist() == [pd.Timestamp("2023-10-13"), 1.5, 13.1]


def test_any_other_second_header_is_named_as_a_cause(read):
    with pytest.raises(ValueError, match=r"row 2.*belongs to the header"):
        read(f",Northtown,Southtown\n{WEATHER}")


@pytest.mark.parametrize("ids", [["00903", "904"], ["9234567890123451", "5"], ["N-17", "N-18"]])
def test_new_ids_need_not_be_numbers_as_the_old_ones_were(read, ids):
    history = read("id,x\n1,5\n2,5\n7,8\n")
    new = read("id,x\n{},05\n{},6\n".format(*ids), like=history)
    assert new["id"].tolist() == ids and new["x"].tolist() == [5, 6]


def test_the_files_cells_are_not_saved_with_the_table(read, tmp_path):
    table = read(CLEAN).drop(columns="city")
    table.to_parquet(tmp_path / "saved.parquet")
    for saved in (pickle.dumps(table), (tmp_path / "saved.parquet").read_bytes()):
        assert b"Neill" not in saved and b"table.csv" in saved


@given(st.lists(st.text("0123456789.,e+- ", max_size=7), min_size=1, max_size=6))
@example(["1.234", "1.234e5", "12.5", "1.", "+3", ".5", "1e400", "007"])
def test_arrow_finds_the_numbers_that_the_patterns_find(values):
    column = cells.Column(pd.Series(values, dtype=cells.TEXT))
    for point, pattern in cells.NUMBER.items():
        assert list(column.fits[point]) == list(cells.matches(column.bare, pattern))


@given(st.text('a ,"\n', max_size=24), st.sampled_from(",;|\t"))
@example('"a","",b\n"a,a", "a"\n\n"a\n""a",a"a', ",")
def test_arrow_splits_rows_as_the_csv_module_does(text, separator):
    lines = [*text.replace(",", separator).split("\n"), ""]
    ended = (f"{line}\n" for line in lines)
    *rows, last = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    if last:
        with pytest.raises(ValueError, match="never closed"):
            delimited._rows(pa.array(lines, pa.large_string()), separator)
        return
    flat, starts, widths, _ = delimited._rows(pa.array(lines, pa.large_string()), separator)
    found = [flat[a : a + n].to_pylist() for a, n in zip(starts, widths, strict=True)]
    assert [list(map(str.strip, r)) for r in found] == [list(map(str.strip, r)) for r in rows]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$(45.00)", "$ (3.50)", "($1.25)", "$  7.00"], [-45, -3.5, -1.25, 7]),
        (["0 days 01:30:00", "1 days 02:00:00", "2 days 00:15:00"], [1.5, 26, 48.25]),
        (["1d 2h", "3h 30m"], [26, 3.5]),
        (["2024-W01", "2020-W53"], [pd.Timestamp("2024-01-01"), pd.Timestamp("2020-12-28")]),
    ],
)
def test_ledgers_long_durations_and_weeks(tmp_path, cells, values):
    pd.DataFrame({"n": range(len(cells)), "x": cells}).to_csv(tmp_path / "t.csv", index=False)
    assert lk.read_table(tmp_path / "t.csv")["x"].tolist() == values


def test_a_workbook_keeps_shown_zeros_and_long_durations(tmp_path):
    book = openpyxl.Workbook()
    rows = [("id", "down", "n"), (903, timedelta(hours=1.5), 4), (12345, timedelta(hours=26), 5)]
    for row, values in enumerate(rows, 3):  # the table need not start in the corner
        for column, value in enumerate(values, 2):
            book.active.cell(row, column, value)
        book.active.cell(row, 2).number_format = "00000"
    book.save(tmp_path / "t.xlsx")
    table = lk.read_table(tmp_path / "t.xlsx")
    assert table.to_dict("list") == {"id": ["00903", "12345"], "down": [1.5, 26], "n": [4, 5]}


def read_text(folder, text, **options):
    (folder / "text.csv").write_text(text)
    return lk.read_table(folder / "text.csv", **options)


@pytest.mark.parametrize(
    "rows",
    [
        "N,1,5 N,2,7 N_Total,3,12 S,5,4 S_Total,5,4 E,6,9 E_Total,6,9 Grand_Total,14,25",
        "Total,14,25 N,1,5 N,2,7 S,5,4 E,6,9",
        "N,1,5 N,2,7 S,5,4 E,6,9 Mean,3.5,6.25 Min,1,4 Max,6,9",
        "N,1,5 N,2,7 S,5,4 E,6,9 Minimum,1,4 Maximum,6,9 Total,14,25",
        "N,1,5 N,2,7 S,5,4 E,6,9 (4_rows)",
    ],
)
def test_summaries_are_skipped_wherever_they_stand(tmp_path, rows):
    table = read_text(tmp_path, f"region,a,b {rows}".replace(" ", "\n").replace("_", " "))
    assert table["a"].tolist() == [1, 2, 5, 6]


def test_cases_that_are_called_like_a_summary_stay(tmp_path):
    table = read_text(tmp_path, "name,a,b\nTotal,3,1\nMax,6,9\nAnn,6,9\nBo,2,2\nMin,4,4\n")
    assert len(table) == 5


def test_new_cases_keep_the_historys_reading_of_a_code(tmp_path):
    history = read_text(tmp_path, "region,month\nNA,200101\nEU,200102\n")
    assert "'month' is read as dates" in history.attrs["notes"][0]
    new = read_text(tmp_path, "region,month\nNA,200103\n", like=history)
    assert new["region"].tolist() == ["NA"]
    with pytest.raises(ValueError, match="'200113' in row 2, among dates"):
        read_text(tmp_path, "region,month\nNA,200113\n", like=history)


def test_telephone_numbers_are_codes_and_signed_amounts_are_not(tmp_path):
    table = read_text(tmp_path, "phone,change\n+4915112345678,+120\n+12025550123,+3\n")
    assert table.iloc[0].tolist() == ["+4915112345678", 120]


@pytest.mark.parametrize("calculated_later", [True, False])
def test_a_formulas_zero_is_refused_only_as_a_stand_in(tmp_path, calculated_later):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [0, "=A2*2"]):
        book.active.append(row)
    book.calculation.fullCalcOnLoad = calculated_later
    book.save(tmp_path / "empty.xlsx")
    path = tmp_path / "zero.xlsx"
    with zipfile.ZipFile(tmp_path / "empty.xlsx") as empty, zipfile.ZipFile(path, "w") as zero:
        for name in empty.namelist():
            zero.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>0</v>", empty.read(name)))
    if calculated_later:
        with pytest.raises(ValueError, match="never calculated"):
            lk.read_table(path)
    else:
        assert lk.read_table(path)["b"].tolist() == [0]
