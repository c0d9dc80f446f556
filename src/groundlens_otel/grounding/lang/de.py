"""German. `en.py` says what each list is for."""

EXAMPLES = [
    (
        '{"lieferung": "2026-03-04", "preis_eur": 1299.5}',
        "Die Lieferung kommt am 4. März und kostet 1.299,50 Euro.",
        "Die Lieferung kommt am 14. März und kostet 1.299,50 Euro.",
    ),
    ("Der Umtausch ist nicht möglich.", "Der Umtausch ist leider nicht möglich.", "Der Umtausch ist möglich."),
]

MARKERS = """der das ist und nicht ein eine mit für sind sie ihr ihre wird von im auf den noch beträgt kostet bei
    zu auch nach wurde hat gibt uhr"""
CONJUNCTION = "und aber"
CONTRAST = "aber sondern"
AND = "und oder"
MONTHS = {
    "1": "januar jänner",
    "2": "februar",
    "3": "märz",
    "4": "april",
    "5": "mai",
    "6": "juni",
    "7": "juli",
    "8": "august",
    "9": "september",
    "10": "oktober okt",
    "11": "november",
    "12": "dezember dez",
}
WEEKDAYS = {
    "0": "montag",
    "1": "dienstag",
    "2": "mittwoch",
    "3": "donnerstag",
    "4": "freitag",
    "5": "samstag",
    "6": "sonntag",
}
UNITS = {
    "%": "prozent",
    "mg": "milligramm",
    "g": "gramm",
    "kg": "kilogramm",
    "s": "sekunden",
    "min": "minuten",
    "h": "stunde stunden",
    "day": "tag tage tagen werktage werktagen",
    "wk": "woche wochen",
    "mo": "monat monate monaten",
    "yr": "jahr jahre jahren",
    "gbp": "pfund",
    "chf": "franken",
    "°c": "grad_celsius",
}
SCALES = {"1e3": "tsd tausend", "1e6": "mio millionen", "1e9": "mrd milliarde milliarden"}
ABOUT = "etwa rund ungefähr knapp"
AT_LEAST = "über mehr_als"
AT_MOST = "unter weniger_als"
LEVEL = "auf von"
FROM = "von"
TO = "auf"
CALCULATIONS = {
    "sum": r"\w*gesamt\w* zusammen",
    "difference": r"noch übrig verbleib\w+ mehr weniger",
    "ratio": r"pro je durchschnitt\w*",
}
UP = "stieg gestiegen"
DOWN = "sank gesunken fiel"
GREETING = "hallo danke vielen_dank guten_tag gerne leider"
REQUEST = "bitte"
REFUSAL = "weiß_(?:ich_|es_)?(?:leider_)?nicht"
YES = "ja"
NO = "nein"
NEGATION = r"nicht kein\w* ohne"
DENYING_VALUE = "nicht nein"
CONDITION = "wenn falls sofern"
ERROR_OPENING = "fehler(?=:)"
SUCCESS = "erfolgreich wurden? habe_ich ich_habe"
TROUBLE = r"fehl\w+ abgelehnt"
FOUND = "^ja"
SOURCE = "quelle"
CITING = "quelle"
