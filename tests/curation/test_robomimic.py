import h5py
import numpy as np
from numpy.testing import assert_array_equal

from demoweigh import Weights, curate, load
from tests.curation.samples import audit_of
from tests.formats import builders as built


def test_everything_in_the_file_survives(copy_of, tmp_path):
    source = copy_of("robomimic")
    with h5py.File(source, "r+") as file:
        file.attrs["lab"], file["notes/day"] = np.bytes_("ours"), "Tuesday"
        file["mask/gone"] = np.array(["demo_0"], "S")
        file["mask/better"].attrs["by"] = "Zoë"
        for number, length in enumerate(built.LENGTHS):
            demo = file[f"data/demo_{number}"]
            demo["datagen/limits"] = np.arange(5)  # as many as demo_2 has steps
            demo["said"] = np.array([f"é{step}" for step in range(length)], h5py.string_dtype())
            demo.create_dataset("force", data=np.arange(length), compression="gzip").attrs["unit"] = "N"
            demo.attrs["model_file"] = f"<xml {number}>"
        file["data/demo_3/shared"] = h5py.SoftLink("/data/demo_0/force")
    result = curate(audit=audit_of(source, [0, 1, *range(4, 10)], {2: 2}), out=tmp_path / "new.hdf5")
    with h5py.File(tmp_path / "new.hdf5") as file:
        assert list(file["data"]) == ["demo_0", "demo_1", "demo_2", "demo_3"]
        assert (file["data"].attrs["total"], file.attrs["lab"], file["notes/day"][()]) == (
            20,
            b"ours",
            b"Tuesday",
        )
        assert {name: sorted(mask) for name, mask in file["mask"].items()} == {
            "better": [b"demo_0", b"demo_2"],
            "gone": [],
        }
        assert file["mask/better"].attrs["by"] == "Zoë"
        demo = file["data/demo_0"]
        assert dict(demo.attrs) == {"model_file": "<xml 2>", "num_samples": 3}
        assert demo["said"].asstr()[()].tolist() == ["é2", "é3", "é4"]
        assert (demo["force"][()].tolist(), demo["force"].compression, demo["force"].attrs["unit"]) == (
            [2, 3, 4],
            "gzip",
            "N",
        )
        assert demo["datagen/limits"].shape == (5,)
        assert file["data/demo_1/shared"][()].tolist() == [0, 1, 2]
        assert_array_equal(demo["next_obs/low"], built.states(2, 1)[3:])
    assert result.folder == tmp_path / "new.curation"
    assert len(Weights.load(result.folder).values_for(load(result.path))) == 20


def test_a_mask_is_added_to_a_copy_and_replaces_none(copy_of, tmp_path):
    source = copy_of("robomimic")
    with h5py.File(source, "r+") as file:
        file["mask/demoweigh"] = file["mask/train"] = np.array(["demo_0", "demo_1"], "S")
    result = curate(
        audit=audit_of(source, [1, *range(3, 12)], {2: 2}), out=tmp_path / "new", format="robomimic-mask"
    )
    new = load(result.path)
    assert new.fingerprint == load(source).fingerprint
    assert new.masks["demoweigh"] == ("demo_0", "demo_1")
    assert (new.masks["demoweigh2"], new.masks["demoweigh2_train"]) == (("demo_0", "demo_2"), ("demo_0",))
    assert [id for id, values in result.weights.by_episode().items() if values.any()] == ["demo_0", "demo_2"]
    assert 'hdf5_filter_key to "demoweigh2"' in repr(result)
