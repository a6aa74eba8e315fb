"""Frames that show their own number, as sixteen black or white squares that survive any codec."""

import numpy as np

SIDE = 64


def number_of(episode, step):
    return 1000 * episode + step


def frame(number):
    bits = (number >> np.arange(16) & 1).reshape(4, 4, 1)
    return np.kron(bits, np.ones((SIDE // 4, SIDE // 4, 3))).astype(np.uint8) * 160 + 48


def shown(image):
    """The number in an image, in either axis order and on either scale."""
    image = np.asarray(image, float)
    image = image.mean(axis=0 if image.shape[0] == 3 else 2) * (255 if image.max() <= 1 else 1)
    return int(
        (image.reshape(4, SIDE // 4, 4, SIDE // 4).mean(axis=(1, 3)).ravel() > 128) @ (1 << np.arange(16))
    )
