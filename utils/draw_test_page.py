"""Draws test/Inputs/page.npz, a page of printed lines. Needs Pillow."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

LINES = (
    "The quick brown fox jumps over the lazy dog",
    "Order 20418: 12 reams, 3 binders",
    "Total due by 30 June: 148.60",
    "Pack my box with five dozen jugs",
    "Thank you for your custom",
    "Page 1 of 1",
)

page = Image.new("L", (480, 352), "white")
for row, line in enumerate(LINES):
    font = ImageFont.load_default(20 + 3 * (row % 3))
    ImageDraw.Draw(page).text((16, 16 + 54 * row), line, "black", font)
np.savez_compressed(
    Path(__file__).resolve().parents[1] / "test/Inputs/page.npz", grey=np.asarray(page)
)
