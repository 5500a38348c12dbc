"""Pictures and folders of them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from threading import RLock
from typing import IO

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from vision_text.core.errors import NO_MEMORY, InputError, is_out_of_memory
from vision_text.core.frame import Frame, as_bgr, check_size

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")
HEIC_SUFFIXES = (".heic", ".heif")
PILLOW_LIMIT = 89_000_000  # pixels from which Pillow suspects a decompression bomb
LARGE = 40_000_000  # pixels from which a JPEG is decoded in the way that needs least memory
STRIP = 1 << 20  # pixels that are converted at a time

_limit_lock = RLock()


@cache
def _formats() -> list[str]:
    with suppress(ImportError):
        import pillow_heif

        pillow_heif.register_heif_opener()
    Image.init()
    return [name for name in FORMATS if name in Image.OPEN]


@contextmanager
def _without_pillows_limit() -> Iterator[None]:
    """Ours is higher, and Pillow's can only be set for the whole process."""
    with _limit_lock:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _open(path: Path | IO[bytes]) -> Image.Image:
    with _without_pillows_limit():
        with suppress(UnidentifiedImageError):  # loading the other decoders takes as long as reading a code
            return Image.open(path, formats=("JPEG", "PNG"))
        return Image.open(path, formats=_formats())


def is_picture(path: Path) -> bool:
    """By its name, so that a damaged picture is reported, or else by its content."""
    formats, suffix = _formats(), path.suffix.lower()
    if suffix in HEIC_SUFFIXES or Image.registered_extensions().get(suffix) in formats:
        return True
    with suppress(Exception), _open(path):
        return True
    return False


def is_animation(path: Path) -> bool:
    with suppress(Exception), _open(path) as picture:
        return picture.format == "GIF" and getattr(picture, "is_animated", False)
    return False


def load_image(path: Path) -> np.ndarray:
    return next(picture_frames(path)).image


def picture_frames(path: Path) -> Iterator[Frame]:
    """One frame, or one for each page of a TIFF."""
    with _errors_named(path), path.open("rb") as file:
        yield from decoded_frames(file, str(path))


def decoded_frames(file: IO[bytes], name: str) -> Iterator[Frame]:
    with _errors_named(name), _open(file) as picture:
        pages = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
        for page in range(pages):
            if page:
                picture.seek(page)
            check_size(name, *picture.size)
            with _without_pillows_limit() if picture.width * picture.height > PILLOW_LIMIT else nullcontext():
                image = _pixels(picture, file)
            yield Frame(image, index=page, source=name, still=True, last=page == pages - 1)


@contextmanager
def _errors_named(name: Path | str) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        needs_extra = str(name).lower().endswith(HEIC_SUFFIXES) and "HEIF" not in _formats()
        cause = (
            "HEIC needs the heic extra: pip install pillow-heif" if needs_extra else "not a picture, or a damaged one"
        )
        raise InputError(f"{name}: {cause}") from None
    except InputError:
        raise
    except Exception as error:  # decoders raise errors of every type
        if is_out_of_memory(error):
            raise InputError(f"{name}: {NO_MEMORY}") from None
        raise InputError(f"{name}: {getattr(error, 'strerror', None) or f'damaged picture ({error})'}") from None


def _pixels(picture: Image.Image, file: IO[bytes]) -> np.ndarray:
    is_jpeg = picture.format in ("JPEG", "MPO")
    if is_jpeg and picture.mode == "RGB" and picture.width * picture.height > LARGE:
        return _large_jpeg(file)
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith(("I", "F")):
        return as_bgr(np.asarray(picture))
    if picture.has_transparency_data:
        return as_bgr(cv2.cvtColor(np.asarray(picture.convert("RGBA")), cv2.COLOR_RGBA2BGRA))
    image = _by_strips(picture, lambda strip, _: cv2.cvtColor(np.asarray(strip.convert("RGB")), cv2.COLOR_RGB2BGR))
    if not is_jpeg and image[::8].max() < 64 and getattr(picture, "n_frames", 1) == 1:
        # Pillow keeps only the high byte of 16-bit colour, which is next to nothing of 10 to 14 bits.
        file.seek(0)
        deep = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
        return image if deep is None else as_bgr(deep)
    return image


def _by_strips(picture: Image.Image, to_bgr: Callable[[Image.Image, int], np.ndarray]) -> np.ndarray:
    """`to_bgr` gets each strip with its top row. Converting all at once would make three more copies of it."""
    image, rows = np.empty((picture.height, picture.width, 3), np.uint8), max(1, STRIP // picture.width)
    for top in range(0, picture.height, rows):
        image[top : top + rows] = to_bgr(picture.crop((0, top, picture.width, min(top + rows, picture.height))), top)
    return image


def _large_jpeg(file: IO[bytes]) -> np.ndarray:
    """From its brightness, and its colour at half the size, as cameras store it. Together they take half the room."""
    with _open(file) as grey, _open(file) as colour:
        grey.draft("L", grey.size)
        colour.draft("RGB", (colour.width // 2, colour.height // 2))
        for picture in (grey, colour):
            picture.load()  # both before either is turned, or the allocator keeps the room that turning frees
        for picture in (grey, colour):
            ImageOps.exif_transpose(picture, in_place=True)

        def coloured(strip: Image.Image, top: int) -> np.ndarray:
            box = 0, top * colour.height / grey.height, colour.width, (top + strip.height) * colour.height / grey.height
            planes = cv2.cvtColor(
                np.asarray(colour.resize(strip.size, Image.Resampling.BILINEAR, box)), cv2.COLOR_RGB2YCrCb
            )
            planes[..., 0] = strip
            return cv2.cvtColor(planes, cv2.COLOR_YCrCb2BGR)

        return _by_strips(grey, coloured)
