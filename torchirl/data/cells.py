"""What the text in a cell means. Functions take whole columns, and give null for the unreadable."""

import polars as pl

# What R, pandas, databases and spreadsheets write for "no value".
_NO_VALUE = r"(?:NA|N/A|n/a|NaN|nan|NULL|#N/A|#[A-Z/0]+[!?])$"
# Text that a spreadsheet would run as a formula, or that we would read as no value.
_NEEDS_GUARD = rf"['\s]*(?:[=+\-@]|{_NO_VALUE})"
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_DAY_AND_MONTH = r"^(\d{1,2})[/.-](\d{1,2})[/.-](\d{4})"
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name: f"{number:02}"
    for number, month in enumerate(_MONTHS.split(), start=1)
    for name in (month, month[:3])
}
_MONTH_OR_QUARTER = rf"(?i)(?:\b|\d)(?:{'|'.join(_MONTH_NUMBERS)})(?:\b|\d)|\d{{4}}[ -]?q[1-4]"


def guard(texts: pl.Series) -> pl.Series:
    """Put an apostrophe, the spreadsheets' mark of plain text, where it is needed."""
    return texts.str.replace(f"^({_NEEDS_GUARD})", "'${1}")


def tidy(texts: pl.Series) -> pl.Series:
    """Without outer spaces or our guard, accents in one form, and null for no value."""
    texts = texts.str.strip_chars_end("\0").str.strip_chars().str.normalize("NFC")
    texts = texts.set(texts.str.contains(f"^(?:$|{_NO_VALUE})"), None)
    return texts.str.replace(f"^'({_NEEDS_GUARD})", "${1}")


def to_numbers(texts: pl.Series, decimal_comma: bool) -> pl.Series:
    """Floats. A lone mark before three digits counts only where it cannot mean thousands."""
    if not decimal_comma:
        plain = texts.cast(pl.Float64, strict=False)
        if plain.null_count() == texts.null_count():
            return plain
    texts = texts.str.strip_chars().str.replace("−", "-", literal=True)
    numbers = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    other_mark = "." if decimal_comma else ","
    marked = texts.str.contains(other_mark, literal=True)
    if texts.filter(marked).str.contains(r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$").all():
        numbers = numbers.set(marked, None)
    if numbers.null_count() > texts.null_count():
        truths = texts.str.to_lowercase().replace_strict(_TRUTH, default=None)
        if truths.count() > numbers.count():
            return truths
    return numbers


def to_labels(texts: pl.Series, decimal_comma: bool) -> pl.Series:
    """Distinct tidy texts as numbers if all of them are, or else as text with 12.0 written 12."""
    numbers = texts.cast(pl.Int64, strict=False)
    if numbers.null_count() > texts.null_count():
        numbers = to_numbers(texts, decimal_comma)
    # Codes such as 007, coordinates such as 1,10 and very long ids would lose their identity.
    is_code = texts.str.contains(r"^0\d|^\d{19}|^\p{L}").any() or (
        texts.str.contains(",", literal=True).any()
        and not (decimal_comma and numbers.n_unique() == texts.n_unique())
    )
    if numbers.null_count() == texts.null_count() and not is_code:
        return numbers
    return texts.str.replace(r"^(-?\d+)\.0+$", "${1}")


def respelt_fractions(texts: pl.Series, numbers: pl.Series) -> list[str]:
    """Texts such as 1.1 and 1.10, which as numbers are equal, but as labels might not be."""
    is_short = texts.str.contains(r"^\d+[.,]\d{1,3}$") & (numbers % 1 != 0)
    spelt = pl.DataFrame({"text": texts, "number": numbers}).filter(is_short).unique()
    return spelt.filter(pl.col("number").is_duplicated()).sort("number", "text")["text"].to_list()


def mistyped_numbers(texts: pl.Series, decimal_comma: bool) -> pl.Series:
    """Among distinct tidy texts, those that would be misread as labels beside the numbers."""
    numbers = to_numbers(texts, decimal_comma)
    is_text = numbers.is_null() & texts.is_not_null()
    # Fractions are measurements, among which no word belongs. Whole numbers may go with "goal".
    if ((numbers % 1 != 0) & ~texts.str.contains(",")).sum() > is_text.sum():
        return is_text
    is_grouped = texts.str.contains(r"^-?[1-9]\d{0,2}(?:[.,'\s]\d{3})+(?:[.,]\d+)?$|^\d+$")
    return is_text & is_grouped & texts.str.contains(r"^-?\d+$").any()


def without_month_names(texts: pl.Series) -> pl.Series:
    """5 Jan 2024, Jan 5, 2024, January 2024 and 2024Q1 as dates, and a lone Jan as its number."""
    if not texts.head(100).str.contains(_MONTH_OR_QUARTER).any():
        return texts
    marked = {name: f"<{number}>" for name, number in _MONTH_NUMBERS.items()}
    marked |= {f"q{quarter + 1}": f"<{3 * quarter + 1:02}>" for quarter in range(4)}
    names = sorted(marked, key=len, reverse=True)
    plain = texts.str.strip_chars().str.to_lowercase()
    plain = plain.str.replace_many(names, [marked[name] for name in names], leftmost=True)
    day, month, year, gap = r"(?<d>\d{1,2})", r"<(?<m>\d\d)>", r"(?<y>\d{4})", r"[ .,/-]*"
    forms = {
        (day, month, year): "${y}-${m}-${d}",
        (month, day, year): "${y}-${m}-${d}",
        (month, year): "${y}-${m}-01",
        (year, month, "$"): "${y}-${m}-01",
        (month, "$"): "${m}",
    }
    for parts, date in forms.items():
        plain = plain.str.replace(f"^{gap.join(parts)}", date)
    return plain.zip_with(~plain.str.contains("<", literal=True), texts)


def to_dates(texts: pl.Series) -> list[pl.Series]:
    """The possible readings of dates: two where day and month might be either way round."""
    texts = texts.str.strip_chars()
    if not texts.str.contains(_DAY_AND_MONTH).any():
        return [_year_first(texts)]
    day_first = _year_first(texts.str.replace(_DAY_AND_MONTH, "${3}-${2}-${1}"))
    if texts.str.contains(r"^\d+\.").all():
        return [day_first]
    return [day_first, _year_first(texts.str.replace(_DAY_AND_MONTH, "${3}-${1}-${2}"))]


def look_numeric(texts: pl.Series) -> bool:
    """Whether most of the filled cells are meant as numbers, even as "5 km", "(5)" or "true"."""
    pattern = rf"(?i)^\W*\d[\d\s.,'eE+-]*\D{{0,6}}$|^(?:{'|'.join(_TRUTH)})$"
    filled = tidy(texts).drop_nulls()
    return 2 * filled.str.contains(pattern).sum() >= len(filled) > 0


def _year_first(texts: pl.Series) -> pl.Series:
    texts = texts.str.replace(r"^(\d{4}-\d{2})$", "${1}-01")
    texts = texts.str.replace(r"^(\d{1,2}:\d{2})", "1970-01-01 ${1}")
    # Left to itself, polars would guess the order of 01/02/03.
    texts = texts.set(~texts.str.contains(r"^\d{4}\D"), None)
    try:
        return texts.str.to_datetime(time_zone="UTC", strict=False)
    except pl.exceptions.ComputeError:
        return texts.clear(len(texts))
