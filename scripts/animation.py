"""Record docs/drag.gif from real mouse drags on chapter 1's panel."""

import io
from pathlib import Path

import numpy as np
from browser import read
from PIL import Image

DRAGS = [("k", 0.2, 0.85), ("tree depth", 0.45, 0.1), ("ridge λ", 0.25, 0.95)]


def main() -> None:
    frames = []
    with read("ch01_weighted_vote.ipynb", height=1100) as reader:
        for label, start, end in DRAGS:
            reader.grab(label)
            there = np.linspace(start, end, 9)
            for fraction in [*there, *there[-3::-2]]:
                reader.move(label, fraction)
                reader.page.wait_for_timeout(200)
                shot = reader.page.screenshot(clip=reader.panel.bounding_box())
                frames.append(Image.open(io.BytesIO(shot)).convert("RGB"))
            reader.page.mouse.up()
    # One palette for all frames, so that what stands still compresses to nothing.
    strip = Image.fromarray(np.vstack([np.asarray(frame) for frame in frames[::4]]))
    palette = strip.quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    target = Path(__file__).parents[1] / "docs" / "drag.gif"
    first.save(target, save_all=True, append_images=rest, duration=200, loop=0, optimize=True)
    print(f"{target.name}: {target.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
