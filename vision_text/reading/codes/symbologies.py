"""The symbols of EAN, UPC (ISO/IEC 15420) and Code 128 (ISO/IEC 15417), and what a row of them says.

A symbol is an index into WIDTHS. A digit is its value, plus 10 if it is mirrored, plus 20 if it starts with a bar.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

DIGITS = "3211 2221 2122 1411 1132 1231 1114 1312 1213 3112".split()
CODE_128 = """
    212222 222122 222221 121223 121322 131222 122213 122312 132212 221213 221312 231212 112232 122132 122231 113222
    123122 123221 223211 221132 221231 213212 223112 312131 311222 321122 321221 312212 322112 322211 212123 212321
    232121 111323 131123 131321 112313 132113 132311 211313 231113 231311 112133 112331 132131 113123 113321 133121
    313121 211331 231131 213113 213311 213131 311123 311321 331121 312113 312311 332111 314111 221411 431111 111224
    111422 121124 121421 141122 141221 112214 112412 122114 122411 142112 142211 241211 221114 413111 241112 134111
    111242 121142 121241 114212 124112 124211 411212 421112 421211 212141 214121 412121 111143 111341 131141 114113
    114311 411113 411311 113141 114131 311141 411131 211412 211214 211232 2331112
""".split()
# Of the bars and spaces of each symbol, in modules.
WIDTHS = [*(DIGITS + [widths[::-1] for widths in DIGITS]) * 2, "111", "11111", "111111", *CODE_128]
MIRRORED, BAR_FIRST = 10, 20
EDGE, MIDDLE, SHORT_EDGE, FIRST_128 = range(40, 44)  # three guards, and the value 0 of Code 128
# Which of six digits are mirrored gives the first digit of an EAN-13, and the check digit of a UPC-E.
EAN_13_PARITIES = "000000 001011 001101 001110 010011 011001 011100 010101 010110 011010".split()
UPC_E_PARITIES = "111000 110100 110010 110001 101100 100110 100011 101010 101001 100101".split()
SHIFT, FNC_1, START_A, STOP = 98, 102, 103, 106
CODE_SETS = {99: "C", 100: "B", 101: "A", 103: "A", 104: "B", 105: "C"}
OPENING = (EDGE, SHORT_EDGE, *range(FIRST_128 + START_A, FIRST_128 + STOP))
CLOSING = (EDGE, SHORT_EDGE, FIRST_128 + STOP)
MODULES = np.array([sum(map(int, widths)) for widths in WIDTHS])


class Message(NamedTuple):
    format: str
    text: str
    is_gs1: bool = False


def mirrored(symbols: Sequence[int]) -> list[int]:
    """An EAN or UPC code, as it looks from its other end."""
    return [symbol if symbol >= EDGE else 10 * (3 - symbol // 10) + symbol % 10 for symbol in reversed(symbols)]


def can_be_whole(symbols: Sequence[int]) -> bool:
    """By their count alone. A Code 128 of one or two characters is more likely a scrap of another."""
    return len(symbols) > 5 and (symbols[0] >= FIRST_128 or len(symbols) in (8, 11, 15))


def message(symbols: Sequence[int]) -> Message | None:
    """What a whole code says from left to right, if its structure and its check are right."""
    return _code_128([symbol - FIRST_128 for symbol in symbols]) if symbols[0] >= FIRST_128 else _retail(symbols)


def _retail(symbols: Sequence[int]) -> Message | None:
    shape = "".join("0123"[symbol // 10] if symbol < EDGE else "|:]?"[min(symbol - EDGE, 3)] for symbol in symbols)
    digits, parities = "".join(str(symbol % 10) for symbol in symbols if symbol < EDGE), shape[1:7]
    if shape == "|0000:2222|":
        found = Message("EAN8", digits)
    elif shape == f"|{parities}:222222|" and parities in EAN_13_PARITIES:
        found = Message("EAN13", f"{EAN_13_PARITIES.index(parities)}{digits}")
    elif shape == f"|{parities}]" and parities in UPC_E_PARITIES:
        found = Message("UPCE", f"0{digits}{UPC_E_PARITIES.index(parities)}")
    else:
        return None
    number = _expanded(found.text) if found.format == "UPCE" else found.text
    return None if sum(int(digit) * (1 + place % 2 * 2) for place, digit in enumerate(number[::-1])) % 10 else found


def _expanded(short: str) -> str:
    """The UPC-A number that a UPC-E stands for."""
    last, check = short[6], short[7]
    if last < "3":
        return f"{short[:3]}{last}0000{short[3:6]}{check}"
    if last < "5":
        return f"{short[: int(last) + 1]}00000{short[int(last) + 1 : 6]}{check}"
    return f"{short[:6]}0000{last}{check}"


def _code_128(values: list[int]) -> Message | None:
    """The rare codes that use FNC2, FNC3 or FNC4 are refused."""
    if len(values) < 4 or not START_A <= values[0] < STOP or values[-1] != STOP:
        return None
    start, *data, check, _ = values
    if min(data) < 0 or max(data) >= START_A or (start + sum(i * v for i, v in enumerate(data, 1))) % 103 != check:
        return None
    text, code_set, is_shifted = "", CODE_SETS[start], False
    for value in data:
        if value == FNC_1:
            text += "\x1d"
        elif code_set == "C" and value < 100:
            text += f"{value:02}"
        elif value < 96:
            text += chr(value - 64 if value >= 64 and (code_set == "A") != is_shifted else value + 32)
        elif CODE_SETS.get(value, code_set) != code_set:
            code_set = CODE_SETS[value]
        elif value != SHIFT:
            return None
        is_shifted = value == SHIFT and code_set != "C"
    if FNC_1 in data[:2]:  # at first it marks GS1, and after a letter or two digits another application
        text = re.sub(r"^([A-Za-z]|\d\d|)\x1d", r"\1", text)
    return Message("Code128", text, data[0] == FNC_1)
