"""What a header's words suggest about its column."""

import re
from functools import lru_cache

from xlnn.sheet import MAX_COLUMNS


def word_set(words: str) -> frozenset[str]:
    """Return the words of a vocabulary that is written as one text."""
    return frozenset(words.split())


_IDENTIFIER = word_set(
    "id ids uuid guid key ref reference serial sku isbn ssn mrn vin iban identifier phone "
    "telephone mobile"
)
_NUMBERED = word_set(
    "no nr num number nbr # № code nummer numéro número numero código codice номер"
)
_COUNTER = word_set("row index idx rownames obs record seq sl sr unnamed")
_DOCUMENTS = word_set(
    "order invoice ticket receipt transaction booking claim policy auftrag bestell rechnung "
    "vertrag commande facture contrat pedido factura ordine fattura заказа"
)
_TWO_FACED = word_set("index reference mobile account key row record")
_INDIVIDUALS = word_set(
    "customer cust client patient subject participant respondent user member employee student "
    "person account household donor applicant borrower guest player driver animal kunde "
    "kunden mitarbeiter teilnehmer proband mitglied cliente paciente paziente usuario usuário "
    "utente empleado employé salarié alumno aluno élève utilisateur klant patiënt kund klient "
    "клиент клиента пациент 客户 顧客 患者 用户"
)
_CATEGORIES = word_set(
    "product item sku store shop branch region area zone category class type group department "
    "dept channel brand model country state city district segment plan status color colour "
    "supplier vendor warehouse promo campaign"
)
_PERIODS = word_set(
    "t time day week wk month quarter period zeit tag woche kw monat quartal periode temps jour "
    "semaine mois trimestre période tiempo día dia semana mes mês periodo período giorno "
    "settimana mese dag maand vecka день неделя месяц 日 周 週 月"
)
_MEASUREMENTS = _PERIODS | word_set(
    "x days weeks months year years hour hours minute minutes second seconds age dose step "
    "level depth distance length size temperature temp "
    "celsius speed weight height width epoch cycle trial round rank experience tenure quantity "
    "qty count units price load angle voltage pressure frequency concentration"
)
_CLASSES = word_set(
    "class classes label category type kind code species group cluster segment status digit"
)
_COUNTS = word_set("count counts qty quantity units times anzahl nombre cantidad quantité aantal")
_PERCENTAGES = word_set("percent percentage pct prozent pourcentage porcentaje")
_SHARES = word_set("share rate proportion fraction probability occupancy utilisation utilization")
_YEAR = word_set("year yr fy jahr année annee año ano anno jaar år rok season 年")
_ORIGINS = word_set("birth birthday born dob built founded")
_EVENTS = word_set(
    "holiday holidays event events note notes comment comments remark remarks promo promotion "
    "flag feiertag bemerkung férié festivo feriado"
)
_DATE = word_set("date datum fecha dob timestamp")
_POSTCODE = word_set("zip zipcode postcode postal plz pincode fips")


@lru_cache(maxsize=MAX_COLUMNS)  # each header is asked about a dozen times
def split_words(name: str) -> tuple[str, ...]:
    """Return a header's words in lower case; one empty word if it has none."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    plain = re.sub(r"\bn\.?[°º]", "№ ", spaced.casefold())
    *words, last = re.findall(r"[^\W\d_]+|[#№]", plain) or [""]
    if glued := re.fullmatch(r"(.+?)s?(?:nummer|nr|编号|番号)", last):  # Rechnungsnummer
        return (*words, glued[1], "number")
    if last.endswith("id") and last[:-2] in _INDIVIDUALS | _DOCUMENTS | _CATEGORIES | _COUNTER:
        return (*words, last[:-2], "id")
    words = [*words, last]
    # 'N° de client' is 'client N°' the other way round, but 'Number of rooms' is a count.
    owner = [word for word in words[1:] if word not in ("de", "du", "di", "del", "do")]
    if words[0] in _NUMBERED and len(owner) == 1 and owner[0] in _INDIVIDUALS | _DOCUMENTS:
        return (*owner, words[0])
    return tuple(words)


def names_an_identifier(name: str) -> bool:
    """'Order ID', 'Invoice No' or 'Row', but not 'No of rooms' or 'Phone calls'."""
    words = split_words(name)
    return (
        words[-1] in _IDENTIFIER | _NUMBERED
        or words[0] == "id"
        or set(words) <= _COUNTER | _DOCUMENTS | _INDIVIDUALS
    )


def names_an_individual(name: str) -> bool:
    """'Customer', 'Patient name' or 'User ID', but not 'Customer type'."""
    words = set(split_words(name))
    return bool(words & _INDIVIDUALS or words == {"id"}) and words <= (
        _INDIVIDUALS | _IDENTIFIER | _NUMBERED | {"name", "email"}
    )


def names_a_key(name: str) -> bool:
    """'Machine ID' or 'Order No', but not 'Cylinder number', which may well be a count."""
    words = split_words(name)
    return names_an_identifier(name) and (
        words[-1] not in _NUMBERED or not (_DOCUMENTS | _INDIVIDUALS).isdisjoint(words)
    )


def may_name_an_amount(name: str) -> bool:
    """'Claim' or 'Index', which head sums of money and scores as well as identifiers."""
    words = split_words(name)
    return len(words) == 1 and words[0] in _DOCUMENTS | _TWO_FACED


def names_a_category(name: str) -> bool:
    """'Region' or 'Product type'."""
    return not _CATEGORIES.isdisjoint(split_words(name))


def names_a_class(name: str) -> bool:
    """'Label' or 'Fault type'."""
    return split_words(name)[-1] in _CLASSES


def names_a_count(name: str) -> bool:
    """'Claim count', 'Number of children' or 'n_visits', but not 'Room number'."""
    words = split_words(name)
    return not _COUNTS.isdisjoint(words) or (len(words) > 1 and words[0] in _NUMBERED | {"n"})


def names_a_percentage(name: str) -> bool:
    """'Yield (%)' or 'Percent passed', but not 'Sales with 20% VAT'."""
    has_sign = "%" in re.sub(r"\b\d\d?\d? ?%", "", name)
    return has_sign or not _PERCENTAGES.isdisjoint(split_words(name))


def names_a_share(name: str) -> bool:
    """'Market share' or 'Pass rate', but also 'Hourly rate': the values must bear it out."""
    return not _SHARES.isdisjoint(split_words(name))


def names_a_group(name: str) -> bool:
    """'Region', 'Month' or a pivot table's 'Row Labels'."""
    return names_a_category(name) or names_a_period(name) or name.casefold() == "row labels"


def names_an_event(name: str) -> bool:
    """'Holiday' or 'Comment', which belongs to its own row alone."""
    return not _EVENTS.isdisjoint(split_words(name))


def names_a_measurement(name: str) -> bool:
    """'Dose', 'Week', or anything with a unit in brackets."""
    return not _MEASUREMENTS.isdisjoint(split_words(name)) or bool(re.search(r"\(.+\)", name))


def names_a_period(name: str) -> bool:
    """'Week' or 'Month no', but not 'Time on site'."""
    words = set(split_words(name)) - _NUMBERED
    return bool(words) and words <= _PERIODS | _YEAR


def names_an_origin(name: str) -> bool:
    """'Year built' or 'Date of birth', which give a thing's age and not when it was observed."""
    return not _ORIGINS.isdisjoint(split_words(name))


def names_a_year(name: str) -> bool:
    """'Year' or 'FY'."""
    return not _YEAR.isdisjoint(split_words(name))


def names_a_date(name: str) -> bool:
    """'Order date' or 'Date of birth', but not 'Sales to date'."""
    words = split_words(name)
    return not _DATE.isdisjoint((words[0], words[-1])) and words[-2:] != ("to", "date")


def names_a_code(name: str) -> bool:
    """'Zip', 'Region code' or 'Store ID', whose numbers stand for kinds of thing."""
    *before, last = split_words(name)
    if last in _POSTCODE:
        return True
    kinds = _CATEGORIES | _POSTCODE | {"post"}
    return last in ("code", "id") and bool(before) and before[-1] in kinds
