"""Japanese. `en.py` says what each list is for."""

EXAMPLES = [('{"date": "2026-04-08"}', "お届けは4月8日です。", "お届けは4月18日です。")]

UNITS = {
    "min": "分間",
    "h": "時間",
    "day": "日間",
    "wk": "週間",
    "mo": "ヶ月 か月",
    "usd": "ドル",
    "eur": "ユーロ",
    "jpy": "円",
}
ABOUT = "約"
CALCULATIONS = {"sum": "合計", "difference": "残り"}
GREETING = "こんにちは"
REFUSAL = "わかりません"
NEGATION = "ません ない"
SUCCESS = "完了"
TROUBLE = "失敗"
