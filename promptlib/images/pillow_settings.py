"""Pillow as it is installed, whatever the rest of the process has set or registered."""

import importlib
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from PIL import (
    BmpImagePlugin,
    GifImagePlugin,
    Image,
    ImageFile,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

SETTINGS: list[tuple[Any, str, Any]] = [
    (Image, "MAX_IMAGE_PIXELS", None),  # it would refuse a phone's 200-megapixel photograph
    (ImageFile, "LOAD_TRUNCATED_IMAGES", False),
    (BmpImagePlugin, "USE_RAW_ALPHA", False),
    (GifImagePlugin, "LOADING_STRATEGY", GifImagePlugin.LoadingStrategy.RGB_AFTER_FIRST),
    (PngImagePlugin, "MAX_TEXT_CHUNK", 2**26),  # editors leave megabytes of metadata
    (PngImagePlugin, "MAX_TEXT_MEMORY", 2**26),
    (TiffImagePlugin, "READ_LIBTIFF", False),
]
PLUGINS: list[tuple[Any, Any]] = [
    (JpegImagePlugin, JpegImagePlugin.JpegImageFile),
    (PngImagePlugin, PngImagePlugin.PngImageFile),
    (WebPImagePlugin, WebPImagePlugin.WebPImageFile),
    (TiffImagePlugin, TiffImagePlugin.TiffImageFile),
    (BmpImagePlugin, BmpImagePlugin.BmpImageFile),
    (GifImagePlugin, GifImagePlugin.GifImageFile),
    (PpmImagePlugin, PpmImagePlugin.PpmImageFile),
]
with suppress(ImportError):  # Pillow reads AVIF from version 11.2
    _avif = importlib.import_module("PIL.AvifImagePlugin")
    PLUGINS.append((_avif, _avif.AvifImageFile))
    SETTINGS.append((_avif, "DECODE_CODEC_CHOICE", "auto"))
SETTINGS = [setting for setting in SETTINGS if hasattr(*setting[:2])]  # older versions lack some
_LOCK = threading.RLock()


@contextmanager
def fixed_settings() -> Iterator[None]:
    """Apply SETTINGS and silence Pillow's warnings about metadata, then put everything back."""
    with _LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        before = [(module, name, getattr(module, name)) for module, name, _ in SETTINGS]
        try:
            for module, name, value in SETTINGS:
                setattr(module, name, value)
            yield
        finally:
            for module, name, value in before:
                setattr(module, name, value)


def open_image(file: IO[bytes]) -> Image.Image:
    """`Image.open` with PLUGINS alone. Any import can replace those in Pillow's registry."""
    prefix = file.read(16)
    for module, image_class in PLUGINS:
        if module._accept(prefix) is True:  # a string says that the codec is missing
            file.seek(0)
            with suppress(SyntaxError, IndexError, TypeError, struct.error):
                return image_class(file)
    raise Image.UnidentifiedImageError
