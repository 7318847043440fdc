"""The app's screen as a picture, drawn cell by cell."""

import sys

from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len

_FONT_SIZE, _CELL_WIDTH, _CELL_HEIGHT, _MARGIN = 25, 15, 29, 20


def _font(name):
    try:
        return ImageFont.truetype(name, _FONT_SIZE)
    except OSError:
        sys.exit(f"{name} is missing. Install the DejaVu fonts (on Debian, fonts-dejavu-core)")


_FONTS = {False: _font("DejaVuSansMono.ttf"), True: _font("DejaVuSansMono-Bold.ttf")}


def picture_of(app, caption=None):
    """With a caption, two more lines below the screen."""
    strips, paper = app.screen._compositor.render_strips(), app.screen.background_colors[0].rgb
    rows = len(strips) + 2 * (caption is not None)
    image = Image.new("RGB", (app.size.width * _CELL_WIDTH + 2 * _MARGIN, rows * _CELL_HEIGHT + 2 * _MARGIN), paper)
    draw = ImageDraw.Draw(image)

    def write(text, column, row, ink, background, bold):
        x, y = _MARGIN + column * _CELL_WIDTH, _MARGIN + row * _CELL_HEIGHT
        draw.rectangle((x, y, x + max(cell_len(text) * _CELL_WIDTH - 1, 0), y + _CELL_HEIGHT - 1), background)
        for character in text:
            draw.text((x, y), character, ink, _FONTS[bool(bold)])
            x += cell_len(character) * _CELL_WIDTH

    for row, strip in enumerate(strips):
        column = 0
        for text, style, _ in strip:
            ink = style.color.get_truecolor() if style and style.color else paper
            background = style.bgcolor.get_truecolor() if style and style.bgcolor else paper
            write(text, column, row, *(ink, background)[:: -1 if style and style.reverse else 1], style and style.bold)
            column += cell_len(text)
    if caption:
        write(f" {caption} ", (app.size.width - len(caption)) // 2 - 1, rows - 1, "black", "gold", True)
    return image
