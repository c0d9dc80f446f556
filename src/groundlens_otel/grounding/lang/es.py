"""Spanish. `en.py` says what each list is for."""

EXAMPLES = [('{"plazo_dias": 30}', "El plazo es de treinta días.", "El plazo es de 60 días.")]

MARKERS = "el los las y por para su está son hay del con quedan cuesta tiene"
CONJUNCTION = "pero"
CONTRAST = "pero"
MONTHS = {
    "1": "enero",
    "2": "febrero",
    "3": "marzo",
    "4": "abril",
    "5": "mayo",
    "6": "junio",
    "7": "julio",
    "8": "agosto",
    "9": "septiembre",
    "10": "octubre",
    "11": "noviembre",
    "12": "diciembre",
}
WEEKDAYS = {"0": "lunes", "1": "martes", "2": "miércoles", "3": "jueves", "4": "viernes", "5": "sábado", "6": "domingo"}
UNITS = {
    "%": "por_ciento",
    "metre": "metros",
    "km": "kilómetros",
    "s": "segundos",
    "min": "minutos",
    "h": "hora+",
    "day": "día+",
    "wk": "semana+",
    "mo": "meses",
    "yr": "año+",
    "usd": "dólares",
}
SCALES = {"1e3": "mil", "1e6": "millones millón", "1e9": "mil_millones"}
ABOUT = "aproximadamente unos unas cerca_de alrededor_de"
AT_LEAST = "más_de"
AT_MOST = "menos_de"
CALCULATIONS = {"difference": "quedan? diferencia más menos", "ratio": "cada promedio"}
UP = "subió aumentó"
DOWN = "bajó cayó"
GREETING = "hola gracias"
REQUEST = "por_favor"
REFUSAL = "no_(?:lo_)?sé"
YES = "sí"
NEGATION = r"sin ning[uú]n\w*"
SUCCESS = r"con_éxito correctamente han?_sido he_\w+[ai]do"
TROUBLE = r"rechazad\w+ fall[oó]"
FOUND = "^sí"
SOURCE = "fuente"
CITING = "fuente"
