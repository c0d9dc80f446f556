"""French. `en.py` says what each list is for."""

EXAMPLES = [
    (
        '{"livraison": "2026-08-04", "colis": 3}',
        "Vos trois colis sont prévus pour le 4 août.",
        "Vos trois colis sont prévus pour le 4 juillet.",
    )
]

MARKERS = "le les est et une pour vous votre sont des du avec dans au pas sur il reste coûte"
CONJUNCTION = "et mais"
CONTRAST = "mais"
AND = "et ou"
MONTHS = {
    "1": "janvier",
    "2": "février",
    "3": "mars",
    "4": "avril",
    "5": "mai",
    "6": "juin",
    "7": "juillet",
    "8": "août",
    "9": "septembre",
    "10": "octobre",
    "11": "novembre",
    "12": "décembre",
}
WEEKDAYS = {"0": "lundi", "1": "mardi", "2": "mercredi", "3": "jeudi", "4": "vendredi", "5": "samedi", "6": "dimanche"}
UNITS = {
    "%": "pour_cent",
    "metre": "mètre+",
    "km": "kilomètre+",
    "s": "secondes",
    "h": "heure+",
    "day": "jour+",
    "wk": "semaine+",
    "mo": "mois",
    "yr": "ans",
}
SCALES = {"1e3": "mille", "1e9": "milliard+"}
ABOUT = "environ près_de"
AT_LEAST = "plus_de"
AT_MOST = "moins_de"
LEVEL = "à"
TO = "à"
CALCULATIONS = {"sum": "en_tout", "difference": r"reste\w* écart", "ratio": "par moyenne"}
UP = "augmenté hausse"
DOWN = "baissé baisse"
GREETING = "bonjour merci malheureusement"
REQUEST = "veuillez"
REFUSAL = "ne_sais_pas"
YES = "oui"
NO = "non"
NEGATION = "pas sans aucune?"
ERROR_OPENING = "erreur(?=_?:)"
SUCCESS = "avec_succès (?:a|ont)_(?:bien_)?été j'ai"
TROUBLE = r"échou\w+ erreur refusée?"
FOUND = "^oui"
