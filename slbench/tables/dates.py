"""Dates as people write them: 2024-01-31, 31/01/2024, 1/31/24 2:05 PM, 31 Jan 2024 and Jan-24. Durations too."""

import re
import warnings

import numpy as np
import pandas as pd

from slbench.errors import InputError
from slbench.tables import READING
from slbench.tables.cells import MISSING_AMONG_VALUES, Style, sample, spread, strings, without
from slbench.tables.numbers import FEW_VALUES
from slbench.wording import shown

_CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)? ?(?:[ap]m)?"
_TIME = rf"{_CLOCK} ?(?:z|utc|gmt|[+-][0-9]{{2}}(?::?[0-9]{{2}})?)?"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[.]?"
_DAY = "[0-9]{1,2}(?:st|nd|rd|th)?"
_YEAR = "(?:[12][0-9])?[0-9]{2}"
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_YEAR_LAST = (
    rf"[0-9]{{1,2}}[/-][0-9]{{1,2}}[/-]{_YEAR}"
    r"|[0-9]{1,2}\.[0-9]{1,2}\.[12][0-9]{3}|[0-9]{2}\.[0-9]{2}\.[0-9]{2}"
)
_DATE = (
    rf"[12][0-9]{{3}}[/.-][0-9]{{1,2}}[/.-][0-9]{{1,2}}|[12][0-9]{{3}}-[01][0-9]|{_YEAR_LAST}"
    rf"|{_WEEKDAY}(?:{_DAY}[ /-]?{_MONTH}|{_MONTH} {_DAY}),?[ /-]?{_YEAR}"
    rf"|(?:{_MONTH}[ -]|(?:0?[1-9]|1[0-2])/)(?:19|20)[0-9]{{2}}"
)
_MOMENT = rf"(?:{_DATE})(?:(?:t|,? +){_TIME})?|{_WEEKDAY}{_MONTH} +{_DAY} {_TIME} [12][0-9]{{3}}"
_SHORT_MONTH = rf"{_MONTH}-[0-9]{{2}}"
_YEAR_FIRST = r"^([12][0-9]{3})[/.-]([0-9]{1,2})[/.-]([0-9]{1,2})"
_DURATION = (
    r"^(?:(?P<minus>-)|(?P<days>-?[0-9]{1,5}) days?,? [+]?)?"
    r"(?P<first>[0-9]{1,6}):(?P<second>[0-5][0-9])(?::(?P<third>[0-5][0-9]))?(?P<fraction>[.,][0-9]+)?$"
)
# Values of `Style.unit`, for dates with the day before the month and for durations in minutes.
_YEAR_DAY_MONTH, _MINUTES = "yyyy-dd-mm", "mm:ss"
_STRAY_SHARE = 0.02
FIRST_YEAR = 1950  # a year of two digits means one from 1950 to 2049
_MOSTLY = 0.9
# The years 2000 to 2039, as spreadsheets count days.
_SERIAL_DAYS = (36526, 51136)
_YYYYMMDD = (17000101, 21001231)
_DATE_NAME = re.compile(r"(?i:(?:^|[\W_])(?:date|datum|datetime)(?:$|[\W_]))|[a-z]Date")


def moments(column: pd.Series) -> pd.Series:
    """Dates in one unit, and in UTC where they have a zone."""
    return pd.to_datetime(column, utc=True).dt.tz_localize(None).astype("datetime64[us]")


def parse_dates(
    text: pd.Series, known: Style | None = None, *, version: int = READING
) -> tuple[pd.Series, pd.Series, Style] | None:
    """The dates in a column of tidy strings, its stray words and its style; None if it holds no dates.

    With a `known` style it is a column of dates, and no cell's reading depends on another's.

    >>> parse_dates(pd.Series(["01/02/2024", "31/01/2024 2:05 PM"]))[0].astype(str).tolist()
    ['2024-02-01 00:00:00', '2024-01-31 14:05:00']
    """
    text = without(text, MISSING_AMONG_VALUES)
    if not known and not sample(text).str.lower().str.fullmatch(f"(?:{_MOMENT}|{_SHORT_MONTH})").any():
        return None
    codes, distinct = pd.factorize(text)
    cells = _with_centuries(pd.Series(distinct, name=text.name), known is not None)
    fit = cells.str.lower().str.fullmatch(f"(?:{_MOMENT})")
    if not known and max(fit.mean(), fit.to_numpy()[codes[codes >= 0]].mean()) < _MOSTLY:
        return None
    cells = cells.where(fit)
    unit = known.unit if known else ""
    if version >= 2:
        cells, unit = _month_before_day(cells, known)
    values = _parsed(cells, format="ISO8601")
    day_first = known.day_first if known else None
    if (rest := values.isna() & cells.notna()).any():
        values[rest], day_first = _in_parts(cells[rest].str.upper(), known)
    if not known and values.count() < fit.sum() / 2:
        return None
    dates = spread(values, codes, text.index)
    return dates, text[dates.isna() & text.notna()], Style(unit=unit, day_first=day_first)


def _month_before_day(cells: pd.Series, known: Style | None) -> tuple[pd.Series, str]:
    """2024-31-01 as 2024-01-31, and with it the column's other dates whose year comes first."""
    day_first = cells.str.match(r"[12][0-9]{3}[/.-](?:1[3-9]|[23][0-9])[/.-](?:0?[1-9]|1[0-2])(?:[^0-9]|$)")
    month_first = cells.str.match(r"[12][0-9]{3}[/.-](?:0?[1-9]|1[0-2])[/.-](?:1[3-9]|[23][0-9])")
    days, months = day_first.sum(), month_first.sum()
    if known:
        swapped = day_first | (~month_first & (known.unit == _YEAR_DAY_MONTH))
        return cells.mask(swapped, cells.str.replace(_YEAR_FIRST, r"\1-\3-\2", regex=True)), known.unit
    if min(days, months) > _STRAY_SHARE * (days + months):
        both = f"has both {cells[day_first].iloc[0]} and {cells[month_first].iloc[0]}"
        raise _unclear(cells, f"{both}, so the day or the month may come first")
    if days > months:
        return cells.mask(month_first).str.replace(_YEAR_FIRST, r"\1-\3-\2", regex=True), _YEAR_DAY_MONTH
    return cells.mask(day_first), ""


def _with_centuries(cells: pd.Series, known: bool) -> pd.Series:
    """Jan-20 as Jan-2020, unless the numbers run through a month, as days without a year would."""
    short = cells[cells.str.lower().str.fullmatch(_SHORT_MONTH)]
    if short.empty or (not known and _runs_through_a_month(short.str[-2:].to_numpy(int))):
        return cells
    return _in_full(short).reindex(cells.index).fillna(cells)


def _in_full(short: pd.Series) -> pd.Series:
    """Dates that end in a year of two digits, with four. The general parser's century moves with today's date."""
    years = FIRST_YEAR + (short.str[-2:].astype(int) - FIRST_YEAR) % 100
    return short.str[:-2] + years.astype("str")


def may_be_serial(numbers: pd.Series) -> bool:
    values = numbers.to_numpy()
    return not ((values < _SERIAL_DAYS[0]) | (values > _SERIAL_DAYS[1])).any()


def dates_from_numbers(name: str, numbers: pd.Series) -> pd.Series | None:
    """Numbers like 20240131 or 45322 as dates, where the column's name says that they are."""
    if not _DATE_NAME.search(name):
        return None
    if not may_be_serial(numbers) and not numbers.dropna().between(*_YYYYMMDD).all():
        return None
    dates = numbered_dates(numbers)
    return dates if dates.count() == numbers.count() else None


def numbered_dates(numbers: pd.Series) -> pd.Series:
    """Each number like 20240131 or 45322 as a date. Any other is missing."""
    seconds = (numbers.where(numbers.between(*_SERIAL_DAYS)) * 86400).round()
    serial = moments(pd.Timestamp("1899-12-30") + pd.to_timedelta(seconds, unit="s"))
    return serial.fillna(_parsed(strings(numbers.where(numbers.between(*_YYYYMMDD))), format="%Y%m%d"))


def parse_clock(text: pd.Series) -> pd.Series | None:
    """Times of day as hours, or None if the column holds anything else. Version 1 reads no other durations."""
    text = without(text, MISSING_AMONG_VALUES)
    if not text.count() or not sample(text).str.lower().str.fullmatch(_CLOCK).all():
        return None
    hours = _since_midnight(text) / pd.Timedelta(hours=1)
    return hours if hours.count() == text.count() else None


def parse_durations(text: pd.Series, known: Style | None = None) -> tuple[pd.Series, pd.Series, Style] | None:
    """Durations and times of day, the stray words among them and their style; None if there are none.

    They are in hours, or in minutes where cells like 42:30 show that two fields are mm:ss. With a `known`
    style, no cell's reading depends on another's.

    >>> parse_durations(pd.Series(["42:30", "1:02:15"]))[0].tolist()
    [42.5, 62.25]
    """
    text = without(text, MISSING_AMONG_VALUES)
    if not known and not sample(text).str.lower().str.fullmatch(f"{_CLOCK}|{_DURATION}").mean() > 0.5:
        return None
    codes, distinct = pd.factorize(text)
    cells = pd.Series(distinct, dtype="str").str.lower()
    parts = cells.str.extract(_DURATION)
    days, first, second, third, fraction = (
        parts[name].str.replace(",", ".").astype(float)
        for name in ("days", "first", "second", "third", "fraction")
    )
    short = first.notna() & third.isna() & days.isna()
    past_a_day = (first[~short] >= 24).any()
    in_minutes = (short & fraction.notna()).any() or ((first[short] >= 24).any() and not past_a_day)
    unit = known.unit if known else _MINUTES if in_minutes else ""
    seconds = 86400 * days.fillna(0) + 3600 * first + 60 * second + third.fillna(0)
    seconds = seconds.mask(short & (unit == _MINUTES), seconds / 60) + fraction.fillna(0)
    seconds = seconds.mask(parts["minus"].notna(), -seconds)
    clock = cells.where(seconds.isna() & cells.str.fullmatch(_CLOCK))
    seconds = seconds.fillna(_since_midnight(clock).dt.total_seconds())
    values = spread(seconds / (60 if unit == _MINUTES else 3600), codes, text.index)
    strays = text[values.isna() & text.notna()]
    rare_words = len(strays) <= max(1, _STRAY_SHARE * text.count())
    if not known and not rare_words and not (seconds.count() > FEW_VALUES and seconds.notna().mean() >= 0.8):
        return None
    return values, strays, Style(unit=unit)


def _parsed(cells: pd.Series, **options: object) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        return moments(pd.to_datetime(cells, errors="coerce", utc=True, **options))


def _in_parts(cells: pd.Series, known: Style | None) -> tuple[pd.Series, bool | None]:
    """Days and times are parsed apart: the general parser is slow, and each has few distinct values."""
    time = rf"(?i)^(.*?)(?:T|,? +)({_TIME})( [0-9]{{4}})?$"
    times = cells.str.replace(time, r"\2", regex=True).where(cells.str.contains(":"), "00:00")
    codes, distinct = pd.factorize(cells.str.replace(time, r"\1\3", regex=True))
    days = pd.Series(distinct, name=cells.name)
    year_last = days.str.fullmatch(f"(?:{_YEAR_LAST})")
    full = _in_full(days[~days.str.contains("[0-9]{4}")]).reindex(days.index).fillna(days)
    values = _parsed(full.mask(year_last), format="mixed")
    day_first = None
    if year_last.any():
        day_first = _known_day_first(days[year_last], known) if known else _day_first(days[year_last])
        values[year_last] = _parsed(full[year_last], format="mixed", dayfirst=day_first)
    return spread(values, codes, cells.index) + _since_midnight(times), day_first


def _since_midnight(times: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(times)
    cells = "2000-01-01 " + pd.Series(distinct).str.upper()
    values = _parsed(cells, format="ISO8601")
    for spelling in ("%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %H:%M:%S", "mixed"):
        values = values.fillna(_parsed(cells.where(values.isna()), format=spelling))
    return spread(values - pd.Timestamp("2000-01-01"), codes, times.index)


def _runs_through_a_month(numbers: np.ndarray) -> bool:
    return bool(1 <= numbers.min() <= 7 and 28 <= numbers.max() <= 31)


def _fields(days: pd.Series) -> np.ndarray:
    return days.str.extract("^([0-9]+).([0-9]+).([0-9]+)").astype(int).to_numpy().T


def _known_day_first(days: pd.Series, known: Style) -> bool:
    """The order for new rows. The parser turns to the other order for a date that can have only that."""
    if known.day_first is not None:
        return known.day_first
    first, second, _ = _fields(days)
    doubtful = (first <= 12) & (second <= 12) & (first != second) & ~days.str.contains(".", regex=False)
    if doubtful.any():
        raise InputError(
            f'Column "{shown(days.name)}" has {days[doubtful].iloc[0]}, so the day or the month may come first. '
            "Write the dates like 2024-01-31."
        )
    return True


def _day_first(days: pd.Series) -> bool:
    first, second, last = _fields(days)
    # In 24-01-31, the last number runs through a month while the first barely moves.
    if _runs_through_a_month(last) and second.max() <= 12 and np.ptp(first) < np.ptp(last) / 2:
        raise _unclear(days, f"has dates like {days.iloc[last.argmax()]}, so the year may come first")
    day_first, month_first = (first > 12) & (second <= 12), (second > 12) & (first <= 12)
    if day_first.any() != month_first.any():
        return bool(day_first.any())
    # Nobody writes month.day.year with points.
    if not day_first.any() and (days.str.contains(".", regex=False).all() or (first == second).all()):
        return True
    if day_first.any():
        doubt = f"has both {days[day_first].iloc[0]} and {days[month_first].iloc[0]}"
    else:
        doubt = f"has dates like {days[first != second].iloc[0]}"
    raise _unclear(days, f"{doubt}, so the day or the month may come first")


def _unclear(days: pd.Series, doubt: str) -> InputError:
    return InputError(
        f'Column "{shown(days.name)}" {doubt}. '
        "Write the dates like 2024-01-31, or leave the column out with --drop."
    )
