"""Chinese. `en.py` says what each list is for."""

EXAMPLES = [('{"price_cny": 368}', "价格是三百六十八元。", "价格是三百八十六元。")]

UNITS = {
    "mg": "毫克",
    "g": "克",
    "kg": "公斤 千克",
    "cm": "厘米",
    "metre": "米",
    "km": "公里",
    "s": "秒",
    "min": "分钟",
    "h": "小时",
    "day": "天",
    "mo": "个月",
    "usd": "美元",
    "eur": "欧元",
    "jpy": "日元",
    "cny": "元",
}
SCALES = {"1e3": "千", "1e4": "万 萬", "1e6": "百万", "1e7": "千万", "1e8": "亿 億", "1e12": "兆"}
ABOUT = "约"
ABOUT_AFTER = "左右"
CALCULATIONS = {"sum": "总 共", "difference": "剩 差", "ratio": "平均 每"}
GREETING = "你好 您好 谢谢"
REFUSAL = "不知道"
NEGATION = "不 没 無 无 未"
SUCCESS = "成功"
TROUBLE = "失败"
