"""The kernels of `lattice`: how far a grid lies from a code's edges, and the smooth correction of that.

A polynomial maps grid coordinates over UNIT to pixels. It is indexed by axis, power of y and power of x.
Phases are measured in cells of `step` by `step` modules, along one line of each for either axis.
"""

import math

import numpy as np

from vision_text.core.kernels import allocating, inlined, inner, kernel

DEGREE = 4
X_POWERS, Y_POWERS = np.array([(total - j, j) for total in range(DEGREE + 1) for j in range(total + 1)]).T.copy()
UNIT = 30  # modules; keeps the powers near 1
RADII = np.array([4, 7, 11, 15, 21, 30, 42, 54, 72, 96, 120])  # modules
KNOTS = 7  # a side, at which a correction is carried over to the polynomial


@inner
def _value(terms: np.ndarray, x: float, y: float) -> float:
    total = 0.0
    for y_power in range(DEGREE, -1, -1):
        factor = 0.0
        for x_power in range(DEGREE - y_power, -1, -1):
            factor = factor * (x / UNIT) + terms[y_power, x_power]
        total = total * (y / UNIT) + factor
    return total


@kernel
def map_points(polynomial: np.ndarray, points: np.ndarray) -> None:
    for point in range(len(points)):
        x, y = points[point, 0], points[point, 1]
        points[point, 0], points[point, 1] = _value(polynomial[0], x, y), _value(polynomial[1], x, y)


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
    """Gaussian, in place and unscaled, with nothing beyond the edges. The rows of `plane` interleave the channels."""
    side, width = plane.shape
    channels, flat = width // side, plane.reshape(-1)
    spare[: len(flat)] = 0
    for tap in range(-reach, reach + 1):
        weight = np.float32(math.exp(-0.5 * (tap / sigma) ** 2))
        source, target = flat[max(tap, 0) * width :], spare[max(-tap, 0) * width :]
        for i in range((side - abs(tap)) * width):
            target[i] += weight * source[i]
    flat[:] = 0
    for tap in range(-reach, reach + 1):
        weight = np.float32(math.exp(-0.5 * (tap / sigma) ** 2))
        for row in range(side):
            source, target = spare[row * width + max(tap, 0) * channels :], plane[row, max(-tap, 0) * channels :]
            for i in range(width - abs(tap) * channels):
                target[i] += weight * source[i]


@allocating
def edge_phases(crop: np.ndarray, polynomial: np.ndarray, radius: int, step: int, sigma: float) -> tuple:
    """For each cell and axis, a complex number as two floats. Its angle is where in a module the edges fall.

    They are smoothed over `sigma` modules. Also gives how well they agree over the whole area, from 0 to 1.
    """
    side = 2 * radius // step
    phases, scratch = np.empty((side, side, 4), np.float32), np.empty((3, 4 * side * max(side, step + 1)), np.float32)
    return phases, _edge_phases(crop, polynomial, step, sigma / step, phases, scratch)


@inner
def _edge_phases(
    crop: np.ndarray, polynomial: np.ndarray, step: int, sigma: float, phases: np.ndarray, scratch: np.ndarray
) -> float:
    side, one = len(phases), np.uint32(1)
    xs, ys, energy = scratch[0, : 4 * step * side + 2], scratch[1, : 4 * step * side + 2], scratch[2, : side * side]
    energy[:], total = 0, 0.0
    for axis in range(2):
        for line in range(side):
            across = step * (line - side / 2) + step // 2 + 0.5
            _trace(polynomial[0], axis, across, crop.shape[1] - 1.001, xs)
            _trace(polynomial[1], axis, across, crop.shape[0] - 1.001, ys)
            for i in range(len(xs)):
                left, top = np.uint32(xs[i]), np.uint32(ys[i])
                dx, dy = xs[i] - np.float32(left), ys[i] - np.float32(top)
                a, b = np.float32(crop[top, left]), np.float32(crop[top, left + one])
                c, d = np.float32(crop[top + one, left]), np.float32(crop[top + one, left + one])
                xs[i] = a + dx * (b - a) + dy * (c - a + dx * (d - c - b + a))
            for i in range(len(xs) - 2):
                ys[i] = (xs[i + 2] - xs[i]) * (xs[i + 2] - xs[i])
            for cell in range(side):
                row, column = (cell, line) if axis else (line, cell)
                a = b = c = d = np.float32(0)
                for at in range(4 * step * cell, 4 * step * (cell + 1), 4):
                    a, b, c, d = a + ys[at], b + ys[at + 1], c + ys[at + 2], d + ys[at + 3]
                phases[row, column, 2 * axis], phases[row, column, 2 * axis + 1] = a - b - c + d, a + b - c - d
                energy[row * side + column] += a + b + c + d
                total += float(a + b + c + d)
    # Faint parts of the code count as much as bright ones, but the noise of a plain margin does not.
    reach = max(2 // step, 1)
    _blur(energy.reshape(side, side), reach, np.inf, scratch[0])
    floor, coherence = np.float32((2 * reach + 1) ** 2 * (0.2 * total / side**2 + 1e-3)), 1.0
    cells = phases.reshape(-1, 4)
    for axis in range(2):
        real = imaginary = length = np.float32(0)
        for cell in range(len(cells)):
            gain = np.float32(1) / (energy[cell] + floor)
            a, b = cells[cell, 2 * axis] * gain, cells[cell, 2 * axis + 1] * gain
            cells[cell, 2 * axis], cells[cell, 2 * axis + 1] = a, b
            real, imaginary, length = real + a, imaginary + b, length + np.sqrt(a * a + b * b)
        coherence = min(coherence, math.hypot(real, imaginary) / (float(length) + 1e-6))
    _blur(phases.reshape(side, 4 * side), int(2 * sigma), sigma, scratch[0])
    return coherence


@allocating
def grow(crop: np.ndarray, polynomial: np.ndarray, radius: int, most: int, reach: float, is_dense: bool) -> tuple:
    """Fits ever larger areas beyond `radius`: to `reach` pixels, then while the code goes on, up to the radius `most`.

    Gives the last radius, and the coherence there from before its fit.
    """
    a, b, c, d = polynomial[0, 0, 1], polynomial[0, 1, 0], polynomial[1, 0, 1], polynomial[1, 1, 0]
    module, coherence = min(math.hypot(a, c), math.hypot(b, d)) / UNIT, 0.0
    shifts, systems = np.empty((2, DEGREE + 1, DEGREE + 1)), np.empty((1, len(X_POWERS) + 2, 4 * DEGREE + 2))
    for larger in RADII:
        if radius < larger <= most:
            radius, step = larger, 1 if larger < (40 if is_dense else 11) else 2 if larger < 40 else 3
            phases, coherence = edge_phases(crop, polynomial, radius, step, 1.3 if radius < 12 else 2.0)
            _refit(polynomial, phases, radius, np.empty((3, len(phases), len(phases))), shifts, systems[0])
            if radius * module >= reach and (radius * module >= 0.7 * max(crop.shape) or not _goes_on(phases, step)):
                break
    return radius, coherence


@inner
def _refit(
    polynomial: np.ndarray, phases: np.ndarray, radius: int, planes: np.ndarray, shifts: np.ndarray, system: np.ndarray
) -> None:
    """Moves the modules by a weighted least-squares fit to the phases, and the polynomial with them."""
    side, weights, values = len(phases), planes[0], planes[1]
    for axis in range(2):
        # The first grid is off by any fraction of a module, so its offsets are taken around their mean.
        mean = 0j if radius == RADII[0] else 1 + 0j
        for row in range(side * (radius == RADII[0])):
            for column in range(side):
                mean += complex(phases[row, column, 2 * axis], phases[row, column, 2 * axis + 1])
        for row in range(side):
            for column in range(side):
                phase = complex(phases[row, column, 2 * axis], phases[row, column, 2 * axis + 1]) * mean.conjugate()
                length = math.sqrt(phase.real**2 + phase.imag**2)
                values[row, column] = math.atan2(np.float32(phase.imag), np.float32(phase.real)) / (2 * math.pi)
                weights[row, column] = length * (length + phase.real)  # half a module off says nothing
        _fit(values, weights, side, radius, 0.002, system, shifts[axis])
        shifts[axis, 0, 0] += math.atan2(mean.imag, mean.real) / (2 * math.pi)
    for row in range(KNOTS):
        for column in range(KNOTS):
            x, y = radius * ((2 * column + 1) / KNOTS - 1), radius * ((2 * row + 1) / KNOTS - 1)
            x, y = x + _value(shifts[0], x, y), y + _value(shifts[1], x, y)
            weights[row, column] = 1
            planes[1, row, column], planes[2, row, column] = _value(polynomial[0], x, y), _value(polynomial[1], x, y)
    for axis in range(2):
        _fit(planes[1 + axis], weights, np.int64(KNOTS), radius, 0.0, system, polynomial[axis])


@inner
def _fit(
    values: np.ndarray,
    weights: np.ndarray,
    side: int,
    radius: int,
    damping: float,
    system: np.ndarray,
    terms: np.ndarray,
) -> None:
    """A polynomial through the values of side by side cells, by least squares. A small area gets a low degree."""
    degree = 1 if radius < 7 else 2 if radius < 11 else 3 if radius < 20 else DEGREE
    count, plain, valued = (degree + 1) * (degree + 2) // 2, system[-1], system[-2]  # the moments of one row
    system.fill(0)
    for row in range(side):
        plain[:], valued[:] = 0, 0
        for column in range(side):
            x, weight = (2 * column + 1) / side - 1, weights[row, column]
            for power in range(2 * DEGREE + 1):
                plain[power], valued[power] = plain[power] + weight, valued[power] + weight * values[row, column]
                weight *= x
        of_y = plain[2 * DEGREE + 1 :]
        for power in range(2 * DEGREE + 1):
            of_y[power] = of_y[power - 1] * ((2 * row + 1) / side - 1) if power else 1
        for i in range(count):
            system[i, count] += valued[X_POWERS[i]] * of_y[Y_POWERS[i]]
            for j in range(i, count):
                system[i, j] += plain[X_POWERS[i] + X_POWERS[j]] * of_y[Y_POWERS[i] + Y_POWERS[j]]
    total = system[0, 0]
    for i in range(count):  # Gauss on the upper triangle; Numba's own solver would need SciPy
        system[i, i] += damping * (total + 1e-6) * (0.1 + (X_POWERS[i] + Y_POWERS[i]) ** 2 / 4)
        for other in range(i + 1, count):
            factor = system[i, other] / system[i, i]
            for j in range(other, count + 1):
                system[other, j] -= factor * system[i, j]
    terms.fill(0)
    for i in range(count - 1, -1, -1):
        system[i, count] /= system[i, i]
        for other in range(i):
            system[other, count] -= system[other, i] * system[i, count]
        terms[Y_POWERS[i], X_POWERS[i]] = system[i, count] * (UNIT / radius) ** (X_POWERS[i] + Y_POWERS[i])


@inner
def _goes_on(phases: np.ndarray, step: int) -> bool:
    """Whether the grid is nearly as clear in some of the rim as in the middle."""
    side, middle, clear = len(phases), 0.0, 0
    for row in range(side // 2 - 1, side // 2 + 2):
        for column in range(side // 2 - 1, side // 2 + 2):
            middle += _strength(phases[row, column]) / 9
    for i in range(side):
        for rim in (0, side - 1):
            clear += int(_strength(phases[rim, i]) > 0.55 * middle) + int(_strength(phases[i, rim]) > 0.55 * middle)
    return clear * step > 12


@inlined
def _strength(phase: np.ndarray) -> float:
    return math.sqrt(min(phase[0] * phase[0] + phase[1] * phase[1], phase[2] * phase[2] + phase[3] * phase[3]))
