"""English. It has every list, so this file also says what each list is for."""

# The context, a right answer and a wrong one. They run as tests.
EXAMPLES = [
    ('{"delivery": "2026-03-04"}', "It arrives on 4 March.", "It arrives on 14 March."),
    ("Sale items cannot be returned.", "You can't return sale items.", "Sale items can be returned."),
]

# ---- Words

# Common words that no other language here has. They tell which language a text is in.
MARKERS = (
    "the is are and of you your with it that for has have at on there this to by from was were it's i what how who"
)
STOP_WORDS = """a about above after again all also am an and any are as at be because been before being below between
    both but by can cannot could did do does doing down during each either few for from further had has have having he
    her here hers him his how however i if in into is it its itself just may me might more most must my neither no nor
    not now of off on once only onto or other our ours out over own per same shall she should so some such than that the
    their theirs them then there these they this those though through to too under until up upon us very via was we were
    what when where whether which while who whom whose why will with within without would yes yet you your yours"""
# Forms that a stemmer does not join to their verb.
IRREGULAR = {
    "send": "sent",
    "write": "wrote written",
    "pay": "paid",
    "make": "made",
    "build": "built",
    "sell": "sold",
    "buy": "bought",
    "run": "ran",
    "find": "found",
    "win": "won",
    "take": "took taken",
    "give": "gave given",
    "keep": "kept",
    "hold": "held",
    "choose": "chose chosen",
    "begin": "began begun",
    "spend": "spent",
    "grow": "grew grown",
    "cancel": "cancelled cancelling cancellation",
}
PRONOUN = "it its they their he she his her this that"
CONJUNCTION = "and but while whereas although though however so because versus vs which"
CONTRAST = "but while whereas although though (?<!,_)however so because despite which who"
# What begins a new statement after a comma or an "and".
NEW_STATEMENT = r"""(?:also_)?(?:it|they|we|you|i|he|she|there|offers?|provides?|comes?|includes?|with|making)
    (?:also_)?(?:is|are|was|has|have|does|do|will|can)(?:n't)? (?:\w+_){1,2}(?:is|are|was|were|has)(?:n't)?"""
SUBJECT = r"""it they we you i he she there that's this_is
    (?:the|your|our|its|their)(?:_[\w#-]+){1,4}?_(?:is|are|was|were|ha[sd]|have|will|\w+ed)"""
AND = "and or"
COPULA = "is are was were be been remains? has now still currently got as"
PASSIVE = "by"
# Verbs whose two sides can change places.
SYMMETRIC = "met married merged joined partnered played faced borders matches equals versus vs near"

# ---- Values

MONTHS = {
    "1": "january jan",
    "2": "february feb",
    "3": "march mar",
    "4": "april apr",
    "5": "may",
    "6": "june jun",
    "7": "july jul",
    "8": "august aug",
    "9": "september sept sep",
    "10": "october oct",
    "11": "november nov",
    "12": "december dec",
}
WEEKDAYS = {
    "0": "monday",
    "1": "tuesday",
    "2": "wednesday",
    "3": "thursday",
    "4": "friday",
    "5": "saturday",
    "6": "sunday",
}
# By a symbol that values/measures.py knows. These are plain words, in which a final `+` is an optional s.
UNITS = {
    "%": "pct percent per_cent percentage",
    "bps": "basis_points",
    "mcg": "microgram+",
    "mg": "milligram+",
    "g": "gram+ gramme+",
    "kg": "kgs kilo+ kilogram+",
    "oz": "ounce+",
    "lb": "lbs pound+",
    "tonne": "tonnes ton+",
    "nm": "nanometer+ nanometre+",
    "mm": "millimeter+ millimetre+",
    "cm": "centimeter+ centimetre+",
    "metre": "meter+ metres",
    "km": "kilometer+ kilometre+",
    "inch": "inches",
    "ft": "foot feet",
    "yd": "yard+",
    "mi": "mile+",
    "m²": "square_meter+ square_metre+",
    "sqft": "sq_ft square_feet square_foot",
    "acre": "acres",
    "hectare": "hectares",
    "km²": "square_kilometer+ square_kilometre+",
    "mi²": "square_mile+",
    "µl": "microliter+ microlitre+",
    "ml": "milliliter+ millilitre+",
    "l": "liter+ litre+",
    "gal": "gallon+",
    "cup": "cups",
    "tbsp": "tablespoon+",
    "tsp": "teaspoon+",
    "ms": "millisecond+",
    "s": "sec+ second+",
    "min": "mins minute+",
    "h": "hr+ hour+",
    "day": "days business_day+ working_day+ calendar_day+ night+",
    "wk": "wks week+",
    "mo": "month+",
    "yr": "yrs year+",
    "fortnight": "fortnights",
    "decade": "decades",
    "m/s": "meters_per_second metres_per_second",
    "km/h": "kilometers_per_hour kilometres_per_hour",
    "mph": "miles_per_hour",
    "byte": "bytes",
    "kb": "kilobyte+",
    "mb": "megabyte+",
    "gb": "gigabyte+",
    "tb": "terabyte+",
    "w": "watt+",
    "kw": "kilowatt+",
    "mw": "megawatt+",
    "gw": "gigawatt+",
    "hp": "horsepower",
    "kwh": "kilowatt_hour+",
    "v": "volt+",
    "°c": "celsius degrees_celsius degrees_c deg_c",
    "°f": "fahrenheit degrees_fahrenheit degrees_f deg_f",
    "$": "dollar+",
    "usd": "us_dollar+",
    "cent": "cents",
    "eur": "euro+",
    "gbp": "pound+ british_pound+ pounds_sterling",
    "jpy": "yen japanese_yen",
    "cny": "yuan chinese_yuan",
    "inr": "rupee+ indian_rupee+",
    "chf": "franc+ swiss_franc+",
    "cad": "canadian_dollar+",
    "aud": "australian_dollar+",
    "mxn": "peso+ mexican_peso+",
    "kr": "kronor kroner",
}
SCALES = {
    "1e2": "hundred",
    "1e3": "k thousand+",
    "1e5": "lakh+",
    "1e6": "m mn mm million+",
    "1e7": "crore+",
    "1e9": "b bn billion+",
    "1e12": "tn trillion+",
}
PERIODS = {
    "hour": "h(?:ou)?r hourly",
    "day": "day night daily nightly",
    "week": "w(?:ee)?k weekly",
    "month": "mo month monthly",
    "year": "y(?:ea)?r annum yearly annual annually",
}
PER = "per an? each every"
DAYS_AWAY = {"1": "tomorrow overnight next_day day_after following_day", "-1": "yesterday day_before", "7": "next_week"}
ABOUT = r"""about around approx\w*\.? roughly nearly almost some circa ca\. close_to near an_estimated
    just_(?:over|under|shy_of)"""
ABOUT_AFTER = "or_so ish"
AT_LEAST = r"over above (?:more|greater)_than at_least exceed\w* upwards_of"
AT_MOST = "under below (?:less|fewer)_than"
FROM = "from"
TO = "to"
LEVEL = "to from at"  # "fell to 7" gives a level, and not the size of a fall
TAIL = r"end(?:ing|s)(?:_in|_with)? last_\w+_digits(?:_are)?"
EXAMPLE = r"e\.g\.? for_example for_instance such_as (?<!you_)(?<!would_)(?<!'d_)like format say"
# Before a number that points into the answer or its sources.
POINTER = r"""options? steps? passages? parts? points? items? choices? sources? documents? methods? tips? no\. day phase
    top rank"""
POINTER_AFTER = "word words sentences? bullets?"
# Words that call for a kind of calculation.
CALCULATIONS = {
    "sum": r"""total\w* sum altogether combined together in_all overall owe\w* comes?_to came_to adds? plus both
        includ\w+ across bring\w* between_them""",
    "difference": r"""differ\w+ remain\w* left leav\w+ more less fewer extra addition\w* sav[ei]\w* refund\w* chang\w+
        balance rest after short gap by up down \w+er_than cheaper net profit margin ahead behind away still another
        other increas\w+ decreas\w+ outstanding free availab\w+ apart minus discount gain\w* off to_go back exceed\w*
        need\w* spare over under new""",
    "ratio": r"""averag\w+ mean each per apiece a_head split share times ratio half twice rate
        a_(?:day|week|month|year) monthly daily weekly annual\w* yearly""",
}
HOW_MUCH = "how_(?:many|much|long|often) what_(?:do|will)_i_(?:owe|pay) cost bill"
UP = """rose rise risen increased grew growth gained climbed jumped higher surged soared rallied advanced profit raised
    inflow earned surplus"""
DOWN = """fell fall fallen dropped decreased declined shrank shrunk lost loss lower slipped dipped plunged tumbled
    reduced reduction cut slid shed contracted deficit"""
MORE = "up more above ahead"
LESS = "down less fewer below behind cheaper"
BELOW_ZERO = r"owe\w* overdra\w+ negative debt due below minus in_the_red arrears"
LEAST = "cheapest lowest fewest smallest shortest lightest coldest least"
MOST = "priciest highest largest biggest longest tallest heaviest warmest hottest busiest most top"
OF_PRICE = "cheapest priciest expensive"
RUNNER_UP = r"second third next \d+(?:nd|rd|th) one_of_the among_the at"
COMPARISON = r"than unlike like or instead with after before from replac\w+ against between"
STREETS = """St/Street Ave/Avenue Rd/Road Blvd/Boulevard Dr/Drive Ln/Lane Way Ct/Court Pl/Place Sq/Square Terrace
    Hwy/Highway Pkwy/Parkway"""
# Capitalised, but nobody's name.
NOT_NAMES = """mr mrs ms prof sir id ok pm utc gmt est edt cst cdt mst pst pdt cet cest bst faq url api pdf english
    internet wifi wi fi tv tvs north south east west inc ltd co corp note step option total christmas earth ceo cfo cto
    ai eta vat sku cpu ram dob pin hr us uk eu n s e w nobody somebody someone anyone everyone everybody everything
    nothing people"""
BEFORE_PLACE = "from to in at via through for of and between"
AFTER_NAME = "is was has had will wrote won led leads runs owns manages holds [a-z]{3,}ed"

# ---- Speech acts: how a clause begins

GREETING = r"""hi hello hey dear greetings good_(?:morning|afternoon|evening|day|luck) goodbye bye welcome thanks
    thank_you many_thanks sure(?:_thing)? certainly of_course absolutely ok(?:ay)? alright all_right great perfect
    excellent understood got_it no_problem no_worries my_pleasure you(?:'re|_are)_(?:very_|most_)?welcome sorry
    apologies well (?:best|kind|warm)_(?:regards|wishes) regards sincerely cheers take_care safe_travels unfortunately
    please (?:that's_|what_)?(?:an?_)?(?:good|great|excellent)_(?:question|news) there again so_much very_much"""
COURTESY = r"""thanks?_(?:you|for|so|again) (?:i_|we_)?hope (?:i_|we_)?(?:really_|truly_)?appreciate enjoy
    have_an?_(?:\w+_){1,3}(?:day|trip|time|one|evening|weekend|journey)
    (?:(?:i|we)(?:'m|'re|_am|_are|'d_be|_would_be)_|always_)?(?:\w+_){0,2}?(?:happy|glad|delighted|pleased)
    (?:i|we)(?:'m|'re|_am|_are)_here (?:i_|we_)?(?:\w+ly_)?apologi[sz]e (?:my_|our_)?apologies
    i_(?:\w+ly_)?understand_(?:your|how|that_this) (?:(?:i|we)(?:'m|'re|_am|_are)_(?:\w+_)?)?sorry
    (?:one|just_a)_moment"""
# A courtesy that leads straight into a claim.
PREFACE = r"""(?:please_|kindly_)(?:note|be_(?:aware|advised))(?:_that)? (?:i|we)_can_(?:confirm|see|tell_you)(?:_that)?
    (?:\S+_){0,3}(?:sorry|happy|glad|pleased)_to_(?:say|report|confirm|tell_you|inform_you|let_you_know)(?:_that)?
    i'm_afraid(?:_that)? (?:just_)?(?:so_you_know|to_let_you_know)(?:_that)?"""
LEAD_IN = r"here(?:'s|_is|_are) below_(?:is|are)"
QUESTION = r"""(?:would|could|can|shall|should|do|did|does|is|are|will|may|have)_(?:you|i|we|there|that|this|it)
    what which how when where who why want_me anything_else"""
OFFER = r"""let_(?:me|us)_know feel_free (?:do_not|don't)_hesitate just_(?:ask|say|tell) tell_me say_the_word
    (?:i|we)(?:_can|_could|_would|'d)(?!'t|_not|_recommend|_suggest) is_there_anything"""
PLAN = r"""let(?:_me|_us|'s) i(?:_will|'ll|_need|_should|_must|_want|_have_to|'m_going_to|_am_going_to)
    we(?:_need|'ll_need|_will_need|_should)"""
REQUEST = r"""please kindly you_(?:could|might|may_(?:want|wish)_to)_(?:also_|want_to_)?(?:try|ask|check|contact)"""
ADVICE = r"""(?:i|we)(?:'d|_would)?_(?:\w+ly_)?(?:recommend|suggest|advise) consider try (?:it's|it_is|it_may_be)_worth
    you_(?:could|might|should|may_want)"""
REFUSAL = r"""(?:i|we)(?:'m|'re|'ve|_am|_are|_was|_were|_have)?_(?:\w+ly_|still_)?(?:unable|not_(?:able|sure|certain))
    i_(?:\w+ly_|still_)?(?:can(?:no|')t|(?:could|do|did|was|have|wo)(?:_not|n't)|(?:have|found|see)_no)
    we_(?:could(?:_not|n't)|do(?:_not|n't)_know) unable_to_(?:answer|determine|find|provide|say) no_idea
    can(?:no|')t_be_(?:determined|answered) (?:not_possible|impossible)_to_(?:say|tell|determine|answer)"""
# That the evidence is silent. What it is silent on follows or, for the second list, comes before.
SILENCE = r"""(?:do|does|did)(?:_not|n't)_(?:\w+ly_)?(?:say|mention|state|specify|address|indicate|name|tell|report)
    (?:document|passage|context|source|text|article|result|record|data|output)s?_\w+(?:_not|n't)_(?:contain|include)
    (?:do|does|did)(?:_not|n't)_(?:\w+ly_)?(?:provide|give|list|show|point_to)
    (?:no|not_enough|insufficient)_(?:\w+_)?(?:information|mention|details?)
    (?:says?|has|have|is|there's)_nothing_(?:on|about|in) (?:is|are)_silent nothing_in_the"""
SILENCE_AFTER = r"""(?:not|\w+n't)_(?:\w+ly_)?(?:mentioned|specified|stated|come_up)
    (?:not|\w+n't)_(?:provided|given|listed|covered|included|available)_in_the"""
WHY_OR_WHICH = "why which"
# Words for the evidence itself, which are not what it is silent on.
OF_THE_TEXT = """text document passage context source article information data result provided given specific
    explicitly anything regarding details exact"""
# Stop words, which tell advice and small talk from a statement of fact. The network sees which of these a claim has.
MANNERS = {
    "to_reader": "you your you're you'll you'd",
    "of_self": "i i'm i've i'll me my let's",
    "hedged": "would could might may should if",
    "adding": "also too plus additionally",
    "stating": "is are was were has includes comes",
    "explaining": "because due since as caused driven",
    "concluding": "so therefore means thus",
}
# Words that may stand before any of those.
OPENER = "and but so also otherwise alternatively meanwhile now first next then just however finally or"
# The speaker has done something. The verb follows.
REPORT = (
    r"""(?:i|we)(?:'ve|_have|_had)?(?:_(?:just|now|already|also|then|successfully|gone_ahead_and|went_ahead_and))*"""
)
DONE = r"""\w{2,}(?<!e)ed sent resent made set paid put done written wrote built sold bought reset shut ran run took
    taken gave"""
# What one may do without changing anything.
LOOKED = """tried attempted checked looked searched asked needed encountered reviewed noticed identified compared used
    examined analyzed analysed calculated counted verified confirmed located retrieved listed included assumed wanted
    queried gathered inspected excluded ranked sorted summarized based required requested received"""
YES = "yes yep correct"
NO = "no nope"
YES_NO_QUESTION = "is are was were do does did can could will would has have may should am"

# ---- Polarity and modality

NEGATION = r"""not(?!_(?:only|just|all)\b)
    no(?!\._?[\w-]{0,8}\d|_(?:more|less|fewer|later)_than|_(?:wonder|doubt|matter)) never none nobody nothing neither
    nor without cannot lack\w* absen\w+ un(?:able|available|supported|likely) ineligible prohibit\w* forbid\w*
    (?:banned|barred)(?!_for) disallow\w* exclud\w+ exempt disabled impossible avoid (?:fail(?:s|ed)?|yet|refus\w+)_to
    out_of(?=_(?:stock|service|order)) sold_out rather_than instead_of (?<!,_)free_(?:of|from)(?!_charge)
    (?:is|are|was|were|has|have|had|ca|wo|do|does|did|could|would|should|must|need)n't"""
# A denial of the noun that follows, and not of the whole clause.
NOUN_NEGATION = "no without"
# A denial of the words before it.
DENYING_PREDICATE = r"""(?:is|are|was|were|has|have|ca|can|will|wo|does|do)(?:n't|_?not|_(?:\w+ly_)?not|_no_longer)
    (?:is|are|was|been)_(?:\w+_)?(?:un(?:available|supported)|disabled|excluded|prohibited|forbidden|banned|missing|blocked|out_of|sold_out|off|false|inactive|extra)"""
DENYING_VALUE = "no none not false off disabled unavailable"
DENYING_PREFIX = r"non-? un(?!der|install) in(?=\w+(?:ble|ive|ect|ate|ent|id)\b) dis(?=[ac]\w+ed\b)"
# Words by which a clause may deny something with no "not".
IMPLIED_DENIAL = "optional missing lifted free_to is_(?:off|free) intact illegal until only"
# Words that carry a "not" and little else: in "pets are not allowed", it is the pets that are denied.
LIGHT = """allowed permitted able possible available please note unfortunately currently include use get need eligible
    accepted offered provided longer bring take welcome sorry afraid make go come require apply"""
CONDITION = "if unless whether when until except only as_long_as in_case should_you provided_that once"
EXCEPTION = "except but closed shut other_than apart_from"
NO_CONDITION = "regardless whether_or_not whatever always in_all_cases with_or_without no_matter automatically"
WISH = r"(?:i|we)(?:'d|_would|_(?:\w+ly_|don't_|do_not_)?(?:need|want|wish|hope))"
MODALITIES = {
    "optional": r"""optional\w* encouraged recommended voluntary (?:not|\w+n't)_(?:required|mandatory|have_to|need)
        need(?:_not|n't) may(?!_not|_\d) can(?!'t) if_you_(?:like|wish|want)""",
    "required": r"must ha(?:ve|s)_to required? requires mandatory compulsory obliged shall needs?_to",
    "tentative": r"""might could possibl[ey] perhaps probably likely seems? appears? propos\w+ suggest\w* considering
        plans?_to planned expect\w+ estimat\w+ reportedly alleged\w* rumou?red hopes?_to intends?_to would""",
    "settled": r"""approved decided adopted confirmed agreed guarantee\w* definitely certainly proven proved enacted
        signed will""",
}
OBLIGED = r"must ha(?:ve|s)_to required? requires mandatory compulsory obliged shall"
SWEEPING = r"""always any\w* every\w* all regardless whatever whenever whether_or_not no_matter guarantee\w*
    automatic\w* even_(?:if|without) definitely certain\w* unlimited unconditional\w*"""
WEAK_MODAL = "can will would"  # too common to say by themselves how binding something is
NOW = "now new updated changed no_longer"
PAST = r"was were had previous\w* original\w* earlier before old used_to initially from"
# Each word on the left contradicts each on the right.
OPPOSITES = {
    "open reopened unresolved": "closed shut resolved",
    "approved accepted granted": "rejected denied declined refused",
    "passed succeeded successful success green": "failed failure unsuccessful",
    "active enabled": "inactive disabled suspended deactivated",
    "confirmed": "cancelled",
    "paid": "unpaid overdue",
    "online": "offline",
    "public": "private",
    "healthy": "unhealthy degraded",
    "valid": "invalid expired",
    "locked": "unlocked",
    "delivered completed approved": "pending",
    "required mandatory compulsory": "optional",
    "won": "lost",
}
# Pairs that often contradict, though a text may well use both.
CONTRARIES = """more/less more/fewer higher/lower above/below over/under before/after earlier/later faster/slower
    better/worse best/worst longer/shorter larger/smaller cheaper/dearer up/down increase/decrease rose/fell
    improve/worsen highest/lowest most/least first/last include/exclude add/remove start/stop enable/disable allow/deny
    buy/sell profit/loss always/never positive/negative minimum/maximum inside/outside early/late strong/weak
    ahead/behind all/none safe/unsafe keep/delete support/oppose likely/unlikely on/off with/without both/either"""
# A claim with a word on the left cannot be true of a status on the right.
RULED_OUT = {
    "cancelled refunded": "shipped dispatched transit delivered processing scheduled active paid",
    "delivered arrived": "shipped dispatched transit processing delayed cancelled",
    "shipped dispatched": "processing pending preparing backordered cancelled",
    "completed finished done": "running queued progress failed",
    "submitted published sent": "draft",
    "active": "expired",
    "expired": "active",
    "running": "stopped crashed terminated failed",
}
THWARTED = "blocked refused rejected denied declined failed still_needs? awaiting"
NO_VALUE = r"unknown unclear information missing pending awaiting waiting yet tbd empty blank un\w+ed 0 zero will"

# ---- Outcomes

# How a tool's result says that it failed: at its start, and at the end of a short sentence.
ERROR_OPENING = r"""traceback_\(most failed (?:could_not|couldn't|unable_to|cannot)(?=_\w)
    an?_(?:\w+_)?error_(?:has_)?occurred not_(?:sent|saved|possible|updated|applied|allowed|permitted|authori[sz]ed)
    no_such (?:[\w.]*(?:error|exception)|fatal|failure)(?=\W*$|_?[:(\[-]|_\d{3}|_(?:while|when|in|code|\w+ing)\b)
    (?:http\S*_)?[45]\d\d:?_(?:bad|unauth|forbid|not|conflict|too|internal|service|gateway|unproc|client|server)\w*"""
ERROR_ENDING = r"""failed timed_out denied declined refused rejected not_found does_not_exist unauthorized forbidden
    limit_exceeded blocked_by_policy.* unchanged"""
ERROR_CAUSE = "after with due by"
ERROR_STATUS = r"\w*error\w* fail\w* denied declined rejected timed?.?out not.found unauthori\w+ forbidden blocked"
NOTHING_FOUND = r"""(?:no|0|zero)_(?:[\w-]+_){0,4}(?:results?|match\w*|rows?|records?|hits|found|returned)
    nothing_(?:was_)?found (?:\w+_){0,2}(?:found|returned)_(?:no|0|nothing) empty_(?:set|result|dataframe)"""
CHANGED = r"updated changed modified success\w* saved applied"
SUCCESS = r"""success\w* ^done ^sorted ^\w+_complete (?:is|are)_now you're_now all_set all_done (?:went|gone)_through
    on_(?:its|the|their)_way taken_care_of good_to_go is_(?:yours|live|complete|ready|gone|in_place|up_and_running)"""
TROUBLE = r"""errors? fail\w* unsuccessful\w* (?:a|an|some)_(?:\w+_)?(?:problem|issue) trouble declined denied rejected
    refused blocked bounced timed time-?out invalid insufficient wrong expired exceeded missing is_down offline
    unreachable too_(?:low|late|many|large) empty zero 0 try_again retry already still remains? limit"""
# How a result says that something has not happened yet, or has gone wrong. And how an answer holds something back.
UNFINISHED = r"""pending await\w* wait\w* drafts? queued requested in_progress (?:under|in)_review on_hold held
    partial\w* incomplete unsigned unpaid unassigned unsent tentative proposed remaining outstanding
    (?:needs?|requires?)_\w+"""
SETBACK = r"""fail\w* errors? rejected denied declined refused blocked skipped bounced abort\w+ conflicts? timed_out
    unavailable cannot could_not unable missing expired not_\w+(?:ed|ent|aid|ound)"""
RESERVATION = "yet but however though although except until once only needs?"
REASSURANCE = r"""no_(?:problem|worries|further|need|extra|charge)
    (?:not|\w+n't)_(?:hesitate|worry|need|be_(?:charged|billed))
    (?:without|with_no)_(?:any_|a_)?(?:issue|error|problem|trouble|hitch)s?"""
FOUND = r"""^yes found located turned_up matches there(?:'s|_is|_are|_was|_were)
    here(?:'s|_is|_are)(?!_what|_how|_some_(?:\w+_)?(?:sugg|alt|opt|tip)) (?:you|we|they)_(?:do_)?have(?!_to)
    (?:is|are)_(?:available|in_stock|scheduled|listed)"""
# What one may conclude from an empty result, or suggest after it.
INFERENCE = r"try could might may clear free all fully every\w* seems? looks? up_to_date clean"
TESTS = "tests? specs? suite checks build ci everything"
TESTS_PASS = "pass(?:es|ed|ing)? green succeed(?:s|ed)? successful(?:ly)? clean"
ALL = "all every everything whole entire full"
SOME = r"other remaining rest except apart_from out_of of_the of most some only new"

# ---- Citations

SOURCE = r"sources? docs? documents? passages? results? refs? references? snippets? chunks? clause section article"
CITING = "sources? see per via according_to"

# ---- The names of tools, fields and arguments, which are English in nearly every program

READING_TOOL = """get list search find read fetch lookup look query check view show describe retrieve browse open
    navigate visit cat grep glob ls stat exists info details"""
CREATING_TOOL = (
    "create write save new add make mkdir touch generate export download screenshot register init append convert"
)
VERB_KEY = "command action operation tool tool_name"
MONEY_KEY = """price prices cost costs amount total subtotal fee fees balance fare charge tax refund payment salary
    revenue due paid rate premium rent budget value shipping discount deposit"""
ANY_SUM_KEY = "price cost fare fee charge amount payment"
PAYING_KEY = "amount price total cost fee refund charge payment credit deposit payout sum fare salary tip"
BOUND_KEY = (
    "max min maximum minimum limit threshold under over below above range count pages results items id type method"
)
LABEL_KEY = "id key number no nr code year order build ticket invoice sku version zip"
ID_KEY = "ids? uu?ids? guid skus? iban isbn arn ref reference username handle sha postcode zip phone"
NUMBERED_KEY = "numbers? no num codes?"
SETTING_KEY = """format encoding model timezone zone algorithm hash locale language currency country color colour size
    page line version region password idempotency_key request_id type unit status error exit period interval quarter
    cell range selector key"""
NAME_KEY = "name title id sku ticket order plan product item user host service number account customer employee"
NEW_NAME_KEY = "name title label subject tag branch slug"
PATH_KEY = "paths? files? file_?name filepath dir directory folder"
TARGET_KEY = "dest destination output out target new save to"
QUERY_KEY = "q query queries search keywords? terms? pattern regex filter glob question goal"
CODE_KEY = """code sql script command commands cmd expression patch diff function source thought todos? plan steps
    old_str(?:ing)? new_str(?:ing)? content contents file_text"""
CODE_OR_ID_KEY = "code plan source"  # those of them that may also hold an id
ADDRESS_KEY = r"address\d? street"
ID_ALIASES = "me self primary default all none null auto current latest new main root head"
OPINION_KEY = "confidence relevance score priority sentiment certainty reasoning category intent type"
STATUS_KEY = "status state result outcome conclusion decision code"
SUCCESS_KEY = "ok success succeeded successful"
ERROR_KEY = "errors? exception err"
EXIT_KEY = "exit_?code return_?code"
MESSAGE_KEY = "detail message"
REASON_KEY = "reason"
EFFECT_KEY = "affected updated deleted modified inserted rowcount"
COUNT_KEY = "count total found hits matche[sd] results rows size"
PAYLOAD_KEY = "data results?"
QUANTITY_KEY = "count qty quantity stock id number"
HEADER_KEY = "columns cols headers? fields column_names"
UNIT_KEY = "unit units uom currency currency_code currencycode ccy"
MEASURED_KEY = "value amount quantity qty dose dosage size weight reading temperature temp distance width height length"
MOMENT_KEY = r"\w*time\w* \w*date\w* \w*stamp epoch creat\w+ expir\w+ start\w* end\w* at ts dt on exp"
CHANGE_KEY = "change chg delta growth diff difference variance return yoy mom qoq pnl net profit trend movement"
DIRECTION_KEY = "direction trend"
LEVEL_KEY = r"temp\w* balance low high"
FRACTION_KEY = "ratio share fraction probability"
MINOR_UNIT = "cents? pence minor_units? smallest_(?:currency_)?unit"
# In `pets_allowed` it is "pets" that a claim will repeat.
FLAG_KEY = """flag enabled allowed available included supported required requires needs offered offers accepts ok status
    friendly auto capable provided permitted active"""
FILLER_KEY = "num count number value avg info data current est utc local scheduled estimated"
GENERIC_KEY = "date time"
# Words that name one field.
SYNONYMS = """price/cost/fare/fee/charge departs/departure/leaves/dep arrives/arrival/lands/arr/eta
    min/minimum/low/lowest max/maximum/high/highest temp/temperature qty/quantity start/begins/opens
    end/finishes/closes/shuts left/remaining/available rating/stars failed/failures delivery/delivered/shipping"""
# In a key, these are units only beside a word for what they measure: `temp_min` is not in minutes.
UNITS_IN_COMPANY = {
    "c": "temp feel high low",
    "f": "temp feel high low",
    "min": "duration eta wait time delay length prep cook bake walk drive travel elapsed remaining",
    "s": "duration time latency",
    "m": "height length width depth distance elevation altitude",
}
NO_UNIT_IN_KEY = "second minute hour day night week month year tag bar w v l h mo pa ah ans cup ton rs"
