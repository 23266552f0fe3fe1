"""Text to times. pandas and dateutil do the parsing; here, a column is held to one reading."""

import re
import warnings
from collections import Counter
from datetime import UTC, datetime, timezone
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dateutil import parser
from pandas.tseries.api import guess_datetime_format

_SAMPLE = 40
_BLOCK = 4096  # texts that stay in the cache
_NO_DATE = datetime(1, 1, 1)
_ORDERS = ("month", "day", "year")  # which of them comes first, where the text leaves it open
_DURATION = re.compile(r"(-?\d+ days?,? \+?)?-?\d+:\d\d:\d\d(\.\d+)?")
_CLOCK = re.compile(r"(?<![\d:])\d\d?:\d\d?(:\d\d?([.,]\d+)?)?")
_CLOCK_WITH_OFFSET = re.compile(_CLOCK.pattern + r"([ A-Za-z]*[+-]\d\d?(:?\d\d)?)?")
# pandas knows no decimal comma, and dateutil takes GMT+1 to be west of Greenwich.
_RESPELLINGS = ((r",(?<=:\d\d,)(?=\d)", "."), (r"(GMT|UTC)(?=[+-]\d)", ""), (r"[\xa0\u202f]", " "))


class Parsed(NamedTuple):
    values: np.ndarray  # datetime64, in UTC if there are offsets; timedelta64 if there is no date
    offsets: set[timezone]  # those of a sample
    order: str | None = None  # "day" or "month", if the numbers show that it comes first


class UnreadableError(Exception):
    """Its arguments are the text at fault, and the rest of a sentence about it."""


def parse_times(texts: np.ndarray, time_format: str | None, order: str | None) -> Parsed:
    """Read an object array of text, none of it empty."""
    if time_format not in (None, "ISO8601"):
        return _in_format(texts, time_format)
    if parsed := _in_iso_8601(texts):
        return parsed
    sample, tidied = _sample(texts), texts
    if (_tidied(sample) != sample).any() or _in_iso_8601(sample) or _as_durations(sample):
        tidied = _tidied(texts)
    try:
        return (
            _in_iso_8601(tidied)
            or _as_durations(tidied)
            or _as_periods(tidied)
            or _in_its_one_reading(tidied, order)
        )
    except UnreadableError as error:
        text, cause = error.args
        raise UnreadableError(texts[np.argmax(tidied == text)], cause) from None


def _tidied(texts: Any) -> np.ndarray:
    joined = "\0".join(text.strip().replace("\0", "") for text in texts)
    for pattern, replacement in _RESPELLINGS:
        joined = re.sub(pattern, replacement, joined)
    return np.array(joined.split("\0"), object)


def _sample(texts: np.ndarray) -> np.ndarray:
    return texts[np.linspace(0, len(texts) - 1, min(len(texts), _SAMPLE), dtype=int)]


def _to_datetime(texts: np.ndarray, time_format: str, errors: str) -> np.ndarray:
    index, cache = pd.Index(texts, object, copy=False), time_format != "ISO8601"
    times = pd.to_datetime(index, errors, format=time_format, utc=True, cache=cache)
    values = times.tz_convert(None).to_numpy()
    coarse = values.astype("M8[us]", copy=False)  # pandas' own unit differs between its versions
    return values if coarse is values or (coarse < values).any() else coarse


def _offsets(texts: Any, moments: Any) -> set[timezone]:
    examples = {moment.utcoffset(): text for text, moment in zip(texts, moments, strict=True)}
    if None in examples and len(examples) > 1:
        naive, aware = examples.pop(None), next(iter(examples.values()))
        raise UnreadableError(
            naive,
            f"so it mixes times with a UTC offset, such as {aware!r}, and without. Give an offset "
            "to all or to none.",
        )
    return {timezone(offset) for offset in examples if offset is not None}


def _in_iso_8601(texts: np.ndarray) -> Parsed | None:
    try:
        values = _to_datetime(texts, "ISO8601", "raise")
    except ValueError:
        return None
    if np.isnat(values).any():
        return None
    # pandas takes a time without an offset for UTC. Each offset adds one of these signs.
    examples = list(_sample(texts))
    if _count_signs(texts) != len(texts) * _count_signs(texts[:1]):
        examples += {sum(map(text.count, "+-Z")): text for text in texts}.values()
    return Parsed(values, _offsets(examples, map(pd.Timestamp, examples)))


def _count_signs(texts: np.ndarray) -> int:
    total = 0
    for start in range(0, len(texts), _BLOCK):
        letters = np.frombuffer("".join(texts[start : start + _BLOCK].tolist()).encode(), np.uint8)
        total += sum(int(np.count_nonzero(letters == sign)) for sign in b"+-Z")
    return total


def _as_durations(texts: np.ndarray) -> Parsed | None:
    is_duration = all(map(_DURATION.fullmatch, texts))
    return Parsed(pd.to_timedelta(texts).to_numpy(), set()) if is_duration else None


def _as_periods(texts: np.ndarray) -> Parsed | None:
    """Quarters and weeks, as pandas itself writes them."""
    if ":" in texts[0]:
        return None
    try:
        first = pd.Period(texts[0])
        if str(first) != texts[0] or first.freqstr[0] not in "QW":
            return None
        codes, distinct = pd.factorize(texts)
        periods = pd.PeriodIndex(distinct, freq=first.freq)
    except ValueError, AttributeError:
        return None
    is_exact = (periods.astype(str) == distinct).all()
    return Parsed(periods.start_time.to_numpy()[codes], set()) if is_exact else None


def _in_format(texts: np.ndarray, time_format: Any) -> Parsed:
    if not (isinstance(time_format, str) and "%" in time_format):
        raise ValueError(f"time_format must be in the codes of strptime; got {time_format!r}.")
    tidied = np.fromiter(map(str.strip, texts), object)
    if (example := datetime(2000, 1, 1).strftime(time_format)).isdigit():
        # Read as a number, 01152024 has lost its first digit.
        tidied = np.fromiter((text.zfill(len(example)) for text in tidied), object)
    codes, dated_format = set(re.findall(r"%-?(\w)", time_format)), time_format
    if lacks_year := codes.isdisjoint("YyGcx"):  # Python 3.15 refuses a day without a year
        tidied, dated_format = "1900 " + tidied, "%Y " + time_format
    values = _to_datetime(tidied, dated_format, "coerce")
    for stray in texts[np.isnat(values)][:1]:
        raise UnreadableError(stray, f"which does not fit time_format={time_format!r}.")
    examples = _sample(tidied)
    has_zone = "%z" in time_format.lower()
    moments = (pd.to_datetime(text, format=dated_format) for text in examples)
    offsets = _offsets(examples, moments) if has_zone else set()
    if lacks_year:
        if codes.isdisjoint("mbBdjaAuw"):
            return Parsed(values - values.astype("M8[D]"), set())
        gaps = np.diff(np.unique(values.astype("M8[D]"))).astype(int)
        if codes.isdisjoint("mbBj") or gaps.max(initial=0) > 183:
            raise UnreadableError(
                texts[0],
                "which lacks the year or month that would put the column in order. Add it.",
            )
    return Parsed(values, offsets)


def _in_its_one_reading(texts: np.ndarray, known_order: str | None) -> Parsed:
    """Read all the texts in the first order that fits, and make sure that no other does."""
    found, failures = None, []
    for order in [known_order] if known_order else _ORDERS:
        try:
            if found is None:
                found, first_order = _read_all(texts, order), order
                witnesses = _one_for_each_day(found.values)
                continue
            other = _read_each(texts[witnesses], order).values
        except UnreadableError as error:
            failures.append(error)
            continue
        for at in np.flatnonzero(other != found.values[witnesses].astype(other.dtype))[:1]:
            raise _ambiguity(texts[witnesses[at]], first_order, order)
    if found is None:
        raise failures[0]
    return found


def _one_for_each_day(values: np.ndarray) -> np.ndarray:
    """Rows enough to tell whether another order fits: one for each day of the year that occurs."""
    rows = np.flatnonzero(~np.isnat(values))
    if values.dtype.kind == "m":
        return rows[:1]
    dates = pd.DatetimeIndex(values[rows])
    return rows[~(32 * dates.month + dates.day).duplicated()]


def _read_all(texts: np.ndarray, order: str) -> Parsed:
    """A format that pandas infers reads what it can, twenty times as fast as dateutil."""
    sample = _sample(texts)
    offsets = _read_each(sample, order).offsets
    formats = Counter(filter(None, (_guess_format(text, order) for text in sample)))
    values = np.full(len(texts), np.datetime64("NaT", "us"))
    for time_format, _ in formats.most_common():
        unread = np.isnat(values)
        values[unread] = _to_datetime(texts[unread], time_format, "coerce")
    rows = np.r_[_one_for_each_day(values), np.flatnonzero(np.isnat(values))]
    rest = _read_each(texts[rows], order)
    if rest.values.dtype.kind == "m":
        return rest
    values[rows] = rest.values
    return Parsed(values, offsets | rest.offsets, rest.order)


def _is_day_first(text: str, order: str) -> bool:
    return order == "day" and not text[:4].isdigit()  # nobody writes year, day, month


def _guess_format(text: str, order: str) -> str | None:
    with warnings.catch_warnings(action="ignore"):  # that the text forces another order
        return guess_datetime_format(text, dayfirst=_is_day_first(text, order))


def _read_each(texts: np.ndarray, order: str) -> Parsed:
    """dateutil changes the order wherever it must, so see that the day keeps its place."""
    codes, texts = pd.factorize(texts)
    moments, day_places = [], None
    for text in texts:
        moment, places = _read_one(text, order)
        day_places = places if day_places is None else day_places & places
        if not day_places:
            raise UnreadableError(
                text,
                f"which is not spelt like {texts[0]!r}: no one order of day, month and year fits "
                "the whole column. Convert each spelling by itself.",
            )
        moments.append(moment)
    offsets = _offsets(texts, moments)
    if offsets:
        moments = [moment.astimezone(UTC).replace(tzinfo=None) for moment in moments]
    values = np.array(moments, "M8[us]")[codes]
    has_dates = moments[0].year > _NO_DATE.year
    if not has_dates:
        return Parsed(values - np.datetime64(_NO_DATE), offsets)
    names_month = re.search(r"[^\W\d]{3}", texts[0])
    shown = "day" if day_places == {0} else "month" if day_places == {1} else None
    return Parsed(values, offsets, None if names_month else shown)


def _read_one(text: str, order: str) -> tuple[datetime, set[int | str]]:
    """Return the time, and which of the text's numbers may be its day."""
    flags = {"dayfirst": _is_day_first(text, order), "yearfirst": order == "year"}
    parse = partial(parser.parse, _tidied([text])[0], tzinfos=_known_zone, **flags)
    try:
        moment = parse(default=_NO_DATE)
    except ValueError, OverflowError:
        raise _no_time(text) from None
    # dateutil passes over what it has no use for, as in 10.45 for a quarter to eleven.
    rest, has_clock = (_CLOCK_WITH_OFFSET if moment.tzinfo else _CLOCK).subn(" ", text, count=1)
    numbers = list(map(int, re.findall(r"\d+", rest)))
    if moment.year == _NO_DATE.year:
        if moment.tzinfo or not has_clock or rest.strip(" .AMPamp"):
            raise _no_time(text)
        return moment, {"no date"}
    unused, hours = numbers.copy(), () if has_clock else (moment.hour, moment.hour % 12 or 12)
    for field in ((moment.year, moment.year % 100), (moment.month,), (moment.day,), hours):
        if matches := [number for number in field if number in unused]:
            unused.remove(matches[0])
    if unused:
        raise _no_time(text)
    if moment.day == 1 and parse(default=_NO_DATE.replace(day=2)).day == 2:
        return moment, {"no day"}
    return moment, {at for at, number in enumerate(numbers) if number == moment.day}


def _known_zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError(f"{name} stands for several time zones.")
    return offset


def _no_time(text: str) -> UnreadableError:
    return UnreadableError(
        text,
        "which is not a complete time in any known spelling. A date needs its year, and a zone "
        "such as CST needs its UTC offset. Correct it or, if the whole column is spelt so, give "
        "time_format= in the codes of strptime.",
    )


def _ambiguity(text: str, *orders: str) -> UnreadableError:
    readings = []
    for order in orders:
        date, time_format = _read_one(text, order)[0].date(), _guess_format(text, order)
        readings.append(f"{date} ({time_format!r})" if time_format else str(date))
    return UnreadableError(
        text,
        f"which is ambiguous: it may be {' or '.join(readings)}, and the whole column fits both. "
        "Give time_format= in the codes of strptime.",
    )
