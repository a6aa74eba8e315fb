from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from torch.nn.functional import conv2d

from demoweigh.learn.networks import Scale
from demoweigh.learn.screens import ScreenNetwork, hiding, jittered, screen_scale

RNG = np.random.default_rng(0)
STACKS = RNG.integers(0, 256, (3, 4, 84, 84), dtype=np.uint8)


def network(outputs=5, hidden_rows=(0, 0)):
    scale = hiding(screen_scale(), hidden_rows)
    return ScreenNetwork.create(scale, (6, 8, 7), (16, outputs), np.random.default_rng(1), 1.0)


def in_torch(first, second, third, biases, dense):
    """The DQN network as usually written, with the folded kernels laid out as 8 × 8, 4 × 4 and 3 × 3."""
    first = first.reshape(2, 2, -1, 4, 4, 4).permute(2, 3, 0, 4, 1, 5).reshape(-1, 4, 8, 8)
    second = second.reshape(2, 2, 8, 2, 2, 6).permute(2, 5, 0, 3, 1, 4).reshape(8, 6, 4, 4)
    pictures = torch.tensor(STACKS) / 255
    for kernel, bias, stride in zip(
        (first, second, third.permute(2, 3, 0, 1)), biases, (4, 2, 1), strict=True
    ):
        pictures = conv2d(pictures, kernel, bias, stride).relu()
    return (pictures.flatten(1) @ dense[0]).relu() @ dense[1]


def test_outputs_and_gradients_are_those_of_torchs_convolutions():
    ours, rows = network(), STACKS.reshape(3, -1)
    ours.biases[1][:] = RNG.normal(0, 0.2, 8)
    kernels, biases, dense = (
        [torch.tensor(array, requires_grad=True) for array in part]
        for part in (ours.kernels, ours.biases, ours.dense.matrices)
    )
    expected = in_torch(*kernels, biases, dense)
    expected.square().sum().backward()
    slopes = jax.grad(lambda net: jnp.square(net(rows)).sum())(ours)

    def error(found, due):
        return np.linalg.norm(found - due.detach().numpy()) / due.norm().item()

    assert error(ours(rows), expected) < 0.02
    for found, leaf in zip((*slopes.kernels, *slopes.biases), kernels + biases, strict=True):
        assert error(found, leaf.grad) < 0.12  # bfloat16 tips a few units over ReLU's edge
    assert not slopes.gain.any() and not slopes.background.any()


@pytest.mark.parametrize(("row", "seen"), [(2, True), (3, False), (9, False), (10, True)])
def test_hidden_rows_and_no_others_are_unseen(row, seen):
    blind, changed = network(hidden_rows=(3, 10)), STACKS.copy()
    changed[:, :, row] = 255 - changed[:, :, row]
    assert (blind(changed.reshape(3, -1)) != blind(STACKS.reshape(3, -1))).any() == seen


def test_a_further_column_switches_on_its_own_output():
    three, rows = network(3), STACKS.reshape(3, -1)
    plain = np.asarray(three(rows))
    joined = three(np.hstack([rows, np.uint8([[0, 0], [1, 0], [0, 1]])]))[:, 0]
    assert np.asarray(joined) == pytest.approx(plain[:, 0] + [0, plain[1, 1], plain[2, 2]], abs=1e-5)


def test_scenery_is_unseen_by_a_network_of_motion():
    whole, moving = network(), STACKS // 2
    of_motion, scenery = replace(whole, motion_only=True), STACKS[::-1, :1] // 2
    bare, dressed, reversed_ = (x.reshape(3, -1) for x in (moving, moving + scenery, moving[:, ::-1]))
    np.testing.assert_array_equal(of_motion(dressed), of_motion(bare))
    assert (of_motion(reversed_) != of_motion(bare)).all() and (whole(dressed) != whole(bare)).all()


def test_a_rare_dim_ball_outshines_a_changing_bright_wall():
    stacks = np.zeros((2000, 4, 84, 84), np.uint8)
    stacks[::2, :, 10:20] = 200
    stacks[0, :, 50, 40] = 100
    scaled = screen_scale(stacks.reshape(2000, -1)).apply(stacks[0].ravel()).reshape(4, 84, 84)
    assert scaled[-1, 50, 40] > 10 * scaled[-1, 15, 40] > 0


def test_jitter_moves_the_ball_and_leaves_the_usual_scene():
    scene = np.tile(RNG.integers(0, 100, (84, 84), dtype=np.uint8), (200, 4, 1, 1))
    stacks = scene.copy()
    stacks[:, :, 50, 40] += 100
    moved = jittered(stacks.reshape(200, -1), Scale.of(scene[0].ravel(), 1), 1, np.random.default_rng(0))
    balls = np.argwhere(moved.reshape(scene.shape) != scene)[:, 2:].reshape(200, 4, 2)
    assert (balls == balls[:, :1]).all()
    assert set(map(tuple, balls[:, 0])) == {(row, column) for row in (49, 50, 51) for column in (39, 40, 41)}
