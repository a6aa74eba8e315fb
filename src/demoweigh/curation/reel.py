"""A video file's frames, the places where it can be cut, and copies of parts of it. Nothing is encoded."""

import shutil
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice, takewhile
from pathlib import Path
from typing import Any

import av
import numpy as np

from demoweigh.errors import InputError
from demoweigh.formats.files import reading

_NEVER_REORDERED = ("av1", "vp9")


class Reel:
    """Frames are numbered as they are shown; `packet[f]` is the place of frame f in decoding order.

    Frame f can be decoded from frames `entry[f]` to `exit[f]` alone: back to a key frame, and on to the
    last frame that it refers to.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.loses_sound = path, False
        with reading(path), av.open(str(path)) as container:
            stream = container.streams.video[0]
            codec, self.tick = stream.codec_context.codec.canonical_name, float(stream.time_base or 0)
            pts, self._dts, keys, hidden = np.array(_packets(container, stream), np.int64).reshape(-1, 4).T
        self.packet = np.argsort(pts, kind="stable")
        self.pts, frames = pts[self.packet], np.arange(len(pts))
        self._shown = np.flatnonzero(hidden[self.packet] == 0)
        self.times = (self.pts - self.pts[self._shown[:1]].sum()) * self.tick
        self.gap = int(np.median(np.diff(self.pts))) if len(pts) > 1 else 1
        is_key = keys[self.packet] > 0
        closed = np.maximum.accumulate(self.packet) == frames
        self.entry = np.maximum.accumulate(np.where(is_key, frames, 0))
        self.exit = np.minimum.accumulate(np.where(closed, frames, len(pts) - 1)[::-1])[::-1]
        # In an open group of pictures, and in most HEVC, a key frame does not reset the decoder.
        self.can_join = codec != "hevc" and bool((self.packet == frames)[is_key].all())

    def __len__(self) -> int:
        return len(self.pts)

    def frames(self, span: tuple[float, float] | None) -> range:
        """The frames within a span of seconds, or all that a player shows."""
        if span is None:
            return range(self._shown[0], self._shown[-1] + 1) if len(self._shown) else range(0)
        return range(*np.searchsorted(self.times, np.array(span) - self.gap * self.tick / 2))

    def copy(self, runs: Sequence[range], out: Path) -> list[np.ndarray]:
        """Write `runs` of frames one after another, and return the second of each frame in the new file."""
        if list(runs) == [range(len(self))] and self.path.suffix == out.suffix:
            shutil.copyfile(self.path, out)
            return [self.times]
        shown, stored, clock = [], [], 0
        for run in runs:
            shown.append(self.pts[run.start : run.stop] - self.pts[run.start] + clock)
            stored.append(shown[-1][np.argsort(self.packet[run.start : run.stop])])
            clock = shown[-1][-1] + self.gap
        delay = max(int((ordered - pts).max()) for ordered, pts in zip(shown, stored, strict=True))
        with (
            av.open(str(self.path)) as source,
            av.open(str(out), "w", "mp4") as new,
        ):
            stream = new.add_stream_from_template(source.streams.video[0], opaque=True)
            stream.time_base = source.streams.video[0].time_base
            held = [old for old in source.streams.audio if old.codec_context.name in new.supported_codecs]
            self.loses_sound = len(held) < len(source.streams.audio)
            sounds = {old: new.add_stream_from_template(old, opaque=True) for old in held}
            for run, ordered, pts in zip(runs, shown, stored, strict=True):
                stamps = zip(self._read(source, run), pts.tolist(), (ordered - delay).tolist(), strict=True)
                for packet, shown_at, decoded_at in stamps:
                    packet.pts, packet.dts, packet.duration = shown_at, decoded_at, self.gap
                    packet.stream = stream
                    new.mux_one(packet)
                for old, sound in sounds.items():
                    for packet in self._sound(source, old, run, int(ordered[0])):
                        packet.stream = sound
                        new.mux_one(packet)
        return [ordered * self.tick for ordered in shown]

    def _read(self, source: Any, run: range) -> Any:
        """A run's packets in decoding order, without those that are shown before its key frame."""
        stream, first = source.streams.video[0], int(self.pts[run.start])
        source.seek(int(self._dts[self.packet[run.start]]), stream=stream)
        packets = dropwhile(lambda packet: packet.pts != first, source.demux(stream))
        return islice((packet for packet in packets if packet.size and packet.pts >= first), len(run))

    def _sound(self, source: Any, stream: Any, run: range, clock: int) -> Iterator[Any]:
        """The packets that lie wholly within a run, moved so that it begins at `clock` ticks of the video."""
        ratio = source.streams.video[0].time_base / stream.time_base
        start, stop = int(self.pts[run.start]) * ratio, int(self.pts[run.stop - 1] + self.gap) * ratio
        source.seek(int(start), stream=stream)
        timed = (packet for packet in source.demux(stream) if packet.size and packet.pts >= start)
        for packet in takewhile(lambda packet: packet.pts + packet.duration <= stop, timed):
            packet.pts = packet.dts = packet.pts + round(clock * ratio - start)
            yield packet


def _packets(container: Any, stream: Any) -> list[tuple[int, int, bool, bool]]:
    """Each packet's showing and decoding times, and whether it is a key frame and whether it is hidden."""
    if "mp4" in container.format.name and stream.codec_context.codec.canonical_name in _NEVER_REORDERED:
        size = container.size  # the header lists every frame, so the footage need not be read
        return [
            (e.timestamp, e.timestamp, e.is_keyframe, e.is_discard)
            for e in stream.index_entries
            if e.pos + e.size <= size
        ]
    packets = [
        (p.pts, p.pts if p.dts is None else p.dts, p.is_keyframe, p.is_discard)
        for p in container.demux(stream)
        if p.size and not p.is_corrupt
    ]
    if any(packet[0] is None for packet in packets):
        raise InputError(
            f"{container.name} has frames without times, so it cannot be cut. Convert it to MP4."
        )
    return packets
