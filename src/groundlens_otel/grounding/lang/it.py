"""Italian. `en.py` says what each list is for."""

EXAMPLES = [('{"consegna": "2026-06-09"}', "La consegna è il 9 giugno.", "La consegna è il 9 luglio.")]

MARKERS = "il gli è di che sono della per non ci costa suo tuo alle ha"
CONJUNCTION = "ma"
MONTHS = {
    "1": "gennaio",
    "2": "febbraio",
    "3": "marzo",
    "4": "aprile",
    "5": "maggio",
    "6": "giugno",
    "7": "luglio",
    "8": "agosto",
    "9": "settembre",
    "10": "ottobre",
    "11": "novembre",
    "12": "dicembre",
}
WEEKDAYS = {
    "0": "lunedì",
    "1": "martedì",
    "2": "mercoledì",
    "3": "giovedì",
    "4": "venerdì",
    "5": "sabato",
    "6": "domenica",
}
UNITS = {"%": "per_cento", "min": "minuti", "day": "giorni", "wk": "settimane", "mo": "mesi", "yr": "anni"}
SCALES = {"1e6": "milioni", "1e9": "miliardi"}
GREETING = "ciao grazie"
REFUSAL = "non_(?:lo_)?so"
NEGATION = "non(?!-) senza"
SUCCESS = "con_successo è_stat[oa]"
SOURCE = "fonte"
CITING = "fonte"
