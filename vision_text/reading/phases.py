"""The kernels of `lattice`: how far a grid lies from a code's edges, and the smooth correction of that."""

import math

import numpy as np

from vision_text.core.kernels import inlined, kernel


@inlined
def _at(crop: np.ndarray, x: float, y: float) -> float:
    """Bilinear. Points outside the crop, and those that are not numbers, take its edge."""
    x = min(x - 0.5, crop.shape[1] - 1.001) if x > 0.5 else 0.0
    y = min(y - 0.5, crop.shape[0] - 1.001) if y > 0.5 else 0.0
    left, top, one = np.uint32(x), np.uint32(y), np.uint32(1)
    above = crop[top, left] + (x - left) * (crop[top, left + one] - crop[top, left])
    below = crop[top + one, left] + (x - left) * (crop[top + one, left + one] - crop[top + one, left])
    return above + (y - top) * (below - above)


@kernel
def edge_phases(crop: np.ndarray, centres: np.ndarray, phases: np.ndarray, energy: np.ndarray) -> None:
    """For each module and axis, a complex number as two floats. Its angle is where in the module the edges fall.

    `centres` holds the x and the y of the modules' middles in the crop.
    """
    side, samples = len(energy), np.empty(6)
    for row in range(side):
        for column in range(side):
            x, y = centres[0, row, column], centres[1, row, column]
            energy[row, column] = 0
            for axis in range(2):
                inwards = 1 if (row if axis else column) < side // 2 else -1
                next_row, next_column = row + axis * inwards, column + (1 - axis) * inwards
                dx, dy = centres[0, next_row, next_column] - x, centres[1, next_row, next_column] - y
                for i in range(6):
                    along = inwards * (i - 2.5) / 4
                    samples[i] = _at(crop, x + along * dx, y + along * dy)
                for i in range(4):
                    samples[i] = (samples[i + 2] - samples[i]) * (samples[i + 2] - samples[i])
                phases[row, column, 2 * axis] = samples[0] - samples[1] - samples[2] + samples[3]
                phases[row, column, 2 * axis + 1] = samples[0] + samples[1] - samples[2] - samples[3]
                energy[row, column] += samples[0] + samples[1] + samples[2] + samples[3]


@kernel
def fit_offsets(
    phases: np.ndarray, step: int, around: np.ndarray, terms: np.ndarray, damping: np.ndarray, points: np.ndarray
) -> None:
    """Moves `points`, which are every `step`th module, by a weighted least-squares fit of `terms` to the phases."""
    count, across = len(damping), (len(phases) + step - 1) // step
    system = np.empty((count, count + 1))
    for axis in range(2):
        system.fill(0)
        total = 1e-6
        for point in range(len(points)):
            row, column = point // across * step, point % across * step
            real, imaginary = phases[row, column, 2 * axis], phases[row, column, 2 * axis + 1]
            angle = (math.atan2(imaginary, real) - around[axis] + 3 * math.pi) % (2 * math.pi) - math.pi
            weight = (real * real + imaginary * imaginary) * (1 + math.cos(angle))  # half a module off says nothing
            total += weight
            for i in range(count):
                system[i, count] += weight * terms[point, i] * angle
                for j in range(count):
                    system[i, j] += weight * terms[point, i] * terms[point, j]
        for i in range(count):
            system[i, i] += damping[i] * total
        for i in range(count):  # Gauss-Jordan; Numba's own solver would need SciPy
            for other in range(count):
                factor = system[other, i] / system[i, i] if other != i else 0.0
                for j in range(count + 1):
                    system[other, j] -= factor * system[i, j]
        for point in range(len(points)):
            angle = around[axis]
            for i in range(count):
                angle += terms[point, i] * system[i, count] / system[i, i]
            points[point, axis] += angle / (2 * math.pi)
