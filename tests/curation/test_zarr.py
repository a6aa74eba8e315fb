import json

import numpy as np
import pytest
import zarr

from demoweigh import InputError, curate, load
from tests.curation.samples import audit_of, decoded, numbers, write_video
from tests.formats.builders import ENDS


def test_arrays_keep_their_storage_and_attributes(copy_of, tmp_path):
    source = copy_of("zarr")
    root = zarr.open_group(source)
    root["meta"].attrs["robot"] = "ur5"
    root.create_array("meta/operator", data=np.arange(12), attributes={"kind": "id"})
    root.create_array("data/said", data=np.arange(ENDS[-1]).astype(np.dtypes.StringDType()))
    root.create_array("meta/limits", data=np.arange(2))
    root.create_array("data/idle", data=np.zeros(ENDS[-1]), compressors={"id": "zlib", "level": 3})
    new = zarr.open_group(
        curate(audit=audit_of(source, range(2, 11), {1: 2}), out=tmp_path / "new.zarr").path
    )
    assert (new.metadata.zarr_format, new["meta"].attrs["robot"]) == (2, "ur5")
    assert new["meta/episode_ends"][:].tolist() == [3, 5, 11]
    assert (new["meta/operator"][:].tolist(), new["meta/operator"].attrs["kind"]) == ([0, 1, 11], "id")
    assert new["data/said"][:5].tolist() == ["0", "1", "2", "5", "6"]
    assert new["meta/limits"][:].tolist() == [0, 1]
    assert (new["data/idle"].compressors[0].codec_id, new["data/idle"].nchunks_initialized) == ("zlib", 1)
    assert (new["data/img"].dtype, new["data/img"].chunks) == ("f4", (20, 32, 32, 3))


def with_codec(store, codec, rows_a_chunk):
    shape = {"shape": [int(ENDS[-1]), 8, 8, 3], "chunks": [rows_a_chunk, 8, 8, 3]}
    described = json.loads((store / "data/img/.zarray").read_text()) | shape | {"compressor": {"id": codec}}
    (camera := store / "data/camera0_rgb").mkdir()
    (camera / ".zarray").write_text(json.dumps(described))
    for row in range(ENDS[-1]):
        (camera / f"{row}.0.0.0").write_text(str(row))
    return store


def test_frames_in_an_unknown_codec_are_copied_unread(copy_of, tmp_path):
    source = with_codec(copy_of("zarr"), "imagecodecs_jpegxl", 1)
    result = curate(audit=audit_of(source, [0, *range(2, 12)], {1: 2}), out=tmp_path / "new")
    chunks = {file.name: file.read_text() for file in (result.path / "data/camera0_rgb").glob("[0-9]*")}
    assert chunks == {"0.0.0.0": "5", "1.0.0.0": "6"}


@pytest.mark.parametrize("format", ["zarr", "minari"])
def test_a_pickle_is_never_decoded(copy_of, tmp_path, format):
    with pytest.raises(InputError, match="codec pickle"):
        curate(audit=audit_of(with_codec(copy_of("zarr"), "pickle", 2)), out=tmp_path / "new", format=format)


def test_videos_beside_the_store_are_renumbered(copy_of, tmp_path):
    source = copy_of("zarr")
    write_video(tmp_path / "videos/3/0.mp4", numbers(3, 0, 6), "av1")
    result = curate(audit=audit_of(source, [0, 1], {3: 3}), out=tmp_path / "new")
    assert result.path == tmp_path / "new/replay_buffer.zarr"
    episode = load(result.folder).episodes[1]
    assert episode.states[:, 1].tolist() == [2, 3, 4, 5]
    assert decoded(episode.cameras["camera_0"].video[0]) == numbers(3, 2, 6)
