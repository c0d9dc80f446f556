"""Korean. `en.py` says what each list is for."""

EXAMPLES = [('{"price_krw": 30000}', "가격은 3만 원입니다.", "가격은 5만 원입니다.")]

UNITS = {"krw": "원"}
SCALES = {"1e3": "천", "1e4": "만", "1e8": "억"}
