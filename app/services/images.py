"""Reads the images that a message names, and says which of them cannot be attached."""

from pathlib import Path

from msgspec import Struct

from ...catalog.attachments import image_mentions, is_cut_short, media_type_of
from ...catalog.errors import TwodialsError
from ...catalog.text import one_line
from ...harnesses.contract import Harness, Image
from ...harnesses.system import read_file

MAX_IMAGE_BYTES = 20 * 2**20
MAX_IMAGES = 20
_MAX_NAMED = 3
_LONG_LINES = 10  # such a message is likely a pasted log, whose file names are not meant to be attached


class Attachments(Struct):
    images: list[Image] = []
    left_out: list[str] = []  # each a path, with the reason

    @property
    def attached(self) -> str:
        return _listed([image.path.name for image in self.images])

    @property
    def warning(self) -> str:
        return f"Not attached: {_listed(self.left_out)}" if self.left_out else ""


def _listed(items: list[str]) -> str:
    more = f" and {len(items) - _MAX_NAMED:,} more" if len(items) > _MAX_NAMED else ""
    return one_line(", ".join(items[:_MAX_NAMED])) + more


def find_images(text: str, folder: Path, harness: Harness) -> Attachments:
    """It reads files, so call it on a thread."""
    found, is_long = Attachments(), text.count("\n") >= _LONG_LINES
    for words, name in image_mentions(text):
        try:
            if len(found.images) == MAX_IMAGES:
                raise TwodialsError(f"a message takes {MAX_IMAGES} images at most")
            path = folder / Path(name).expanduser()
            if (data := read_file(path, MAX_IMAGE_BYTES)) is None:
                raise TwodialsError("there is no such file")
            if is_long and words == name and name[0] not in "/~":
                raise TwodialsError(f"in a long message, write @{name}")
            if not harness.takes_images:
                raise TwodialsError(f"twodials cannot give images to {harness.title}")
            if not (media_type := media_type_of(data)):
                raise TwodialsError("it is not a PNG, JPEG, GIF or WebP image")
            if is_cut_short(data, media_type):
                raise TwodialsError("the file is incomplete")
        except (TwodialsError, RuntimeError, ValueError) as problem:  # the last two: ~nobody, and a null byte
            found.left_out.append(f"{name} ({problem})")
        else:
            if all(image.path != path for image in found.images):
                found.images.append(Image(path, media_type, data, words))
    return found
