import av
import numpy as np
import pytest

from demoweigh.curation.reel import Reel

FPS, RATE = 10, 16_000


def pitch(second):
    return 400 + 300 * second


def film(path, codec):
    """Five seconds, each with a tone of its own."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", FPS, width=32, height=32, options={"g": "5"})
        audio = container.add_stream(codec, RATE, layout="mono")
        for second in range(5):
            for _ in range(FPS):
                container.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
            tone = np.sin(2 * np.pi * pitch(second) * np.arange(RATE) / RATE, dtype=np.float32) / 2
            frame = av.AudioFrame.from_ndarray(tone[None], "fltp", "mono")
            frame.sample_rate, frame.pts = RATE, second * RATE
            container.mux(audio.encode(frame))
        container.mux([*video.encode(), *audio.encode()])
    return Reel(path)


@pytest.mark.parametrize(("name", "codec"), [("old.mp4", "aac"), ("old.mkv", "libmp3lame")])
def test_the_sound_of_the_kept_frames_stays_with_them(tmp_path, name, codec):
    reel = film(tmp_path / name, codec)
    reel.copy([range(10, 20), range(30, 50)], tmp_path / "new.mp4")
    with av.open(str(tmp_path / "new.mp4")) as container:
        heard = [(frame.time, frame.to_ndarray()[0]) for frame in container.decode(audio=0)]
    inner = [(int(time), samples) for time, samples in heard if 0.3 < time % 1 < 0.8]
    assert {second for second, _ in inner} == {0, 1, 2}
    for second, samples in inner:
        loudest = np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)
        assert loudest == pytest.approx(pitch([1, 3, 4][second]), abs=30)
    assert not reel.loses_sound


def test_sound_that_mp4_cannot_hold_is_reported(tmp_path):
    reel = film(tmp_path / "old.mov", "pcm_mulaw")
    reel.copy([range(10, 20)], tmp_path / "new.mp4")
    assert reel.loses_sound and len(Reel(tmp_path / "new.mp4")) == 10
