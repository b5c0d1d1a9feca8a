"""Each kind of file gives the pixels that a viewer shows, or a message that says why not."""

import hashlib
import io
import itertools
import struct
import warnings
import zlib

import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps, PngImagePlugin, TiffImagePlugin
from toys import noise_image, write_classes

import promptlib as pl
from promptlib.images import pixels

pytestmark = [pytest.mark.usefixtures("empty_cache"), pytest.mark.filterwarnings("error")]

RGB = np.array(noise_image(0, (5, 7)))
GREY = RGB[..., 0]
GREY_AS_RGB = np.dstack([GREY] * 3)


def saved(image, kind, **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


def read(image, kind, **options):
    return np.array(pixels.decode(saved(image, kind, **options)))


def png(width, height, bits=8, colour=2, rows=b"", extra=()):
    """A PNG file built by hand, for headers that Pillow does not write."""
    header = struct.pack(">IIBBBBB", width, height, bits, colour, 0, 0, 0)
    chunks = [b"IHDR" + header, *extra, b"IDAT" + zlib.compress(rows, 1), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


def orientation(number):
    exif = Image.Exif()
    exif[274] = number
    return exif


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF", "BMP"])
def test_lossless_colour_grey_and_palette_images_keep_their_pixels(kind):
    palette = Image.frombytes("P", (7, 5), bytes(range(35)))
    palette.putpalette(RGB.tobytes())
    assert (read(RGB, kind, lossless=True) == RGB).all()
    assert (read(palette, kind, lossless=True) == RGB).all()
    assert (read(GREY, kind, lossless=True) == GREY_AS_RGB).all()


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize(
    ("number", "stored"), [(2, RGB[:, ::-1]), (3, RGB[::-1, ::-1]), (6, np.rot90(RGB))]
)
def test_exif_orientation_is_undone(kind, number, stored):
    assert np.array_equal(read(stored, kind, exif=orientation(number), lossless=True), RGB)


def test_jpegs_are_turned_upright_and_a_phones_second_picture_is_ignored():
    upright = np.rot90(read(RGB, "JPEG"), -1)
    assert np.array_equal(read(RGB, "JPEG", exif=orientation(6)), upright)
    depth_map = {"save_all": True, "append_images": [noise_image(1)]}
    assert np.array_equal(read(RGB, "MPO", exif=orientation(6), **depth_map), upright)


def test_cmyk_is_not_inverted():
    inks = Image.frombytes("CMYK", (7, 5), np.dstack([255 - RGB, 0 * GREY]).tobytes())
    assert (read(inks, "TIFF") == RGB).all()
    red = read(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG")
    assert np.abs(red - np.array([255, 0, 0])).max() <= 2


def test_transparency_shows_white_whatever_it_hides():
    clear = GREY > 128
    alpha = np.where(clear, 0, 255).astype(np.uint8)
    for kind in ("PNG", "WEBP", "TIFF"):
        shown = read(np.dstack([RGB, alpha]), kind, lossless=True)
        assert (shown == np.where(clear[..., None], 255, RGB)).all()
    assert (read(np.dstack([GREY, alpha]), "PNG")[..., 1] == np.where(clear, 255, GREY)).all()
    assert read(Image.new("RGBA", (1, 1), (0, 0, 0, 51)), "PNG").tolist() == [[[204] * 3]]
    for mode in ("P", "L"):
        assert read(Image.new(mode, (1, 1)), "PNG", transparency=0).tolist() == [[[255] * 3]]
    deep = png(1, 1, bits=16, colour=0, rows=bytes(3), extra=[b"tRNS\0\0"])
    assert pixels.decode(deep).getpixel((0, 0)) == (255, 255, 255)


def test_sixteen_bits_are_scaled_and_not_clipped():
    deep = GREY.astype(np.uint16) * 257
    for kind in ("PNG", "TIFF"):
        assert (read(deep, kind) == GREY_AS_RGB).all()
        assert np.array_equal(read(np.rot90(deep), kind, exif=orientation(6)), GREY_AS_RGB)
    assert (read(deep.astype(">u2"), "TIFF") == GREY_AS_RGB).all()
    assert (read(~deep, "TIFF", tiffinfo={262: 0}) == GREY_AS_RGB).all()
    rows = b"".join(b"\0" + (row.astype(np.uint16) * 257).tobytes() for row in RGB)
    assert (np.array(pixels.decode(png(7, 5, bits=16, rows=rows))) == RGB).all()


def test_a_tiffs_previews_are_not_pages():
    with TiffImagePlugin.AppendingTiffWriter(file := io.BytesIO()) as pages:
        for page, kind in (RGB, 0), (RGB[:2, :2], 1):
            Image.fromarray(page).save(pages, "TIFF", tiffinfo={254: kind})
            pages.newFrame()
        assert np.array_equal(pixels.decode(file.getvalue()), RGB)


def test_the_pixel_hash_is_of_the_size_and_all_the_pixels():
    tall = noise_image(0, (150, 3))
    expected = hashlib.blake2b(b"3x150:" + tall.tobytes(), digest_size=8).hexdigest()
    assert pixels.pixel_hash(tall) == int(expected, 16)


def test_every_unreadable_file_is_listed_and_skipped_only_on_request(tmp_path, toy):
    photos = write_classes(tmp_path / "photos", {"cat": 3, "dog": 3})
    clean = pl.embed_folder(photos, toy)
    bad = {
        "empty.jpg": (b"", "not an image"),
        "cut.jpg": (saved(noise_image(7, (64, 64)), "JPEG")[:900], "damaged"),
        "phone.HEIC": (b"\0\0\0\x18ftypheic", "HEIC is not supported"),
        "camera.dng": (saved(RGB, "TIFF"), "DNG is not supported"),
        "float.tif": (saved(GREY.astype(np.float32), "TIFF"), "float"),
        "dark.png": (saved(GREY.astype(np.uint16), "PNG"), "black"),
        "scan.tif": (saved(RGB, "TIFF", save_all=True, append_images=[noise_image(1)]), "2 pages"),
        "download": (saved(RGB, "PNG"), "extension"),
        ".away.jpg.icloud": (b"bplist00", "iCloud"),
    }
    for name, (content, _) in bad.items():
        (photos / "dog" / name).write_bytes(content)
    with pytest.raises(ValueError, match="Cannot read 9 of 15") as refusal:
        pl.embed_folder(photos, toy)
    with pytest.warns(UserWarning, match="Skipped 9 of 15") as caught:
        skipped = pl.embed_folder(photos, toy, skip_unreadable=True)
    for message in (refusal.value, caught[0].message):
        for name, (_, cause) in bad.items():
            assert any(cause in line.partition(f"{name}: ")[2] for line in str(message).split("\n"))
    assert len(skipped) == 6 and skipped.fingerprint() == clean.fingerprint()

    for file in (photos / "cat").iterdir():
        file.write_bytes(b"")
    with pytest.raises(ValueError, match=r"\['cat'\] hold no readable"):
        pl.embed_folder(photos, toy, skip_unreadable=True)


def test_limits_are_enforced_before_any_pixel_is_decoded(tmp_path, monkeypatch):
    def decoding(_):
        raise MemoryError("reached the decoder")

    monkeypatch.setattr(ImageFile.ImageFile, "load", decoding)
    pillows_limit = Image.MAX_IMAGE_PIXELS
    with pytest.raises(MemoryError, match="reached the decoder"):
        pixels.decode(png(16_320, 12_240))  # a 200-megapixel phone
    with pytest.raises(ValueError, match="25,000 × 20,001.*500,000,000 pixels"):
        pixels.decode(png(25_000, 20_001))
    with pytest.raises(ValueError, match="ratio of the sides"):
        pixels.decode(png(1, 100_000))
    assert pillows_limit == Image.MAX_IMAGE_PIXELS

    (tmp_path / "a.tif").write_bytes(bytes(101))
    monkeypatch.setattr(pixels, "MAX_FILE_BYTES", 100)
    with pytest.raises(ValueError, match="101 bytes, and the limit is 100"):
        pixels.read_bytes(str(tmp_path / "a.tif"))


@pytest.mark.parametrize("number", range(1, 9))
def test_an_odd_exif_tag_does_not_stop_the_rotation(number):
    tags = struct.pack("<HHIIHHI4s", 274, 3, 1, number, 282, 2, 3, b"72")  # a resolution as text
    odd = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + tags + bytes(4)
    expected = ImageOps.exif_transpose(
        Image.open(io.BytesIO(saved(RGB, "PNG", exif=orientation(number))))
    )
    assert np.array_equal(read(RGB, "PNG", exif=odd), expected)
    assert np.array_equal(read(RGB, "PNG", exif=b"Exif\0\0not a header"), RGB)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("options", [{}, {"dpi": (72, 72)}])
def test_exif_that_is_cut_short_leaves_the_pixels_readable(kind, options):
    exif = orientation(6)
    exif[305] = "an editor with a long name"
    whole, stored = exif.tobytes(), read(RGB, kind, lossless=True)
    end_of_orientation = len(b"Exif\0\0") + 8 + 2 + 12
    end_of_tags = end_of_orientation + 12
    for length in range(7, len(whole)):
        found = read(RGB, kind, exif=whole[:length], lossless=True, **options)
        # Pillow 13 ignores a list of tags that is cut short. Earlier versions read its whole tags.
        as_stored = length < end_of_tags and np.array_equal(found, stored)
        upright = length >= end_of_orientation and np.array_equal(found, np.rot90(stored, -1))
        assert as_stored or upright


def with_xmp(kind, **options):
    """RGB with orientation 6 in XMP."""
    xmp = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
    if kind == "JPEG":
        plain, segment = saved(RGB, kind, **options), b"http://ns.adobe.com/xap/1.0/\0" + xmp
        return plain[:2] + b"\xff\xe1" + struct.pack(">H", len(segment) + 2) + segment + plain[2:]
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    if kind == "TIFF":
        options = {"tiffinfo": {700: xmp, **options.get("exif", {})}}
    return saved(RGB, kind, xmp=xmp, pnginfo=text, lossless=True, **options)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_xmp_gives_the_orientation_unless_exif_does(kind):
    stored, unrelated = read(RGB, kind, lossless=True), Image.Exif()
    unrelated[305] = "an editor"
    for options, turns in [
        ({}, -1),
        ({"exif": unrelated}, -1),
        ({"exif": orientation(1)}, 0),
        ({"exif": orientation(3)}, 2),
    ]:
        assert np.array_equal(pixels.decode(with_xmp(kind, **options)), np.rot90(stored, turns))


def test_a_png_with_megabytes_of_metadata_is_read():
    text = PngImagePlugin.PngInfo()
    text.add_text("history", "x" * 2**21, zip=True)
    assert np.array_equal(read(RGB, "PNG", pnginfo=text), RGB)


def test_pillows_settings_change_nothing_and_are_left_as_they_were(monkeypatch):
    text = PngImagePlugin.PngInfo()
    text.add_text("note", "some words", zip=True)
    files = [saved(RGB, "PNG", pnginfo=text), saved(RGB, "BMP")]
    cut = saved(noise_image(7, (64, 64)), "JPEG")[:900]
    expected = [pixels.pixel_hash(pixels.decode(file)) for file in files]
    settings = [
        (Image, "MAX_IMAGE_PIXELS", 2),
        (ImageFile, "LOAD_TRUNCATED_IMAGES", True),
        (PngImagePlugin, "MAX_TEXT_CHUNK", 1),
    ]
    for setting in settings:
        monkeypatch.setattr(*setting, raising=False)
    filters = list(warnings.filters)
    assert [pixels.pixel_hash(pixels.decode(file)) for file in files] == expected
    with pytest.raises(ValueError, match="damaged"):
        pixels.decode(cut)
    assert all(getattr(module, name) is value for module, name, value in settings)
    assert warnings.filters == filters


@pytest.mark.parametrize("kind", ["QOI", "ICO", "DDS", "JPEG2000", "PCX", "SGI", "TGA"])
def test_a_picture_in_another_format_is_reported(tmp_path, toy, kind):
    photos = write_classes(tmp_path / "photos", {"cat": 1, "dog": 1})
    Image.init()
    if kind not in Image.SAVE:
        pytest.skip(f"this Pillow cannot write {kind}")
    endings = {ending for ending, of in Image.registered_extensions().items() if of == kind}
    names = [f"x{ending}" for ending in endings - {".bw"}]  # more often a bigWig file
    names += ["no extension"] * (kind not in ("PCX", "SGI", "TGA"))
    for name in names:
        (photos / "dog" / name).write_bytes(saved(noise_image(9, (16, 16)), kind))
    with pytest.raises(ValueError, match=f"Cannot read {len(names)} of"):
        pl.embed_folder(photos, toy)


def test_what_pillow_would_misread_in_silence_is_refused():
    tifffile = pytest.importorskip("tifffile")

    def read_tiff(array, **options):
        tifffile.imwrite(file := io.BytesIO(), array, **options)
        return np.array(pixels.decode(file.getvalue()))

    planes, apart = RGB.transpose(2, 0, 1), {"planarconfig": "separate", "photometric": "rgb"}
    deep = planes.astype(np.uint16) * 257
    assert (read_tiff(planes, **apart) == RGB).all()
    assert (read_tiff(deep, **apart, compression="zlib") == RGB).all()
    for array, options, cause in [
        (deep, apart, "uncompressed planes"),
        (planes, apart | {"photometric": "minisblack", "compression": "zlib"}, "3 bands|a kind"),
        (GREY.view(np.int8), {}, "signed"),
        (RGB.astype(np.uint16), {"photometric": "rgb"}, "black"),
    ]:
        with pytest.raises(ValueError, match=cause):
            read_tiff(array, **options)
    with pytest.raises(ValueError, match="black"):
        pixels.decode(png(1, 1, bits=16, rows=b"\0" + b"\0\xff" * 3))


@pytest.mark.parametrize("bits", [10, 12])
def test_scans_that_fill_little_of_sixteen_bits_are_refused(bits):
    tifffile = pytest.importorskip("tifffile")

    def files(scan):
        opaque = np.dstack([scan, np.full((5, 7), 65535, np.uint16)])
        for colour, array in (0, scan[..., 0]), (2, scan), (4, opaque[..., 2:]), (6, opaque):
            rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in array)
            yield png(7, 5, bits=16, colour=colour, rows=rows)
        for array, compression in itertools.product((scan, scan[..., 0]), (None, "zlib")):
            tifffile.imwrite(file := io.BytesIO(), array, compression=compression)
            yield file.getvalue()
        yield b"P6 7 5 65535 " + scan.astype(">u2").tobytes()

    scan = RGB.astype(np.uint16) << (bits - 8)
    for dark, rescaled in zip(files(scan), files(scan << (16 - bits)), strict=True):
        with pytest.raises(ValueError, match="12-bit scan.*Rescale"):
            pixels.decode(dark)
        assert np.asarray(pixels.decode(rescaled)).max() > 200
    assert (read(RGB // 16, "PNG") == RGB // 16).all()  # a dark 8-bit picture is what it is


def test_a_skipped_scan_is_among_the_rows_that_a_saved_certificate_counted(tmp_path, toy):
    photos = write_classes(tmp_path / "photos", {"cat": 2, "dog": 2})
    Image.fromarray(GREY >> 4).save(photos / "dog" / "scan.png")
    as_top_bits = pl.embed_folder(photos, toy)
    Image.fromarray(GREY.astype(np.uint16) << 4).save(photos / "dog" / "scan.png")
    with pytest.warns(UserWarning, match="Skipped 1 of 5"):
        ids, labels = pl.embed_folder(photos, toy, skip_unreadable=True).unfiltered
    assert np.array_equal(ids, as_top_bits.ids) and np.array_equal(labels, as_top_bits.labels)


@pytest.mark.parametrize("add", ["add_text", "add_itxt"])
def test_a_compressed_text_chunk_called_exif_is_only_text(add):
    text = PngImagePlugin.PngInfo()
    getattr(text, add)("exif", "taken on holiday", zip=True)
    assert np.array_equal(read(RGB, "PNG", pnginfo=text), RGB)


@pytest.mark.parametrize("ending", ["pnm", "ppm", "jfif", "mpo", "apng"])
def test_less_usual_extensions_are_read(tmp_path, ending):
    Image.fromarray(RGB).save(file := tmp_path / f"a.{ending}")
    assert np.array_equal(pixels.open_file(str(file)), Image.open(file))
