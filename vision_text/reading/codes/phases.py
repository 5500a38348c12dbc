"""The kernels of `lattice`: how far a grid lies from a code's edges, and the smooth correction of that.

A polynomial maps grid coordinates over UNIT to pixels. It is indexed by axis, power of y and power of x.
"""

import math
from typing import NamedTuple

import numpy as np

from vision_text.core.kernels import inlined, inner, kernel

DEGREE = 4
X_POWERS, Y_POWERS = np.array([(total - j, j) for total in range(DEGREE + 1) for j in range(total + 1)]).T.copy()
UNIT = 30  # modules; keeps the powers near 1


class Fit(NamedTuple):
    """What is the same for every fit over an area of one size."""

    step: int  # between the modules that it uses
    terms: np.ndarray  # a row for each, at those modules; a small area gets a low degree
    inverse: np.ndarray
    damping: np.ndarray


@inlined
def _value(polynomial: np.ndarray, axis: int, x: float, y: float) -> float:
    total = 0.0
    for y_power in range(DEGREE, -1, -1):
        factor = 0.0
        for x_power in range(DEGREE - y_power, -1, -1):
            factor = factor * (x / UNIT) + polynomial[axis, y_power, x_power]
        total = total * (y / UNIT) + factor
    return total


@kernel
def map_points(polynomial: np.ndarray, points: np.ndarray) -> None:
    for point in range(len(points)):
        x, y = points[point, 0], points[point, 1]
        points[point, 0], points[point, 1] = _value(polynomial, 0, x, y), _value(polynomial, 1, x, y)


@inner
def _trace(terms: np.ndarray, axis: int, across: float, most: float, pixels: np.ndarray) -> None:
    """One pixel coordinate along a line of modules, four to a module. What is outside the crop takes its edge."""
    a = b = c = d = e = np.float32(0)
    for power in range(DEGREE, -1, -1):
        row, at = terms[:, power] if axis else terms[power], np.float32(across / UNIT)
        a, b, c = a * at + np.float32(row[0]), b * at + np.float32(row[1]), c * at + np.float32(row[2])
        d, e = d * at + np.float32(row[3]), e * at + np.float32(row[4])
    middle, limit = np.float32((len(pixels) - 1) / 2), np.float32(most)
    for i in range(len(pixels)):
        along = (np.float32(np.int32(i)) - middle) * np.float32(0.25 / UNIT)
        pixel = a - np.float32(0.5) + along * (b + along * (c + along * (d + along * e)))
        pixels[i] = (pixel if pixel < limit else limit) if pixel > 0 else np.float32(0)


@inner
def _blur(plane: np.ndarray, reach: int, sigma: float, spare: np.ndarray) -> None:
    """Gaussian, in place and unscaled, with mirrored edges. The rows of `plane` and `spare` interleave the channels."""
    side, width = plane.shape
    channels = width // side
    spare.fill(0)
    for tap in range(-reach, reach + 1):
        weight = np.float32(math.exp(-0.5 * (tap / sigma) ** 2))
        for row in range(side):
            source, target = plane[side - 1 - abs(side - 1 - abs(row + tap))], spare[row, reach * channels :]
            for i in range(width):
                target[i] += weight * source[i]
    for row in range(side):
        for beyond in range(1, reach + 1):
            for channel in range(channels):
                first, last = reach * channels + channel, (reach + side - 1) * channels + channel
                spare[row, first - beyond * channels] = spare[row, first + beyond * channels]
                spare[row, last + beyond * channels] = spare[row, last - beyond * channels]
    plane.fill(0)
    for tap in range(-reach, reach + 1):
        weight = np.float32(math.exp(-0.5 * (tap / sigma) ** 2))
        for row in range(side):
            source, target = spare[row, (reach + tap) * channels :], plane[row]
            for i in range(width):
                target[i] += weight * source[i]


def edge_phases(crop: np.ndarray, polynomial: np.ndarray, side: int, sigma: float) -> tuple[np.ndarray, float]:
    """For each module and axis, a complex number as two floats. Its angle is where in the module the edges fall.

    They are smoothed by `sigma`. Also gives how well they agree over the whole area, from 0 to 1.
    """
    phases, energy = np.empty((side, side, 4), np.float32), np.zeros((side, side), np.float32)
    spare = np.empty((side, 4 * (side + 4 * int(sigma + 1))), np.float32)
    scratch = np.empty(4 * side + 2, np.float32), np.empty(4 * side + 2, np.float32), energy, spare
    return phases, _edge_phases(crop, polynomial, sigma, phases, scratch)


@kernel
def _edge_phases(crop: np.ndarray, polynomial: np.ndarray, sigma: float, phases: np.ndarray, scratch: tuple) -> float:
    side, one = len(phases), np.uint32(1)
    xs, ys, energy, spare = scratch
    total = 0.0
    for axis in range(2):
        for line in range(side):
            _trace(polynomial[0], axis, line + 0.5 - side / 2, crop.shape[1] - 1.001, xs)
            _trace(polynomial[1], axis, line + 0.5 - side / 2, crop.shape[0] - 1.001, ys)
            for i in range(len(xs)):
                left, top = np.uint32(xs[i]), np.uint32(ys[i])
                dx, dy = xs[i] - np.float32(left), ys[i] - np.float32(top)
                a, b = np.float32(crop[top, left]), np.float32(crop[top, left + one])
                c, d = np.float32(crop[top + one, left]), np.float32(crop[top + one, left + one])
                xs[i] = a + dx * (b - a) + dy * (c - a + dx * (d - c - b + a))
            for i in range(4 * side):
                ys[i] = (xs[i + 2] - xs[i]) * (xs[i + 2] - xs[i])
            for module in range(side):
                row, column = (module, line) if axis else (line, module)
                a, b, c, d = ys[4 * module], ys[4 * module + 1], ys[4 * module + 2], ys[4 * module + 3]
                phases[row, column, 2 * axis], phases[row, column, 2 * axis + 1] = a - b - c + d, a + b - c - d
                energy[row, column] += a + b + c + d
                total += a + b + c + d
    # Faint parts of the code count as much as bright ones, but the noise of a plain margin does not.
    _blur(energy, np.int64(2), np.inf, spare)
    floor, coherence = np.float32(25 * (0.2 * total / side**2 + 1e-3)), 1.0
    for axis in range(2):
        real = imaginary = length = np.float32(0)
        for row in range(side):
            for column in range(side):
                gain = np.float32(1) / (energy[row, column] + floor)
                a, b = phases[row, column, 2 * axis] * gain, phases[row, column, 2 * axis + 1] * gain
                phases[row, column, 2 * axis], phases[row, column, 2 * axis + 1] = a, b
                real, imaginary, length = real + a, imaginary + b, length + np.sqrt(a * a + b * b)
        coherence = min(coherence, math.hypot(real, imaginary) / (float(length) + 1e-6))
    _blur(phases.reshape(side, 4 * side), int(2 * sigma), sigma, spare)
    return coherence


def refit(polynomial: np.ndarray, phases: np.ndarray, is_first: bool, fit: Fit) -> None:
    """Moves the modules by a weighted least-squares fit to the phases, and the polynomial with them."""
    count, points = fit.terms.shape
    scratch = np.empty((count, count + 1)), np.empty((points, 2)), np.empty(points), np.empty(points)
    _refit(polynomial, phases, is_first, tuple(fit), scratch)


@kernel
def _refit(polynomial: np.ndarray, phases: np.ndarray, is_first: bool, fit: tuple, scratch: tuple) -> None:
    step, terms, inverse, damping = fit
    count, across = len(damping), (len(phases) + step - 1) // step
    system, points, weighted, angles = scratch
    for axis in range(2):
        # The first grid is off by any fraction of a module, so its offsets are taken around their mean.
        mean = 0j if is_first else 1 + 0j
        for row in range(len(phases) * is_first):
            for column in range(len(phases)):
                mean += complex(phases[row, column, 2 * axis], phases[row, column, 2 * axis + 1])
        total = 1e-6
        for point in range(len(points)):
            row, column = point // across * step, point % across * step
            phase = complex(phases[row, column, 2 * axis], phases[row, column, 2 * axis + 1]) * mean.conjugate()
            length = math.sqrt(phase.real**2 + phase.imag**2)
            angles[point] = math.atan2(np.float32(phase.imag), np.float32(phase.real))
            weighted[point] = length * (length + phase.real)  # half a module off says nothing
            points[point, axis] = (row if axis else column) + 0.5 - len(phases) / 2
            total += weighted[point]
        for i in range(count):
            system[i, count] = _weighted_dot(weighted, terms[i], angles)
            for j in range(i + 1):
                system[i, j] = system[j, i] = _weighted_dot(weighted, terms[i], terms[j])
            system[i, i] += damping[i] * total
        for i in range(count):  # Gauss-Jordan; Numba's own solver would need SciPy
            for other in range(count):
                factor = system[other, i] / system[i, i] if other != i else 0.0
                for j in range(count + 1):
                    system[other, j] -= factor * system[i, j]
        for i in range(count):  # the first term is 1
            factor = system[i, count] / system[i, i] + (math.atan2(mean.imag, mean.real) if i == 0 else 0)
            for point in range(len(points)):
                points[point, axis] += terms[i, point] * factor / (2 * math.pi)
    map_points(polynomial, points)
    for i in range(count):
        x = y = 0.0
        for point in range(len(points)):
            x, y = x + inverse[i, point] * points[point, 0], y + inverse[i, point] * points[point, 1]
        polynomial[0, Y_POWERS[i], X_POWERS[i]], polynomial[1, Y_POWERS[i], X_POWERS[i]] = x, y


@inlined
def _weighted_dot(weights: np.ndarray, a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(weights)):
        total += weights[i] * a[i] * b[i]
    return total


@kernel
def goes_on(phases: np.ndarray) -> bool:
    """Whether the grid is nearly as clear in some of the rim as in the middle."""
    side, middle, clear = len(phases), 0.0, 0
    for row in range(side // 2 - 3, side // 2 + 3):
        for column in range(side // 2 - 3, side // 2 + 3):
            middle += _strength(phases[row, column]) / 36
    for i in range(side):
        for rim in (1, side - 2):
            clear += int(_strength(phases[rim, i]) > 0.7 * middle) + int(_strength(phases[i, rim]) > 0.7 * middle)
    return clear > 12


@inlined
def _strength(phase: np.ndarray) -> float:
    return math.sqrt(min(phase[0] * phase[0] + phase[1] * phase[1], phase[2] * phase[2] + phase[3] * phase[3]))
