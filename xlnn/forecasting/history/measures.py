"""What headers say of the amounts beneath them, where the numbers alone cannot tell."""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from xlnn.table.base import Column
from xlnn.table.header_words import names_a_count, names_a_percentage, split_words, word_set
from xlnn.table.tidy.totals import TOTAL_LABEL

_HEADLINES = word_set(
    "sales revenue revenues turnover demand amount total umsatz absatz betrag ventes montant "
    "ventas importe vendite importo vendas omzet"
)
_PRICES = word_set("price prices preis prix precio prezzo preço")
_RATES = _PRICES | word_set(
    "rate ratio share index score rating occupancy utilisation utilization temperature temp "
    "humidity speed"
)
_AVERAGES = word_set("average avg mean median")
_SUMMED = word_set("total subtotal extended ext line amount paid x")
_STOCKS = word_set("balance inventory stock headcount backlog fte mrr arr bestand saldo solde")
_COSTS = word_set("cost costs cogs expenses spend wages salaries overheads kosten")
_RESULTS = word_set("profit margin ebit ebitda gewinn")
_OTHERS = word_set(
    "units quantity qty volume orders income tax actual visits visitors customers promo promotion "
    "holiday menge discount"
)
_FLOWS = _HEADLINES | _COSTS | _OTHERS | word_set("value fee fees charges hours count sold")
_COMPARISONS = word_set(
    "budget target forecast variance difference last prior previous py ly ytd mtd cumulative"
)
_MEASURES = _HEADLINES | _RATES | _AVERAGES | _STOCKS | _COSTS | _RESULTS | _OTHERS | _COMPARISONS
_MEASURES |= word_set("net gross vat")
_PREPOSITIONS = word_set("of at per in on to from for by with after before incl excl pro")


def is_headline(name: str) -> bool:
    """'Sales' or 'Revenue', which a table is more likely kept for than its other amounts."""
    return not _HEADLINES.isdisjoint(split_words(name)) and not _names_a_rate(name)


def is_comparison(name: str) -> bool:
    """'Budget', 'Last year' or 'YTD', which stand beside the amounts and are no more of them."""
    words = split_words(name)
    return not _COMPARISONS.isdisjoint(words) or words[:2] == ("running", "total")


def is_rate(column: Column) -> bool:
    """'Price' or a percentage, of which a sum means nothing. A discount can be money too."""
    if _subject(column.name)[-1] == "discount" and (np.abs(column.values[column.filled]) < 1).all():
        return True
    in_percent = "%" in f"{column.number_format}{column.type.unit}"
    return in_percent or names_a_percentage(column.name) or _names_a_rate(column.name)


def is_what_was_paid(column: Column, others: Sequence[Column]) -> bool:
    """'Sale price' in a list with no quantity and no other takings; never 'Unit price'."""
    words = {*split_words(column.name)}
    if _PRICES.isdisjoint(words) or words & {"unit", "per", "pro", *_AVERAGES}:
        return False
    numbers = (other.name for other in others if other.type.kind == "number")
    return not any(is_headline(name) or names_a_count(name) for name in numbers)


def is_stock(name: str) -> bool:
    """'Balance', which adds up across accounts but not over time; not 'Stock sold'."""
    *_, noun = [word for word in _subject(name) if word != "level"] or [""]
    return noun in _STOCKS or split_words(name)[-2:] == ("in", "stock")


def names_a_measure(name: str) -> bool:
    """'Store visits', as opposed to 'Store'."""
    return not _MEASURES.isdisjoint(split_words(name))


def is_total(name: str) -> bool:
    """'Total' or 'All regions'. Only the arithmetic can prove it."""
    return bool(TOTAL_LABEL.search(name))


def name_one_measure(names: Sequence[str]) -> bool:
    """Whether they are like North and South, and not like Units and Revenue."""
    return len({_MEASURES.intersection(split_words(name)) for name in names}) == 1


def are_measures(labels: Sequence[str]) -> bool:
    """Whether labels are like Revenue, Costs and Profit, and not like Online sales and Retail."""
    named = [label for label in labels if names_a_measure(label)]
    words = {word for label in labels for word in _subject(label)}
    is_account = words & _RESULTS or (words & _COSTS and words & _HEADLINES - _SUMMED)
    if is_account or any(map(names_a_percentage, labels)):
        return len(labels) > 1
    return 2 * len(named) > len(labels) and not name_one_measure(named)


def common_words(names: Sequence[str]) -> list[str]:
    """Return the words that all the names have, such as 'Sales' in 'Sales North'."""
    first, *others = (re.findall(r"[^\W\d_]{3,}", name) for name in names)
    return [word for word in first if all(word in other for other in others)]


def _subject(name: str) -> list[str]:
    """Return the words that say what is measured: 'sales' in 'Sales at list price (net)'."""
    first, *rest = split_words(re.sub(r"(?<=.)[(\[].*", "", name))
    return [first, *takewhile(lambda word: word not in _PREPOSITIONS, rest)]


def _names_a_rate(name: str) -> bool:
    """'Sales price' or 'Cost per unit', but not 'Total price' or 'Flat rate sales'."""
    words, subject = split_words(name), _subject(name)
    if not _AVERAGES.isdisjoint(subject):
        return True
    if not _SUMMED.isdisjoint(subject) or "*" in name or "\N{MULTIPLICATION SIGN}" in name:
        return False
    if words[:2] == ("unit", "cost") or words[-2:] == ("per", "unit"):
        return True
    return next((word for word in reversed(subject) if word in _RATES | _FLOWS), "") in _RATES
