"""Finding things in pictures by their colour. A picture is (height, width, 3) of red, green and blue."""

import subprocess

import numpy as np

# By hue, so that light and shade change nothing.
HUES = {
    "blue": lambda r, g, b: (b > 2.5 * r) & (b > 1.4 * g) & (b < 4 * g) & (b > 70),
    "orange": lambda r, g, b: (r > 3.5 * b) & (g > 0.5 * r) & (g < 0.75 * r) & (r > 110),
    "red": lambda r, g, b: (r > 3 * g) & (r > 3 * b) & (r > 90),
    "teal": lambda r, g, b: (g > 3 * r) & (b > 0.9 * g) & (b < 1.3 * g) & (g > 70),
    "purple": lambda r, g, b: (r > 1.6 * g) & (b > 1.2 * r) & (b > 70),
    "green": lambda r, g, b: (g > 2.5 * r) & (g > 1.4 * b) & (g < 4 * b) & (g > 70),
}


def pictures_of(path):
    as_ppm = ["-vsync", "0", "-f", "image2pipe", "-c:v", "ppm", "-pix_fmt", "rgb24", "-"]
    stream = subprocess.run(["ffmpeg", "-i", path, *as_ppm], capture_output=True, check=True).stdout
    head = stream[: stream.index(b"255\n") + 4]
    width, height = map(int, head.split()[1:3])
    rows = np.frombuffer(stream, np.uint8).reshape(-1, len(head) + width * height * 3)
    return rows[:, len(head) :].reshape(-1, height, width, 3).astype(int)


def pixels(picture, hue):
    """Their columns and rows, (2, n)."""
    return np.array(np.nonzero(HUES[hue](*picture.transpose(2, 0, 1))))[::-1] + 0.5


def on_the_ground(picture, hue, marks):
    """Where a hue lies in a view from above, (2, n). `marks` are the two corners of the box round all that is green."""
    green, (west, south, east, north) = pixels(picture, "green"), marks
    low, high = green.min(axis=1, keepdims=True), green.max(axis=1, keepdims=True)
    share = (pixels(picture, hue) - low) / (high - low)
    return np.array([west + share[0] * (east - west), north - share[1] * (north - south)])
