"""What synthetic lines say: words, numbers with their signs, serial codes, paths, and other scripts."""

import string
import unicodedata
from collections.abc import Callable
from functools import cache
from pathlib import Path

from numpy.random import Generator

from vision_text.training.synthesis.paint import pick

DICTIONARY = Path("/usr/share/dict/words")
LETTERS = "eeeeeeeeeeettttttttaaaaaaaaooooooiiiiiiinnnnnnssssssrrrrrrhhhhlllldddcccuuummmppffggyywwbbvkxjqz"
SMALL_WORDS = "a a a an and are at be by for from I if in is it no not of on or our the this to up we with you".split()
COMMON_WORDS = """the the the the of of and and to in that as was will all which can has have had may its any each
    there their they them these those when where while who what how if into only also after before over under until
    than then would should could must other such more most first last still well like little full list
    file left""".split()
PUNCTUATED = (*["{}"] * 30, *"{}, {}, {}, {}, {}. {}. {}. {}; {}: {}? {}'s ({}) ({} {}) \"{} {}\" {}'t".split(), "{} -")
CASES = str.upper, str.upper, str.upper, str.title, str.title, str.capitalize, str.lower, str.lower
# In a template, # is a digit, A a capital, a a small letter and X a digit or a capital.
FILLERS = {"#": string.digits, "A": string.ascii_uppercase, "a": string.ascii_lowercase}
FILLERS["X"] = FILLERS["A"] + 2 * FILLERS["#"]
AMOUNTS = "# # # ## ## ### #### ##### #.# #.## ##.# ##.## ###.## #.### .## .# #,## ###,## #,### #,###.##".split()
BEFORE = (*[""] * 10, *"------+$€£~<>±−", "-$")
AFTER = (*[""] * 16, *"%%€°*-", "°C", " °C", "V", "x", *(f" {unit}" for unit in "kg g mg mm m km V A W L ml h".split()))
SERIALS = """A# A## #A AA AAA AAAA A-### AA### ##AA A#A#A AA##AAA #a ##aa ###a a. A.A. ####-##-## ##.##.#### ##:##
    ##/## ##:##:## ##/##/#### ##-### ####### ############ XXX-XXXX XXXX/XXX XXXXX-XX-XXX
    XXXXXXXX (###) #) [#] v#.#.#""".split()
PLATES = "AA## AAA|AAA ####|#AAA###|A-AA ####|AA-###-AA|AAA-###|#### AAA|AA ## AA ####|A ### AA|XXX XXX".split("|")
MARKED = [
    *"{}, {}, {}, {}. {}. {}. {}: {}: {}! {}? {}; {}'s ({}) ({} {}) [{}] \"{}\" '{}' {}... {}* #{} {}- & *{}".split(),
    *"{}-{} {}-{} {}/{} {}_{} {}&{} {}={} {}+{} www.{}.com {}.org {}@{}.net http://{} {}.{}".split(),
]
COMMANDS = (
    *"--{}-{} -{} /{}/{} ./{} ~/{} {}_{}.txt _{}_ __{}__ {}({}_{}) {}() .{} <{}> {}[{}] {}@{}.org {}_{}; @{}".split(),
    *("$ {} -{}", "# {} {}", "> {}", "{} = {}", "{{{}}}", "{} | {}", "- {} {}", "{}={}"),
)
# Marks at which a line must not end or break, although most stand apart from its words.
OPENERS = (*[""] * 12, *(f"{mark} " for mark in "- - – < < > + * # $ = ~ ... (".split()), "...", "_", "__")
OPERATORS = "= = = = == == - - - – + + : : / / * & < > -> += != ~".split()
INFIXES = (*"      ._", ", ", ", ", ". ", ": ", "... ", "__", ".__", " _", *(f" {mark} " for mark in OPERATORS))
CLOSERS = (*[""] * 12, *(f" {mark}" for mark in "% % € ! ? : * + = - > {".split()), *":,;.", "...", "...", "__")
OPERANDS = (*["{}"] * 16, *"({}) [{}] {}() \"{}\" '{}' _{} __{}__".split())
ACCENTED = dict(
    zip(
        "aeiouncszylrdgt",
        "ääááàâãåąăā éééèêëęěē ííìîïıī ööóóòôõøő üüüúùûůűū ññńň ççćč šśşß žźż ý ł ř đď ğ ťț".split(),
        strict=True,
    )
)
SYMBOLS = "€€££¥°°©®™§±×·•→←½²µ¿¡«»"
COMMON_HANZI = bytes(byte for row in range(0xB0, 0xD7) for cell in range(0xA1, 0xFF) for byte in (row, cell))
HAN = COMMON_HANZI.decode("gb2312") + 12 * "一二三十人大小上下中不了口山川日月是好"
KANA = "".join(map(chr, (*range(0x3042, 0x3093), *range(0x30A2, 0x30F3))))
# The letters of Russian, Greek, Korean, Arabic, Hebrew, Thai and Hindi, with the first and the last of each.
SCRIPTS = ("ая", "ая", "ая", "άω", "άω", "가힣", "\ufe8d\ufef4", "\u05d0\u05ea", "\u0e01\u0e2e", "\u0905\u0939")
VIETNAMESE = "".join(map(chr, range(0x1EA1, 0x1EFA, 2)))


@cache
def _dictionary() -> list[str]:
    words = DICTIONARY.read_text().split() if DICTIONARY.exists() else []
    return [word for word in words if word.isascii() and word.isalpha()]


def filled(template: str, rng: Generator) -> str:
    return "".join(pick(FILLERS.get(sign, sign), rng) for sign in template)


def word(rng: Generator) -> str:
    if _dictionary() and rng.random() < 0.85:  # the rest shows that no dictionary is needed
        return min((pick(_dictionary(), rng) for _ in range(3)), key=len)
    return "".join(pick(LETTERS, rng) for _ in range(rng.integers(2, 9)))


def number(rng: Generator) -> str:
    text = pick(BEFORE, rng) + filled(pick(AMOUNTS, rng), rng) + pick(AFTER, rng)
    return f"({text})" if rng.random() < 0.03 else text


def numbers(rng: Generator) -> str:
    """Only a space tells these from one longer number."""
    return " ".join(filled(pick(AMOUNTS, rng), rng) for _ in range(pick((2, 2, 3), rng)))


def serial(rng: Generator) -> str:
    return filled(pick(SERIALS, rng), rng)


def plate(rng: Generator) -> str:
    return filled(pick(PLATES, rng), rng)


def command(rng: Generator) -> str:
    words = (number(rng) if index and rng.random() < 0.2 else word(rng).lower()[:6] for index in range(3))
    return pick(COMMANDS, rng).format(*words)


def expression(length: int, rng: Generator) -> str:
    """Of about `length` characters, as in a program, a sum, a menu or a line of dialogue."""

    def operand() -> str:
        name, amount = case(word(rng)[: rng.integers(2, 9)]), filled(pick(AMOUNTS, rng), rng)
        return pick(OPERANDS, rng).format(pick((name, name, name, amount, character(rng)), rng))

    case = pick((str.lower, str.lower, *CASES[2:]), rng)
    text = pick(OPENERS, rng) + operand()
    while len(text) < length - 4:
        text += pick(INFIXES, rng) + operand()
    return text + pick(CLOSERS, rng)


def character(rng: Generator) -> str:
    """A lone I or l is only a bar."""
    return pick(pick((string.digits, string.digits, "ABCDEFGHJKLMNOPQRSTUVWXYZ", "ABCDEFGMPabdeghkx&?"), rng), rng)


def han(length: int, rng: Generator) -> str:
    signs = HAN if rng.random() < 0.7 else KANA + HAN[::40]
    return "".join(pick(signs, rng) for _ in range(max(1, length)))


def phrase(length: int, rng: Generator) -> str:
    """Whole words, of about `length` characters in all."""
    case = pick(CASES, rng)
    words = [_token(case, rng)]
    while len(" ".join(words)) < length - 4:
        words.append(_token(case, rng))
    return " ".join(words)


def sentence(length: int, rng: Generator) -> str:
    """A piece of running text, of about `length` characters."""
    text = ""
    while len(text) < length - 4:
        says = pick(COMMON_WORDS, rng), pick(SMALL_WORDS, rng), word(rng).lower(), pick(_dictionary() or "a", rng)
        said = number(rng) if rng.random() < 0.04 else pick(says, rng)
        text += pick(PUNCTUATED, rng).format(said.capitalize() if text.endswith((". ", "? ")) else said) + " "
    return text.strip()


def accented(text: str, rng: Generator) -> str:
    """With one letter or symbol that ASCII lacks."""
    places = [at for at, sign in enumerate(text) if sign.lower() in ACCENTED]
    places += 2 * [at for at in places if text[at] in "aeouAEOU"]
    if not places or rng.random() < 0.15:
        at = pick((0, len(text), int(rng.integers(len(text)))), rng)
        return text[:at] + pick(SYMBOLS, rng) + text[at:]
    at = pick(places, rng)
    letter = pick(ACCENTED[text[at].lower()], rng)
    return text[:at] + (letter.upper() if text[at].isupper() else letter) + text[at + 1 :]


def foreign(length: int, rng: Generator) -> str:
    """In a script that the default readers lack, or with Vietnamese vowels."""
    case = pick(CASES, rng)
    if rng.random() < 0.3:
        syllables = (pick(LETTERS, rng) + pick(VIETNAMESE + 9 * "aeio", rng) + pick("ntcmi", rng) for _ in range(3))
        return case(" ".join([*syllables][: 1 + length // 6]))
    first, last = map(ord, pick(SCRIPTS, rng))
    letters = (chr(code) if rng.random() < 0.87 else " " for code in rng.integers(first, last + 1, max(3, length)))
    return unicodedata.normalize("NFC", case(" ".join("".join(letters).split()))) or "ж"


def _token(case: Callable[[str], str], rng: Generator) -> str:
    kind = rng.random()
    if kind < 0.16:
        return pick((number, number, serial, serial, numbers), rng)(rng)
    if kind < 0.18:
        return "".join(pick(2 * string.ascii_letters + 3 * string.digits + string.punctuation, rng) for _ in range(5))
    if kind < 0.3:
        return case(pick(SMALL_WORDS, rng))
    return pick(MARKED, rng).format(case(word(rng)), case(word(rng))[:5]) if kind < 0.42 else case(word(rng))
