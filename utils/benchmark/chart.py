"""Draws one bar for each model."""

from xml.sax.saxutils import escape

LEFT, TOP, WIDTH, ROW = 200, 34, 440, 22


def bars(title: str, ratios: dict[str, float]) -> str:
    """An SVG, with a line where the ratio is 1."""
    unit, bottom = WIDTH / max(1, *ratios.values()), TOP + ROW * len(ratios)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 60}"'
        f' height="{bottom + 24}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="20" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y, length = TOP + ROW * row, round(ratio * unit)
        lines += [
            f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{length}" height="{ROW - 5}" fill="#4c84c3"/>',
            f'<text x="{LEFT + length + 6}" y="{y + 13}">{ratio:.2f}</text>',
        ]
    x = LEFT + round(unit)
    lines += [
        f'<path d="M{x} {TOP - 4}V{bottom}" stroke="black" stroke-dasharray="3"/>',
        f'<text x="{x}" y="{bottom + 15}" text-anchor="middle">the best peer</text>',
    ]
    return "\n".join([*lines, "</svg>\n"])
