"""Finds the text in an image with a PaddleOCR detector, and draws a box around each line.

usage: python detect_text.py MODEL IMAGE PICTURE.png      (needs Pillow and SciPy)
"""

import sys
from typing import Any

import numpy as np
import pirc
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def as_input(image: Any) -> Any:
    """The detectors take blue, green and red planes, with sides that are multiples of 32."""
    scale = min(1, 960 / max(image.size))
    size = [max(round(side * scale / 32), 1) * 32 for side in image.size]
    pixels = (np.asarray(image.resize(size))[..., ::-1] / 255 - MEAN) / DEVIATION
    return pixels.transpose(2, 0, 1)[None].astype("float32")


def boxes_in(probabilities: Any) -> list[list[float]]:
    """A detector marks the core of each line, so its box is grown back."""
    boxes = []
    labels, _ = ndimage.label(probabilities > 0.3)
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        height, width = rows.stop - rows.start, columns.stop - columns.start
        score = probabilities[rows, columns][labels[rows, columns] == label].mean()
        if min(height, width) >= 3 and score > 0.6:
            grow = 0.75 * height * width / (height + width)
            boxes.append(
                [columns.start - grow, rows.start - grow, columns.stop + grow, rows.stop + grow]
            )
    return boxes


def main(model_path: str, image_path: str, picture_path: str) -> None:
    model = pirc.load(model_path)
    image = ImageOps.exif_transpose(Image.open(image_path)).convert("RGB")
    (maps,) = model.run({model.inputs[0].name: as_input(image)}).values()
    boxes = boxes_in(maps[0, 0])
    scale = [image.width / maps.shape[3], image.height / maps.shape[2]] * 2
    for box in boxes:
        ImageDraw.Draw(image).rectangle(list(np.multiply(box, scale)), outline="red", width=2)
    image.save(picture_path)
    print(f"{len(boxes)} lines of text")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
