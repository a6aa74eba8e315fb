"""One small set in every format. Its values encode (episode, step), so any misalignment shows."""

import io
import json
import os
import warnings
from unittest import mock

import av
import gymnasium
import h5py
import minari
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import zarr
from google.protobuf import descriptor_pb2, message_factory
from minari.data_collector import EpisodeBuffer
from PIL import Image

LENGTHS = [3 + episode % 4 for episode in range(12)]
ENDS = np.cumsum(LENGTHS)
CAMERA = "observation.images.top"


def states(episode, extra=0):
    return np.array([[episode, step, 0.5] for step in range(LENGTHS[episode] + extra)], np.float32)


def actions(episode):
    return np.array([[episode + 0.25, -step] for step in range(LENGTHS[episode])], np.float32)


def rewards(episode):
    return np.arange(LENGTHS[episode], dtype=np.float32) + episode


def shade(episode, step):
    return 16 * episode + 10 * step


def images(episode, extra=0):
    return np.array(
        [np.full((32, 32, 3), shade(episode, t), np.uint8) for t in range(LENGTHS[episode] + extra)]
    )


def encoded(episode):
    files = [io.BytesIO() for _ in range(LENGTHS[episode])]
    for file, pixels in zip(files, images(episode), strict=True):
        Image.fromarray(pixels).save(file, "JPEG")
    return [file.getvalue() for file in files]


def flat(column):
    return np.concatenate([column(episode) for episode in range(12)])


def last_rows():
    return np.isin(np.arange(ENDS[-1]), ENDS - 1)


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_video(path, frames):
    with av.open(str(made(path)), "w") as container:
        stream = container.add_stream("libx264", rate=10, width=32, height=32, options={"g": "8", "crf": "5"})
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())


def write_lines(path, rows):
    made(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def lerobot_table(episode):
    steps = np.arange(LENGTHS[episode])
    return pa.table(
        {
            "observation.state": pa.array(list(states(episode)), pa.list_(pa.float32(), 3)),
            "action": pa.array(list(actions(episode))),
            "next.reward": rewards(episode),
            "timestamp": (steps / 10).astype(np.float32),
            "frame_index": steps,
            "episode_index": np.full(len(steps), episode),
            "index": steps + ENDS[episode] - len(steps),
            "task_index": np.full(len(steps), episode % 2),
        }
    )


def lerobot_info(root, camera, **fields):
    features = {
        "observation.state": {"dtype": "float32", "shape": [3], "names": {"motors": ["e", "t", "half"]}},
        "action": {"dtype": "float32", "shape": [2], "names": None},
        CAMERA: {"dtype": camera, "shape": [32, 32, 3]},
    }
    info = {"fps": 10, "total_episodes": 12, "total_frames": int(ENDS[-1]), "features": features, **fields}
    made(root / "meta/info.json").write_text(
        json.dumps(info | {"splits": {"train": "0:10", "test": "10:12"}})
    )


def statistics(values):
    return {name: getattr(values, name)(axis=0).tolist() for name in ("min", "max", "mean", "std")}


def lerobot_v2(folder, version="v2.1"):
    root, videos = folder / "set", version == "v2.1"
    data_path = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
    video_path = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
    paths = {"data_path": data_path, "video_path": video_path}
    lerobot_info(root, "video" if videos else "image", codebase_version=version, chunks_size=5, **paths)
    for episode in range(12):
        place = {"episode_chunk": episode // 5, "episode_index": episode, "video_key": CAMERA}
        table = lerobot_table(episode)
        if videos:
            write_video(root / video_path.format(**place), images(episode))
        else:
            table = table.append_column(
                CAMERA, pa.array([{"bytes": b, "path": ""} for b in encoded(episode)])
            )
        pq.write_table(table, made(root / data_path.format(**place)), row_group_size=2)
    write_lines(
        root / "meta/episodes.jsonl", ({"episode_index": e, "length": n} for e, n in enumerate(LENGTHS))
    )
    write_lines(
        root / "meta/tasks.jsonl", ({"task_index": i, "task": t} for i, t in enumerate(["push", "pull"]))
    )
    stats = ({"episode_index": e, "stats": {"action": statistics(actions(e))}} for e in range(12))
    write_lines(root / "meta/episodes_stats.jsonl", stats)
    return root


def lerobot_v3(folder):
    root, rows = folder / "set", []
    data_path = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
    video_path = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
    lerobot_info(root, "video", codebase_version="v3.0", data_path=data_path, video_path=video_path)
    for number, episodes in enumerate((range(9), range(9, 12))):
        place = {"chunk_index": 0, "file_index": number}
        pq.write_table(pa.concat_tables(map(lerobot_table, episodes)), made(root / data_path.format(**place)))
        write_video(
            root / video_path.format(video_key=CAMERA, **place), np.concatenate([*map(images, episodes)])
        )
        for episode in episodes:
            start = sum(LENGTHS[episodes[0] : episode])
            span = {"from_timestamp": start / 10, "to_timestamp": (start + LENGTHS[episode]) / 10}
            row = {"episode_index": episode, "length": LENGTHS[episode]}
            row |= {f"data/{key}": value for key, value in place.items()}
            rows.append(row | {f"videos/{CAMERA}/{key}": value for key, value in (place | span).items()})
    pq.write_table(pa.Table.from_pylist(rows), made(root / "meta/episodes/chunk-000/file-000.parquet"))
    pq.write_table(pa.table({"task_index": [0, 1], "task": ["push", "pull"]}), root / "meta/tasks.parquet")
    (root / "meta/stats.json").write_text(json.dumps({"action": statistics(flat(actions))}))
    return root


def demos(folder, members, **attributes):
    """A file of the robomimic family whose demo groups hold `members(episode)`."""
    with h5py.File(made(folder / "demo.hdf5"), "w") as file:
        file.create_group("data").attrs.update(attributes)
        for episode in range(12):
            for key, values in {"actions": actions(episode), **members(episode)}.items():
                file[f"data/demo_{episode}/{key}"] = values
        file["mask/better"] = np.array(["demo_10", "demo_2"], "S")
    return folder / "demo.hdf5"


def robomimic(folder):
    def members(episode):
        seen = {"obs/low": states(episode), "obs/front_image": images(episode)}
        outcome = {"rewards": rewards(episode), "dones": np.ones(LENGTHS[episode])}
        return (
            seen
            | outcome
            | {"next_obs/low": states(episode, 1)[1:], "states": np.ones((LENGTHS[episode], 9))}
        )

    return demos(
        folder, members, env_args=json.dumps({"env_name": "Lift", "env_kwargs": {"control_freq": 20}})
    )


def robosuite(folder):
    return demos(folder, lambda e: {"states": np.c_[0.05 * np.arange(LENGTHS[e]), states(e)]}, env="Lift")


def isaac_lab(folder):
    return demos(
        folder, lambda e: {"initial_state/robot/q": states(e)[:1], "states/robot/q": states(e, 1)[1:]}
    )


def libero(folder):
    def members(e):
        return {
            "obs/ee_states": states(e)[:, :2],
            "obs/ee_pos": states(e),
            "obs/gripper_states": states(e)[:, 2:],
        }

    return demos(folder, members, problem_info=json.dumps({"language_instruction": "open the drawer"}))


def aloha(folder):
    for episode in range(12):
        with h5py.File(made(folder / "set" / f"episode_{episode}.hdf5"), "w") as file:
            file.attrs["sim"] = False
            file["action"] = actions(episode)
            file["observations/qpos"] = file["observations/qvel"] = states(episode)
            padded = [np.frombuffer(image.ljust(2000, b"\0"), np.uint8) for image in encoded(episode)]
            file["observations/images/top"] = padded
    return folder / "set"


def minari_set(folder, data_format):
    """Written by Minari itself, with a Dict space that holds an image."""
    box = gymnasium.spaces.Box
    seen = gymnasium.spaces.Dict(low=box(-99, 99, (3,)), front=box(0, 255, (32, 32, 3), np.uint8))
    buffers = [
        EpisodeBuffer(
            id=episode,
            observations={"low": states(episode, 1), "front": images(episode, 1)},
            actions=actions(episode),
            rewards=list(rewards(episode)),
            terminations=[False] * (steps - 1) + [episode % 2 == 0],
            truncations=[False] * (steps - 1) + [True],
            infos={},
        )
        for episode, steps in enumerate(LENGTHS)
    ]
    with (
        mock.patch.dict(os.environ, MINARI_DATASETS_PATH=str(folder)),
        warnings.catch_warnings(action="ignore"),
    ):
        minari.create_dataset_from_buffers(
            "toy/set-v0",
            buffers,
            action_space=box(-99, 99, (2,)),
            observation_space=seen,
            data_format=data_format,
        )
    return folder / "toy"


def flat_hdf5(folder, **arrays):
    with h5py.File(made(folder / "set.hdf5"), "w") as file:
        file.update(arrays)
    return folder / "set.hdf5"


def d4rl(folder):
    odd = flat(states)[:, 0] % 2 == 1
    flags = {"terminals": last_rows() & ~odd, "timeouts": last_rows() & odd}
    flags["timeouts"][-1] = False
    return flat_hdf5(folder, observations=flat(states), actions=flat(actions), rewards=flat(rewards), **flags)


def vild(folder):
    return flat_hdf5(
        folder, expert_states=flat(states), expert_actions=flat(actions), expert_masks=1 - last_rows()
    )


def replay_buffer(folder, zipped=False):
    path = made(folder / ("set.zarr.zip" if zipped else "set.zarr"))
    store = zarr.storage.ZipStore(path, mode="w") if zipped else zarr.storage.LocalStore(path)
    root = zarr.open_group(store, mode="w", zarr_format=3 if zipped else 2)
    data, meta = root.create_group("data"), root.create_group("meta")
    for key, values in {
        "state": flat(states),
        "action": flat(actions),
        "img": flat(images).astype("f4"),
    }.items():
        data.create_array(key, data=values, chunks=(20, *values.shape[1:]))
    meta.create_array("episode_ends", data=ENDS)
    store.close()
    return path


def example_class():
    """tf.train.Example, declared to protobuf itself so that the encoder is not ours."""
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")
    messages = {
        "Bytes": [("value", field.TYPE_BYTES, True)],
        "Floats": [("value", field.TYPE_FLOAT, True)],
        "Integers": [("value", field.TYPE_INT64, True)],
        "Feature": [("bytes", "Bytes", False), ("floats", "Floats", False), ("integers", "Integers", False)],
        "Entry": [("key", field.TYPE_STRING, False), ("value", "Feature", False)],
        "Features": [("feature", "Entry", True)],
        "Example": [("features", "Features", False)],
    }
    for name, members in messages.items():
        message = file.message_type.add(name=name)
        for number, (member, kind, repeated) in enumerate(members, 1):
            typed = (
                {"type": field.TYPE_MESSAGE, "type_name": f".{kind}"} if kind in messages else {"type": kind}
            )
            message.field.add(name=member, number=number, label=3 if repeated else 1, **typed)
    return message_factory.GetMessages([file])["Example"]


def record(features):
    example = example_class()()
    for key, values in features.items():
        feature = example.features.feature.add(key=key).value
        if isinstance(values, list):
            feature.bytes.value.extend(values)
        elif values.dtype.kind == "f":
            feature.floats.value.extend(values.ravel().tolist())
        else:
            feature.integers.value.extend(values.astype(int).ravel().tolist())
    payload = example.SerializeToString()
    return len(payload).to_bytes(8, "little") + bytes(4) + payload + bytes(4)


def rlds(folder):
    """With the last step as RLDS prescribes it: an observation, and an action that is only padding."""

    def tensor(dtype, *shape, encoding="none"):
        return {"tensor": {"shape": {"dimensions": [*map(str, shape)]}, "dtype": dtype, "encoding": encoding}}

    def group(**members):
        return {"featuresDict": {"features": members}}

    root, content = folder / "set" / "1.0.0", []
    seen = group(state=tensor("float32", 3, encoding="bytes"), image={"image": {}})
    step = group(observation=seen, action=tensor("float32", 2), is_first=tensor("bool"))
    made(root / "features.json").write_text(json.dumps(group(steps={"sequence": {"feature": step}})))
    (root / "dataset_info.json").write_text(
        json.dumps({"splits": [{"name": "train", "shardLengths": ["7", "5"]}]})
    )
    for episode in range(12):
        steps = {
            "observation/state": [row.tobytes() for row in states(episode, 1)],
            "observation/image": [*encoded(episode), encoded(episode)[0]],
            "action": np.vstack([actions(episode), [0, 0]]),
            "is_first": np.arange(LENGTHS[episode] + 1) == 0,
        }
        content.append(record({f"steps/{key}": values for key, values in steps.items()}))
    for number, records in enumerate((content[:7], content[7:])):
        (root / f"set-train.tfrecord-0000{number}-of-00002").write_bytes(b"".join(records))
    return root.parent


def npz(folder, **arrays):
    np.savez(made(folder / "set.npz"), **arrays)
    return folder / "set.npz"


def imitation_npz(folder):
    steps = {"obs": flat(lambda e: states(e, 1)), "acts": flat(actions), "rews": flat(rewards)}
    return npz(
        folder, **steps, indices=ENDS[:-1], terminal=np.ones(12, bool), infos=np.array([{}] * ENDS[-1])
    )


def imitation_arrow(folder):
    rows = [{"obs": states(e, 1).tolist(), "acts": actions(e).tolist(), "terminal": True} for e in range(12)]
    table, root = pa.Table.from_pylist(rows), folder / "set"
    with pa.ipc.new_stream(made(root / "data-00000-of-00001.arrow"), table.schema) as stream:
        stream.write_table(table, max_chunksize=5)
    (root / "state.json").write_text(json.dumps({"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}))
    (root / "dataset_info.json").write_text("{}")
    return root


def stable_baselines(folder):
    starts = np.roll(last_rows(), 1)
    return npz(
        folder, obs=flat(states), actions=flat(actions), episode_starts=starts, episode_returns=np.ones(12)
    )


def npy(folder):
    np.save(made(folder / "set.npy"), np.c_[flat(states), flat(actions)])
    return folder / "set.npy"


def csv(folder):
    rows = np.c_[flat(states)[:, :1], flat(states), flat(actions), flat(rewards)]
    header = "episode,state_0,state_1,state_2,action_x,action_y,reward"
    np.savetxt(made(folder / "set.csv"), rows, "%g", ",", header=header, comments="")
    return folder / "set.csv"


def parquet(folder):
    """In step order rather than episode order, as parallel environments write."""
    table = pa.concat_tables(map(lerobot_table, range(12))).sort_by("frame_index")
    pq.write_table(table, made(folder / "set.parquet"))
    return folder / "set.parquet"


# Each case: its builder, the format's name, and what it records beyond states and actions.
FORMATS = {
    "lerobot-v2.0": (lambda folder: lerobot_v2(folder, "v2.0"), "lerobot-v2.0", "rewards camera"),
    "lerobot-v2.1": (lerobot_v2, "lerobot-v2.1", "rewards camera"),
    "lerobot-v3.0": (lerobot_v3, "lerobot-v3.0", "rewards camera"),
    "robomimic": (robomimic, "robomimic", "rewards camera final"),
    "robosuite": (robosuite, "robosuite", ""),
    "isaac-lab": (isaac_lab, "robomimic", "final"),
    "libero": (libero, "robomimic", ""),
    "aloha": (aloha, "aloha", "camera"),
    "minari-hdf5": (lambda folder: minari_set(folder, "hdf5"), "minari", "rewards camera final ending"),
    "minari-arrow": (lambda folder: minari_set(folder, "arrow"), "minari", "rewards camera final ending"),
    "minari-parquet": (lambda folder: minari_set(folder, "parquet"), "minari", "rewards camera final ending"),
    "d4rl": (d4rl, "d4rl", "rewards ending"),
    "vild": (vild, "flat-hdf5", ""),
    "zarr": (replay_buffer, "zarr", "camera"),
    "zarr-zip": (lambda folder: replay_buffer(folder, zipped=True), "zarr", "camera"),
    "rlds": (rlds, "rlds", "camera final"),
    "imitation-npz": (imitation_npz, "imitation", "rewards final"),
    "imitation-arrow": (imitation_arrow, "imitation", "final"),
    "stable-baselines": (stable_baselines, "stable-baselines", ""),
    "npy": (npy, "npy", ""),
    "csv": (csv, "csv", "rewards"),
    "parquet": (parquet, "parquet", "rewards"),
}
OPTIONS = {"npy": {"state_width": 3, "episode_starts": ENDS[:-1]}}
