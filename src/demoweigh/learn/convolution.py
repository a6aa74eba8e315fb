"""A convolution with ReLU, and its gradient, written as the matrix products that XLA is quick at on a CPU.

XLA's own convolutions have a slow gradient there. Here a stride is first folded into the channels. One
product then applies every tap of the kernel at every position, and the results are shifted and added.
Pictures are [channels, rows, columns, batch], so each shift moves long runs of memory. Products take bfloat16
and add in float32.
"""

from functools import partial
from itertools import product

import jax
import jax.numpy as jnp

from demoweigh.learn.networks import Array

HALF = jnp.bfloat16


def folded(pictures: Array, stride: int) -> Array:
    """Each stride × stride block becomes one position, whose channels run by (row, column, channel)."""
    channels, side, _, batch = pictures.shape
    blocks = pictures.reshape(channels, side // stride, stride, side // stride, stride, batch)
    return blocks.transpose(2, 4, 0, 1, 3, 5).reshape(-1, side // stride, side // stride, batch)


def convolved(pictures: Array, kernel: Array, bias: Array, channels_last: bool = False) -> Array:
    """ReLU of the correlation of square pictures with a [taps, taps, out, in] kernel, without padding.

    With `channels_last` the pictures are [rows, columns, batch, channels], and get no gradient.
    """
    side, batch = pictures.shape[1], pictures.shape[2 if channels_last else 3]
    flat = pictures.reshape((-1, kernel.shape[3]) if channels_last else (kernel.shape[3], -1)).astype(HALF)
    out = _layer(flat, kernel, bias, side, batch, channels_last)
    return out.reshape(*out.shape[:2], -1, batch)


def _product(subscripts: str, left: Array, right: Array) -> Array:
    return jnp.einsum(subscripts, left.astype(HALF), right.astype(HALF), preferred_element_type=jnp.float32)


def _forward(
    flat: Array, kernel: Array, bias: Array, side: int, batch: int, channels_last: bool
) -> tuple[Array, tuple[Array, ...]]:
    taps, reach = len(kernel), side - len(kernel) + 1
    each = _product("nc,mc->nm" if channels_last else "nc,cm->nm", kernel.reshape(-1, kernel.shape[3]), flat)
    each = each.reshape(taps, taps, -1, side, side * batch)
    shifted = (
        each[row, column, :, row : row + reach, column * batch : (column + reach) * batch]
        for row, column in product(range(taps), repeat=2)
    )
    out = jnp.maximum(sum(shifted, bias[:, None, None]), 0).astype(HALF)
    return out, (flat, kernel, out)


def _backward(
    side: int, batch: int, channels_last: bool, saved: tuple[Array, ...], slope: Array
) -> tuple[Array, ...]:
    flat, kernel, out = saved
    slope, border = jnp.where(out > 0, slope, 0), len(kernel) - 1
    # As integers, or XLA would widen the values to float32 merely to copy them.
    padded = jnp.pad(slope.view(jnp.uint16), ((0, 0), (border,) * 2, (border * batch,) * 2))
    shifted = [
        padded[:, row : row + side, column * batch : (column + side) * batch]
        for row, column in product(range(border, -1, -1), repeat=2)
    ]
    each = jnp.concatenate(shifted).view(HALF).reshape(-1, side * side * batch)
    to_kernel = _product("nm,mc->nc" if channels_last else "nm,cm->nc", each, flat).reshape(kernel.shape)
    to_bias = slope.astype(jnp.float32).sum((1, 2))
    if channels_last:
        return None, to_kernel, to_bias
    to_pictures = _product("cn,nm->cm", kernel.transpose(3, 0, 1, 2).reshape(len(flat), -1), each)
    return to_pictures.astype(HALF), to_kernel, to_bias


@partial(jax.custom_vjp, nondiff_argnums=(3, 4, 5))
def _layer(flat: Array, kernel: Array, bias: Array, side: int, batch: int, channels_last: bool) -> Array:
    return _forward(flat, kernel, bias, side, batch, channels_last)[0]


_layer.defvjp(_forward, _backward)
