"""From a file to the upright 8-bit RGB pixels that a viewer shows, and a hash of those."""

import hashlib
import io
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import numpy as np
from PIL import Image, ImageSequence

from promptlib.images.pillow_settings import fixed_settings, open_image

MAX_PIXELS = 500_000_000
MAX_FILE_BYTES = 2 * 2**30
MAX_ASPECT_RATIO = 1000  # encoders enlarge the short side, and a sliver would become enormous
BACKGROUND = "white"
# Raise this when a change here gives some file other pixels, so that it is decoded again.
RULES_VERSION = 3

EXTENSIONS = set("jpg jpeg jpe jfif mpo png apng webp tif tiff bmp gif ppm pgm pbm avif".split())
# Pictures that we cannot read. They are reported, so that no example goes missing unnoticed.
UNSUPPORTED_EXTENSIONS = set(
    "heic heics heif heifs hif avifs jxl jxr wdp hdp jp2 j2k j2c jpc jpf jpx jpm jls jng mng bpg "
    "qoi ico icns cur dds blp ktx ktx2 pcx dcx tga icb vda vst sgi rgb rgba ras xbm xpm wbmp pam "
    "pfm pcd pct pict iff ilbm flif psd psb xcf kra ora svg svgz eps wmf emf exr hdr dcm dicom "
    "fits svs ndpi czi nd2 raw dng cr2 cr3 crw nef nrw arw sr2 srf orf raf rw2 rwl pef srw x3f "
    "3fr iiq erf kdc dcr mrw".split()
)
# How such pictures begin, in case they lack their extension.
UNSUPPORTED_SIGNATURES = re.compile(
    rb"....ftyp(hei[cxms]|m[is]f1|avi[fs]|crx )|\0\0\0\x0c(JXL |jP  )|\xff\x0a|\xff\x4f\xff\x51"
    rb"|qoif|\0\0[\1\2]\0[\1-\x20]\0...\0|icns\0|DDS \x7c|8BPS\0|gimp xcf|v/1\1|#\?RADIANCE"
    rb"|P7\nWIDTH|/\* XPM|SIMPLE  =|.{128}DICM",
    re.DOTALL,
)
TIFF_SUBFILE_TYPE, TIFF_BITS, TIFF_PHOTOMETRIC = 254, 258, 262
TIFF_BANDS, TIFF_PLANES, TIFF_SAMPLE_FORMAT = 277, 284, 339
TIFF_PREVIEW_OR_MASK, TIFF_XMP = 0b101, 700
EXIF_ORIENTATION = 274
JPEG_XMP = b"http://ns.adobe.com/xap/1.0/\0"
XMP_TEXT = "XML:com.adobe.xmp"  # where every version of Pillow looks for an orientation in XMP
TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
NO_AGREED_WHITE = "float, signed or 32-bit pixels have no agreed white. Save 8 or 16 bits"


class Unreadable(ValueError):
    """Why a file gives no image."""


def extension(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()


def holds_image(path: str) -> bool:
    """Whether a file begins like an image, whatever it is called."""
    try:
        with open(path, "rb") as file:
            if UNSUPPORTED_SIGNATURES.match(file.read(132)):
                return True
            file.seek(0)
            with _opened(file):
                return True
    except (OSError, Unreadable):
        return False


def read_bytes(path: str) -> bytes:
    """The content of an image file, if its name and its size allow."""
    if (kind := extension(path)) in UNSUPPORTED_EXTENSIONS:
        raise Unreadable(f"{kind.upper()} is not supported. Convert it to PNG or JPEG")
    if kind == "icloud":
        raise Unreadable("iCloud has not downloaded it")
    if kind not in EXTENSIONS:
        raise Unreadable("it is an image without an image's extension. Rename or remove it")
    if not os.path.isfile(path):
        raise Unreadable("it is missing, a broken link or not a regular file")
    try:
        if (size := os.path.getsize(path)) > MAX_FILE_BYTES:
            raise Unreadable(f"it has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}")
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise Unreadable(error.strerror) from error


def decode(content: bytes) -> Image.Image:
    """The RGB image in a file's content. Of an animation, the first frame."""
    with _opened(io.BytesIO(content)) as image:
        _check_size(image)  # so far only the header has been parsed
        if image.format == "TIFF":
            _check_one_page(image)
            _check_samples(image)
            image.info[XMP_TEXT] = _xmp(image)  # Pillow turns a TIFF upright as it loads it
        deep_colour = re.search("RGB.?;16", str(getattr(image, "tile", "")))  # cut on loading
        rgb = to_rgb(image)
        if deep_colour and not rgb.getbbox():
            raise Unreadable("its 16-bit values are all below 256, which is black. Rescale it")
        return rgb


def open_file(path: str) -> Image.Image:
    return decode(read_bytes(path))


@fixed_settings()
def to_rgb(image: Image.Image) -> Image.Image:
    """Upright by its EXIF tag, with 8 bits a channel, and with white behind any transparency."""
    _check_size(image)
    image.load()
    if image.mode.startswith("I;16") or (image.mode == "I" and image.format in ("PNG", "PPM")):
        image = _to_eight_bits(image)
    elif image.mode in ("I", "F"):
        raise Unreadable(NO_AGREED_WHITE)
    else:
        image = _upright(image)
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, BACKGROUND)
        image = Image.alpha_composite(background, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


@fixed_settings()
def pixel_hash(image: Image.Image) -> int:
    """A 64-bit hash of an RGB image's size and pixels."""
    digest = hashlib.blake2b(f"{image.width}x{image.height}:".encode(), digest_size=8)
    for top in range(0, image.height, 64):  # in strips, so that a large image is not copied whole
        digest.update(image.crop((0, top, image.width, min(top + 64, image.height))).tobytes())
    return int.from_bytes(digest.digest(), "big")


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[Image.Image]:
    try:
        with fixed_settings(), open_image(file) as image:
            yield image
    except (Unreadable, MemoryError):  # a lack of memory is not the file's fault
        raise
    except Image.UnidentifiedImageError as error:
        raise Unreadable("it is not an image, or not of a kind that can be read") from error
    except Exception as error:  # Pillow's decoders share no narrower base class
        raise Unreadable(f"it is damaged ({error})") from error


def _check_size(image: Image.Image) -> None:
    size = f"it is {image.width:,} × {image.height:,}"
    if image.width * image.height > MAX_PIXELS:
        raise Unreadable(f"{size}, and the limit is {MAX_PIXELS:,} pixels")
    if max(image.size) > MAX_ASPECT_RATIO * min(image.size):
        raise Unreadable(f"{size}, and the limit on the ratio of the sides is {MAX_ASPECT_RATIO:,}")


def _check_one_page(tiff: Any) -> None:
    pages: Iterator[Any] = ImageSequence.Iterator(tiff)
    kinds = [page.tag_v2.get(TIFF_SUBFILE_TYPE, 0) for page in pages]
    if any(not kind & TIFF_PREVIEW_OR_MASK for kind in kinds[1:]):
        raise Unreadable(f"it has {len(kinds)} pages. Save the one that you mean by itself")
    tiff.seek(0)


def _check_samples(tiff: Any) -> None:
    """Refuse the layouts for which Pillow gives wrong pixels and no error."""
    tags = tiff.tag_v2
    bands = tags.get(TIFF_BANDS, 1)
    if 2 in tags.get(TIFF_SAMPLE_FORMAT, ()):
        raise Unreadable(NO_AGREED_WHITE)
    if bands > 2 and len(tiff.getbands()) == 1:
        raise Unreadable(f"its {bands} bands are not marked as colours. Save it as RGB")
    in_raw_planes = bands > 1 and tags.get(TIFF_PLANES) == 2 and tiff.info["compression"] == "raw"
    if in_raw_planes and max(tags.get(TIFF_BITS, [1])) > 8:
        raise Unreadable("its 16-bit colours lie in uncompressed planes. Save it with compression")


def _upright(image: Image.Image) -> Image.Image:
    """`ImageOps.exif_transpose` also rewrites every other tag, and fails if one is odd."""
    method = TRANSPOSES.get(_orientation(image))
    upright = image.copy() if method is None else image.transpose(method)
    upright.info = {key: value for key, value in image.info.items() if key == "transparency"}
    return upright


def _orientation(image: Image.Image) -> int:
    """From EXIF, or else from XMP, which Pillow 10 consults only in a PNG."""
    with suppress(SyntaxError, ValueError, struct.error):  # viewers ignore EXIF that is unparsable
        exif = image.getexif()
        if EXIF_ORIENTATION not in exif and image.format in ("JPEG", "MPO", "WEBP"):
            metadata = Image.Image()  # `image` has cached its answer
            metadata.info = {"exif": image.info.get("exif"), XMP_TEXT: _xmp(image)}
            exif = metadata.getexif()
        return exif.get(EXIF_ORIENTATION, 1)
    return 1


def _xmp(image: Any) -> str:
    packets = [getattr(image, "tag_v2", {}).get(TIFF_XMP), image.info.get("xmp")]
    packets += [data for _, data in getattr(image, "applist", ()) if data.startswith(JPEG_XMP)]
    return next((p.decode("latin-1") for p in reversed(packets) if isinstance(p, bytes)), "")


def _to_eight_bits(grey: Image.Image) -> Image.Image:
    """Keep the top 8 bits, as Pillow does for colour. Grey it would clip to nearly all white."""
    tags = getattr(grey, "tag_v2", {})
    values = np.asarray(_upright(grey))
    top = (values >> (tags.get(TIFF_BITS, [16])[0] - 8)).astype(np.uint8)
    if values.any() and not top.any():
        raise Unreadable(f"its 16-bit values reach only {values.max()}, which is black. Rescale it")
    if tags.get(TIFF_PHOTOMETRIC) == 0:  # zero means white
        top = 255 - top
    if (clear := grey.info.get("transparency")) is not None:
        top[values == clear] = 255
    return Image.fromarray(top)
