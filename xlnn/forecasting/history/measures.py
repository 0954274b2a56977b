"""What headers say of the amounts beneath them, where the numbers alone cannot tell."""

import re
from collections.abc import Sequence

from xlnn.table.base import Column
from xlnn.table.header_words import names_a_percentage, split_words, word_set
from xlnn.table.tidy.totals import TOTAL_LABEL

_HEADLINES = word_set(
    "sales revenue revenues turnover demand amount total umsatz absatz betrag ventes montant "
    "ventas importe vendite importo vendas omzet"
)
_RATES = word_set(
    "price prices rate ratio share average avg mean index score rating discount temperature "
    "temp humidity speed preis prix precio prezzo preço"
)
_SUMMED = word_set("total extended amount")
_STOCKS = word_set("balance inventory stock headcount backlog bestand saldo solde")
_OTHERS = word_set(
    "units quantity qty volume orders cost costs expenses spend profit margin income tax budget "
    "target actual forecast visits visitors customers promo promotion holiday menge kosten"
)
_MEASURES = _HEADLINES | _RATES | _STOCKS | _OTHERS


def is_headline(name: str) -> bool:
    """'Sales' or 'Revenue', which a table is more likely kept for than its other amounts."""
    return not _HEADLINES.isdisjoint(split_words(name)) and not _names_a_rate(name)


def is_rate(column: Column) -> bool:
    """'Price' or a percentage, of which a sum means nothing."""
    in_percent = "%" in f"{column.number_format}{column.type.unit}" or names_a_percentage(
        column.name
    )
    return in_percent or _names_a_rate(column.name)


def is_stock(name: str) -> bool:
    """'Balance', which adds up across accounts but not over time; not 'Stock sold'."""
    return split_words(name)[-1] in _STOCKS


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
    return 2 * len(named) > len(labels) and not name_one_measure(named)


def common_words(names: Sequence[str]) -> list[str]:
    """Return the words that all the names have, such as 'Sales' in 'Sales North'."""
    first, *others = (re.findall(r"[^\W\d_]{3,}", name) for name in names)
    return [word for word in first if all(word in other for other in others)]


def _names_a_rate(name: str) -> bool:
    """'Unit price', but not 'Total price' or 'Discount amount'."""
    words = split_words(name)
    return not _RATES.isdisjoint(words) and _SUMMED.isdisjoint(words)
