"""The kernels of `template`: inverse compositional alignment, with linear terms for blur and light."""

import cv2
import numpy as np

from vision_text.core.kernels import inlined, inner, kernel

WARP_TERMS = 8
DARK = 30  # grey levels added to all light, so that noise in the dark is not blown up
LIGHT_REACH = 5  # pixels around each, whose mean is taken for its light


def basis_of(pixels: np.ndarray) -> np.ndarray:
    """Ways in which a patch can differ from the template and still be the same thing, one to a row.

    They are the template itself, the eight terms of a homography, blur in three directions, and a slope of light.
    """
    y, x = np.indices(pixels.shape, np.float32) + (0.5 - np.array(pixels.shape, np.float32)[:, None, None] / 2)

    def slopes(plane: np.ndarray) -> list[np.ndarray]:
        return [
            cv2.Sobel(plane, -1, *axis, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE)
            for axis in ((1, 0), (0, 1))
        ]

    dx, dy = slopes(pixels)
    outwards = dx * x + dy * y
    warps = dx * x, dx * y, dx, dy * x, dy * y, dy, -outwards * x, -outwards * y
    blurs = *slopes(dx), slopes(dy)[1]
    return np.array([pixels - pixels.mean(), *warps, *blurs, x, y, np.ones_like(x)], np.float32).reshape(15, -1)


@kernel
def sample(image: np.ndarray, channel: int, h: np.ndarray, patch: np.ndarray, spare: np.ndarray) -> None:
    """Bilinear, and softened: the aliasing of thin strokes would pass for change. `spare` is of the patch's size."""
    rows, columns = patch.shape
    pixels, below = image.reshape(-1)[channel:], np.uint64(3 * image.shape[1] * (len(image) > 1))
    right = np.uint64(3 * (image.shape[1] > 1))
    most_x, most_y = np.float32(max(image.shape[1] - 1.01, 0)), np.float32(max(len(image) - 1.01, 0))
    x_step, y_step, depth_step, half = np.float32(h[0, 0]), np.float32(h[1, 0]), np.float32(h[2, 0]), np.float32(0.5)
    for row in range(rows):
        xs, ys, v = patch[row], spare[row], row + 0.5
        x, y = np.float32(h[0, 1] * v + h[0, 2]), np.float32(h[1, 1] * v + h[1, 2])
        depth = np.float32(h[2, 1] * v + h[2, 2])
        for i in range(columns):
            u = np.float32(np.int32(i)) + half
            nearness = np.float32(1) / (depth + depth_step * u)
            xs[i] = _within((x + x_step * u) * nearness - half, most_x)
            ys[i] = _within((y + y_step * u) * nearness - half, most_y)
        for i in range(columns):
            left, top = np.uint32(xs[i]), np.uint32(ys[i])
            dx, dy, at = xs[i] - np.float32(left), ys[i] - np.float32(top), top * below + left * right
            a, b = np.float32(pixels[at]), np.float32(pixels[at + right])
            c, d = np.float32(pixels[at + below]), np.float32(pixels[at + below + right])
            xs[i] = a + dx * (b - a) + dy * (c - a + dx * (d - c - b + a))
        for i in range(columns - 2):
            ys[i + 1] = xs[i] + xs[i + 1] + xs[i + 1] + xs[i + 2]
        ys[0], ys[-1] = 3 * xs[0] + xs[1], 3 * xs[-1] + xs[-2]
    for row in range(rows):
        above, here, under = spare[max(row - 1, 0)], spare[row], spare[min(row + 1, rows - 1)]
        for i in range(columns):
            patch[row, i] = (above[i] + here[i] + here[i] + under[i]) * np.float32(1 / 16)


@kernel
def flatten(patch: np.ndarray, spare: np.ndarray, light: np.ndarray) -> None:
    """Divides by the local light, or else a shadow would be followed instead of the thing that it falls on.

    `spare` is of the patch's size, and `light` is 2 * LIGHT_REACH longer than a row.
    """
    rows, columns = patch.shape
    inside = light[LIGHT_REACH : LIGHT_REACH + columns]
    for row in range(rows):
        for i in range(columns):
            inside[i] = patch[row, i]
        for i in range(LIGHT_REACH):
            light[i], light[-1 - i] = inside[0], inside[-1]
        sums = spare[row]
        for i in range(columns):
            total = np.float32(0)
            for tap in range(2 * LIGHT_REACH + 1):
                total += light[i + tap]
            sums[i] = total
    light.fill(0)
    for row in range(-LIGHT_REACH, rows):
        if row + LIGHT_REACH < rows:
            _add(light, spare[row + LIGHT_REACH], np.float32(1))
        if row > LIGHT_REACH:
            _add(light, spare[row - LIGHT_REACH - 1], np.float32(-1))
        if row >= 0:
            count = (min(row + LIGHT_REACH, rows - 1) - max(row - LIGHT_REACH, 0) + 1) * (2 * LIGHT_REACH + 1)
            pixels, share, dark = patch[row], np.float32(1 / count), np.float32(DARK)
            for i in range(columns):
                pixels[i] = np.float32(128 + DARK) * (pixels[i] + dark) / (light[i] * share + dark)


@inlined
def _add(total: np.ndarray, row: np.ndarray, sign: np.float32) -> None:
    for i in range(len(row)):
        total[i] += sign * row[i]


@inlined
def _within(value: np.float32, most: np.float32) -> np.float32:
    """Points outside the image, and those that are not numbers, take its edge."""
    return (value if value < most else most) if value > 0 else np.float32(0)


@kernel
def align(
    image: np.ndarray,
    channel: int,
    homography: np.ndarray,
    basis: np.ndarray,
    solver: np.ndarray,
    outside: np.ndarray,
    patch: np.ndarray,
    residual: np.ndarray,
    light: np.ndarray,
    terms: np.ndarray,
    step: np.ndarray,
) -> tuple[float, float, float]:
    """Refines `homography` in place, and leaves what is unexplained in `residual`. Gives likeness, gain and sharpness.

    `outside` marks the pixels that the frame does not show. It is empty where there are none.
    """
    seen, left_over = patch.reshape(-1), residual.reshape(-1)
    half_width, half_height = patch.shape[1] / 2, patch.shape[0] / 2
    visible_likeness = 1.0
    for _ in range(8):
        sample(image, channel, homography, patch, residual)
        flatten(patch, residual, light)
        if len(outside):
            visible_likeness = _impute(seen, basis[0], outside)
        mean = _dot(seen, basis[-1]) / np.float32(len(seen))
        for i in range(len(seen)):
            seen[i] -= mean
        terms.fill(0)
        for row in range(len(basis)):
            product = _dot(basis[row], seen)
            for term in range(len(basis)):
                terms[term] += solver[term, row] * product
        if terms[0] < 0.05:
            return 0.0, 0.0, 0.0
        moved = 0.0
        for term in range(WARP_TERMS):
            step[term // 3, term % 3] = -terms[1 + term] / terms[0]
        step[2, 2] = 0
        for row in range(3):
            reach = abs(step[row, 0]) * half_width + abs(step[row, 1]) * half_height + abs(step[row, 2])
            moved += reach * (half_width if row == 2 else 1)
        if moved < 0.15:
            break
        for row in range(3):  # homography @ (identity + step), with the step about the template's centre
            a, b = homography[row, 0], homography[row, 1]
            c = homography[row, 2] + a * half_width + b * half_height
            da = a * step[0, 0] + b * step[1, 0] + c * step[2, 0]
            db = a * step[0, 1] + b * step[1, 1] + c * step[2, 1]
            homography[row, 0] += da
            homography[row, 1] += db
            homography[row, 2] += a * step[0, 2] + b * step[1, 2] - da * half_width - db * half_height
    for i in range(len(seen)):
        left_over[i] = seen[i]
    for term in range(len(basis)):
        for i in range(len(seen)):
            left_over[i] -= np.float32(terms[term]) * basis[term, i]
    likeness = _dot(seen, basis[0]) / np.sqrt(_dot(seen, seen) * _dot(basis[0], basis[0]) + 1e-6)
    return min(float(likeness), visible_likeness), terms[0], -(terms[9] + terms[11]) / terms[0]


@inner
def _impute(seen: np.ndarray, template: np.ndarray, outside: np.ndarray) -> float:
    """Fills the outside with the template, in the light of the inside. Gives their correlation inside."""
    count, x, y, xx, xy, yy = 1e-6, 0.0, 0.0, 0.0, 0.0, 0.0
    for i in range(len(seen)):
        if not outside[i]:
            a, b = float(template[i]), float(seen[i])
            count, x, y, xx, xy, yy = count + 1, x + a, y + b, xx + a * a, xy + a * b, yy + b * b
    xx, xy, yy = xx - x * x / count + 1e-3, xy - x * y / count, yy - y * y / count + 1e-3
    for i in range(len(seen)):
        if outside[i]:
            seen[i] = y / count + xy / xx * (template[i] - x / count)
    return xy / np.sqrt(xx * yy)


@kernel
def products(basis: np.ndarray, normal: np.ndarray) -> None:
    for i in range(len(basis)):
        for j in range(i + 1):
            normal[i, j] = normal[j, i] = _dot(basis[i], basis[j])


@inlined
def _dot(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
