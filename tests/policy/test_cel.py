"""A condition means what the CEL specification says. Google's implementation is the reference."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundlens_otel.policy.cel import CelSyntaxError, Program

NOON = 'timestamp("2026-03-02T12:00:00+02:00")'
TRUE = [
    'size("日本") == 2 && "🐱".size() == 1 && size(b"é") == 2',
    r'!"аdmin".matches("^\\w+$") && !"٣".matches(r"\d") && "é".matches(r"^\pL$") && "éa".matches(r"\ba")',
    r'matches("a.b", r"\Qa.b\E") && "a{".matches("a{") && !"a\n".matches("a$")',
    f"{NOON}.getHours() == 10 && {NOON}.getHours('Europe/Oslo') == 11 && {NOON}.getMinutes('-02:30') == 30",
    f"{NOON}.getDayOfWeek() == 1 && {NOON}.getDate('-11:00') == 1 && {NOON}.getDayOfYear() == 60",
    f"string({NOON}) == '2026-03-02T10:00:00Z' && timestamp(int({NOON})) == {NOON}",
    f"{NOON} + duration('1ns') > {NOON} && type({NOON} - {NOON}) == google.protobuf.Duration",
    'duration("-1.5h").getMinutes() == -90 && duration("1m1.234s").getMilliseconds() == 234',
    'bool("true") && !bool("f") && string(true) == "true" && string(1.5) == "1.5" && string(2u) == "2"',
    "1 == 1.0 && 1u < 1.5 && [1] == [1.0] && 1 != true && [1] != [true] && !(1 in [true]) && {1: 2}[1.0] == 2",
    "[0, 1].exists(x, 1 / x == 1) && ![0, 1].all(x, 1 / x == 2) && (1 / 0 > 1 || true) && !(1 && false)",
    "-7 / 2 == -3 && -7 % 2 == -1 && int(-1.9) == -1 && 1.0 / 0.0 > 1e308 && -9223372036854775808 < 0",
    "[1, 2].map(x, x > 1, x * 2) == [4] && {true: 1, 1: 2}.exists_one(k, k == true) && has({'a': null}.a)",
    r'''"\303\xe9\u00e9" == "Ãéé" && b"\303\xa9" == bytes("é") && r"\w" == "\\w" && """a"b""" == 'a"b' // why''',
]
ERRORS = [
    "1 + 1.0",
    "9223372036854775807 + 1",
    "0u - 1u",
    "-(-9223372036854775808)",
    "1 % 0",
    "1.5 % 1.0",
    "true + true",
    '"1" < 1',
    "null < 1",
    '"a" in "abc"',
    "[1][-1]",
    "{1: 2}[true]",
    '{"a": 1, "a": 2}',
    'int("1_0")',
    "int(1e30)",
    r'string(b"\xff")',
    'timestamp("2026-03-02")',
    'duration("1d")',
    f"{NOON}.getHours('Mars/Olympus')",
    "[1].all(x, x)",
    '"ab".exists(x, true)',
    "has('a'.b)",
    "1 ? 2 : 3",
]


def ours(source):
    try:
        return Program(source).evaluate({})
    except CelSyntaxError:
        raise
    except Exception:
        return "error"


@pytest.fixture(scope="module")
def theirs():
    cel = pytest.importorskip("cel_expr_python.cel")
    environment = cel.NewEnv()

    def evaluate(source):
        try:
            result = environment.compile(source, disable_check=True).eval()
        except RuntimeError:
            return "error"
        return "error" if result.type() == cel.Type.ERROR else result.plain_value()

    return evaluate


@pytest.mark.parametrize("source, value", [(each, True) for each in TRUE] + [(each, "error") for each in ERRORS])
def test_the_specification(source, value):
    assert ours(source) == value


@pytest.mark.parametrize(
    "source",
    [
        "sum([30, 0.1, 0.2]) == 30.3 && sum([]) == 0 && [1, 2].sum() + 1 == 4 && max(1, 2.5) == 2.5 && min([2]) == 2",
        '" Éa ".trim().upperAscii() == "ÉA" && "a,b,c".split(",", 2) == ["a", "b,c"] && join(["a", "b"], "-") == "a-b"',
        '"aaa".replace("a", "b", 2) == "bba" && "日本語".substring(1) == "本語" && "aba".indexOf("a", 1) == 2',
        r'"ab".matches("(?x) a b") && !"1".matches(r"\p{Alphabetic}")',
    ],
)
def test_the_extensions(source):
    assert ours(source) is True


@pytest.mark.parametrize("source", ["sum([1, true])", "sum([1, null])", "max([])", 'double("NaN") < 1.0'])
def test_what_must_not_slip_under_a_limit(source):
    assert ours(source) == "error"


@pytest.mark.parametrize("source", ["", "1 +", "a b", "'a", r"'\w'", "has(a)", "[1].all(1, true)", "(" * 2000, "a = 1"])
def test_a_syntax_error(source):
    with pytest.raises(CelSyntaxError):
        Program(source)


def test_a_loop_variable_hides_a_variable_only_inside_its_loop():
    program = Program("context.roles.exists(history, history == metadata['tenant']) && size(args) > 0")
    assert program.variables == {"context": {"roles"}, "metadata": {"tenant"}, "args": {None}}


ATOMS = st.sampled_from(
    [
        *("0", "1", "-7", "9223372036854775807", "2u", "0.0", "1.0", "-2.5", "true", "false", "null", "[]", "{}"),
        *("''", "'a'", "'12'", "'日本'", "b'a'", "[1, 2]", "{'a': 1}", "duration('90m')", NOON),
    ]
)
FORMS = [
    *(f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "/", "%", "==", "!=", "<", ">=", "in", "&&", "||")),
    *(f"{name}({{}})" for name in ("size", "double", "uint", "bytes", "!")),
    *(f"({{}}).{name}({{}})" for name in ("contains", "startsWith", "matches")),
    *(f"({{}}).{name}(x, x == {{}})" for name in ("all", "exists", "exists_one", "filter", "map")),
    *("({}).a", "has(({}).a)", "({})[{}]", "[{}, {}]", "({} ? {} : {})", "({}).getHours()", "(type({}) == type({}))"),
]
EXPRESSIONS = st.recursive(ATOMS, lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner, inner))


@settings(max_examples=300)
@given(EXPRESSIONS, ATOMS)
def test_generated_expressions_agree_with_the_reference(theirs, expression, other):
    for source in (f"{expression} == {other}", f"{expression} == {expression}", f"{expression} <= {other}"):
        assert ours(source) == theirs(source), source
