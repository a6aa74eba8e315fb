import numpy as np
import pytest
from sklearn.decomposition import PCA

from demoweigh import Dataset
from demoweigh.quality.display.state_map import state_map


def test_the_axes_are_the_principal_components_of_the_standardised_states():
    rng = np.random.default_rng(0)
    states = rng.normal(size=(600, 3)).cumsum(axis=0) @ rng.normal(size=(3, 4)) * [1, 1000, 1, 0.01]
    found = state_map(Dataset.from_arrays(states, states[::-1]))
    reference = PCA(2)
    places = reference.fit_transform(states / states.std(axis=0))[found.rows]
    assert [axis.share for axis in found.axes] == pytest.approx(reference.explained_variance_ratio_)
    assert all(abs(np.corrcoef(places[:, k], found.places[:, k])[0, 1]) > 0.999 for k in (0, 1))


def test_one_changing_column_makes_no_map():
    states = np.column_stack([np.arange(50.0), np.ones(50)])
    assert state_map(Dataset.from_arrays(states, states)) is None
