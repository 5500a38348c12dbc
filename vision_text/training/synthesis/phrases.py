"""What a recogniser must learn to spell: words, numbers, serial codes, addresses, and letters that it lacks."""

import string
from collections.abc import Callable, Sequence

from numpy.random import Generator

from vision_text.training.synthesis.paint import pick

SMALL_WORDS = "a a a an and are at be by for from I if in is it no not of on or our the this to up we with you".split()
NUMBERS = (
    "# # ## ## ### #### ##### ####### #.# #.## ##.## ###,## #,### ##:## ##/## $## $#.## ##% -## +## ##-###".split()
)
SERIALS = "A A A# A## #A AA AAA AAAA A-### AA### ##AA A#A#A AA##AAA #a ##aa ###a a. A.A. ####-##-## ##.##.####".split()
MARKED = [
    *"{}, {}, {}, {}. {}. {}. {}: {}: {}! {}? {}; {}'s ({}) ({} {}) [{}] \"{}\" '{}' {}... {}* #{} {}- &".split(),
    *"{}-{} {}-{} {}/{} {}_{} {}&{} {}={} {}+{} www.{}.com {}.org {}@{}.net http://{} {}.{}".split(),
]
ACCENTED = dict(
    zip(
        "aeiouncszylrdgt",
        "ääááàâãåąă éééèêëęě ííìîïı ööóóòôõøő üüüúùûů ññńň ççćč šśşß žźż ý ł ř đď ğ ťț".split(),
        strict=True,
    )
)
FOREIGN = "€€££¥°°©®™§±×·•→←½²µ¿¡«»БГДЖИЛПФЦЧШЮЯбджилфцюяΔΘΛΣΩαβδλπσω"
CASES = str.upper, str.upper, str.upper, str.title, str.title, str.capitalize, str.lower, str.lower


def phrase(vocabulary: Sequence[str], rng: Generator) -> str:
    case = pick(CASES, rng)
    return " ".join(_word(vocabulary, case, rng) for _ in range(pick((1, 1, 1, 1, 2, 2, 2, 3, 3), rng)))[:20].strip()


def with_foreign_sign(text: str, rng: Generator) -> str:
    places = [at for at, sign in enumerate(text) if sign.lower() in ACCENTED]
    places += 2 * [at for at in places if text[at] in "aeouAEOU"]
    if not places or rng.random() < 0.25:
        at = pick((0, len(text), int(rng.integers(len(text)))), rng)
        return text[:at] + pick(FOREIGN, rng) + text[at:]
    at = pick(places, rng)
    accented = pick(ACCENTED[text[at].lower()], rng)
    return text[:at] + (accented.upper() if text[at].isupper() else accented) + text[at + 1 :]


def _word(vocabulary: Sequence[str], case: Callable[[str], str], rng: Generator) -> str:
    kind = rng.random()
    if kind < 0.2:
        signs = {"#": string.digits, "A": string.ascii_uppercase, "a": string.ascii_lowercase}
        return "".join(pick(signs.get(sign, sign), rng) for sign in pick(NUMBERS + SERIALS, rng))
    if kind < 0.24:  # no dictionary must be needed
        return "".join(rng.choice(list(2 * string.ascii_letters + 3 * string.digits + string.punctuation), 5))
    if kind < 0.3:
        return case("".join(pick(string.ascii_lowercase, rng) for _ in range(rng.integers(2, 8))))
    if kind < 0.42:
        return case(pick(SMALL_WORDS, rng))
    short, long = sorted((case(pick(vocabulary, rng)) for _ in range(2)), key=len)
    return pick(MARKED, rng).format(short, long[:5]) if kind < 0.54 else short
