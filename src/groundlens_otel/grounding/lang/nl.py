"""Dutch. `en.py` says what each list is for."""

EXAMPLES = [
    (
        '{"termijn_dagen": 14}',
        "De termijn is veertien dagen voor een retour.",
        "De termijn is 40 dagen voor een retour.",
    )
]

MARKERS = "het een van zijn niet voor uw met er op nog kost wordt"
CONJUNCTION = "maar"
MONTHS = {
    "1": "januari",
    "2": "februari",
    "3": "maart",
    "4": "april",
    "5": "mei",
    "6": "juni",
    "7": "juli",
    "8": "augustus",
    "9": "september",
    "10": "oktober",
    "11": "november",
    "12": "december",
}
WEEKDAYS = {
    "0": "maandag",
    "1": "dinsdag",
    "2": "woensdag",
    "3": "donderdag",
    "4": "vrijdag",
    "5": "zaterdag",
    "6": "zondag",
}
UNITS = {"%": "procent", "day": "dagen", "mo": "maanden"}
SCALES = {"1e6": "miljoen", "1e9": "miljard"}
ABOUT = "ongeveer"
CALCULATIONS = {"sum": "totaal samen"}
NEGATION = "niet geen zonder"
