"""Text as dates, or as hours."""

import re
from collections.abc import Callable
from datetime import date, timedelta

import numpy as np
import pandas as pd

from .cells import Column, matches

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
DAY = r"\d\d?(st|nd|rd|th)?"
YEAR = r"(?:19|20)\d\d"
MM = r"(?:0[1-9]|1[0-2])"
DATE = (
    r"(?i)(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?"
    rf"|({WEEKDAY})?({DAY}[- ]?{MONTH}[- ,]*\d{{2,4}}|{MONTH} {DAY},? \d{{4}}))"
    r"([ T]\d\d?:\d\d.*)?"
)
# These also look like numbers or codes, so every value in a column must fit.
# Each comes with the way to write its first day in full.
SHORT_DATES: dict[str, str | Callable[[re.Match], str]] = {
    rf"({YEAR})-?w([0-5]\d)": lambda week: _monday(int(week[1]), int(week[2])),
    rf"({YEAR})({MM})(0[1-9]|[12]\d|3[01])": r"\1-\2-\3",
    rf"({YEAR})[-/m]?({MM})": r"\1-\2-01",
    rf"({MM}|[1-9])[-/]({YEAR})": r"\2-\1-01",
    rf"({MONTH})[- ']*({YEAR}|\d\d)": r"1 \1 \2",
    **{rf"({YEAR})[- ]?q{quarter}": rf"\1-{3 * quarter - 2}-01" for quarter in range(1, 5)},
    **{rf"q{quarter}[- /]?({YEAR})": rf"\1-{3 * quarter - 2}-01" for quarter in range(1, 5)},
}
CLOCK = r"(?i)(?:(\d+) days?,? )?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(am|pm)?"
DURATION = (
    r"(?i)(?:(\d+) ?d(?:ays?)?)? ?(?:(\d+) ?h(?:ou)?r?s?)? ?"
    r"(?:(\d+) ?m(?:in(?:ute)?s?)?)? ?(?:(\d+) ?s(?:ecs?)?)?"
)
IN_FULL = "Write dates as 2024-01-31."
ASK = "Give dayfirst=True or dayfirst=False."


def _monday(year: int, week: int) -> str:
    """Weeks count from ISO 8601's first, so that a week 0 or 53 of another calendar has a day."""
    return str(date.fromisocalendar(year, 1, 1) + timedelta(weeks=week - 1))


def holds_dates(column: Column) -> bool:
    if column.words_like(r"(\d\.\d\d?|\d\d\.\d)\.\d\d").any():  # version numbers
        return False
    # Mar-24 is a month, unless the numbers run through a month's days.
    is_short = column.words_like(rf"(?i){MONTH}[- ]\d\d")
    days = set(column.plain[is_short].str[-2:]) if is_short.any() else set()
    if len(days) > 12 and "28" <= max(days) <= "31":
        return False
    if column.all_match(rf"{YEAR}[-/]\d\d"):  # 2005-06 beside 2006-07 is a school year
        spans = [(int(text[:4]), int(text[5:])) for text in column.plain[~column.absent]]
        if len(spans) > 1 and all((first + 1) % 100 == last for first, last in spans):
            return False
    return column.all_match("(?i)" + "|".join(SHORT_DATES)) or column.mostly(
        column.words_like(DATE)
    )


def day_orders(column: Column) -> tuple[np.ndarray, set[bool]]:
    """The values that start with a day or a month, and the orders that fit them all."""
    parts = column.plain.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").astype(float).to_numpy()
    possible = {first for first in (True, False) if not (parts[:, int(first)] > 12).any()}
    if len(possible) == 2 and column.all_are(matches(column.plain, r"\d+\.\d+\..*")):
        possible = {True}  # nobody writes dotted dates month first
    return ~np.isnan(parts[:, 0]) & (parts[:, 0] != parts[:, 1]), possible


def as_dates(column: Column, given: bool | None, agreed: bool | None) -> pd.Series:
    """Whether the day comes first may be given by the user, or agreed by the other columns."""
    dashed = matches(column.plain, r"\d\d-(0\d|1[0-2])-([0-2]\d|3[01])( .*)?")
    if given is None and column.all_are(dashed):
        column.fail(dashed, "which could start with the year", f"{IN_FULL} If it does not: {ASK}")
    doubtful, dayfirst = _day_order(column, agreed if given is None else given)
    texts = column.plain.str.replace("(UTC|GMT) ?([-+])", r"\2", regex=True).astype(object)
    for short, in_full in SHORT_DATES.items():
        fits = matches(column.plain, f"(?i){short}")
        texts[fits] = [re.sub(f"(?i)^{short}$", in_full, text) for text in texts[fits]]
    dates = pd.Series(pd.NaT, texts.index, dtype="datetime64[us]")
    for which, first in ((doubtful, dayfirst), (~doubtful & ~column.absent, False)):
        read = pd.to_datetime(
            texts[which], format="mixed", dayfirst=first, utc=True, errors="coerce"
        )
        dates[which] = read.dt.tz_localize(None).astype("datetime64[us]")
    is_bare_number = texts.str.isdecimal().to_numpy(bool)  # pandas would make a date of it somehow
    if (stray := (dates.isna().to_numpy() | is_bare_number) & ~column.absent).any():
        column.fail(stray, "among dates")
    far = (dates.dt.year > pd.Timestamp.now().year + 5).to_numpy()
    if (unclear := far & ~matches(column.plain, r".*\d{4}.*")).any():
        column.fail(unclear, "whose century is not clear")
    return column.spread(dates)


def _day_order(column: Column, otherwise: bool | None) -> tuple[np.ndarray, bool]:
    doubtful, possible = day_orders(column)
    if not possible:
        column.fail(doubtful, "and mixes day-first and month-first dates", IN_FULL)
    if len(possible) == 1:
        return doubtful, possible.pop()
    if otherwise is None and doubtful.any():
        column.fail(doubtful, "which could be day first or month first", ASK)
    return doubtful, bool(otherwise)


def holds_hours(column: Column) -> bool:
    """Times such as 22:20, or durations such as 2h 50m."""
    if column.all_are(clock := column.words_like(CLOCK)):
        return column.plain[clock].str.count(":").nunique() == 1  # 59:30 beside 1:02:10 is minutes
    in_two_units = column.words_like(r"\d+\D+\d.*").any()
    return bool(in_two_units) and column.all_are(column.words_like(DURATION))


def as_hours(column: Column) -> pd.Series:
    hours = pd.Series(np.nan, column.plain.index)
    for place, text in column.plain[~column.absent].items():
        if found := re.fullmatch(CLOCK, text) or re.fullmatch(DURATION, text):
            days, whole, minutes, seconds = (float(part or 0) for part in found.groups()[:4])
            if text.lower().endswith(("am", "pm")):
                whole = whole % 12 + 12 * text.lower().endswith("pm")
            hours[place] = 24 * days + whole + minutes / 60 + seconds / 3600
    if (stray := hours.isna().to_numpy() & ~column.absent).any():
        column.fail(stray, "among times")
    return column.spread(hours)
