"""Portuguese. `en.py` says what each list is for."""

EXAMPLES = [('{"reembolso_brl": 289.9}', "O seu reembolso é de R$ 289,90.", "O seu reembolso é de R$ 298,90.")]

MARKERS = "os não é são uma um em da dos você seu sua há com custa tem"
CONJUNCTION = "mas"
MONTHS = {
    "1": "janeiro",
    "2": "fevereiro",
    "3": "março",
    "4": "abril",
    "5": "maio",
    "6": "junho",
    "7": "julho",
    "8": "agosto",
    "9": "setembro",
    "10": "outubro",
    "11": "novembro",
    "12": "dezembro",
}
WEEKDAYS = {
    "0": "segunda-feira",
    "1": "terça-feira",
    "2": "quarta-feira",
    "3": "quinta-feira",
    "4": "sexta-feira",
    "5": "sábado",
    "6": "domingo",
}
UNITS = {"day": "dias", "brl": "reais"}
SCALES = {"1e6": "milhões", "1e9": "bilhões"}
GREETING = "olá obrigad[oa]"
REFUSAL = "não_sei"
YES = "sim"
NEGATION = "não sem"
SUCCESS = "com_sucesso"
