from fractions import Fraction

import av
import numpy as np
import pytest

from fish_camera import open_frames, open_source
from fish_core.errors import SourceError
from fish_core.frames import NS_PER_S, ClockReset, Frame, Gap
from fish_core.sources import Fault
from footage import HEIGHT, WIDTH, number_on, numbered, write_clip

KINDS = {
    "h264.mp4": {"container_options": {"movflags": "faststart"}},
    "h264.mkv": {},
    "h264.MTS": {"format": "mpegts"},
    "h264.avi": {},
    "open_gop.mov": {
        "options": {"x264-params": "open-gop=1"},
        "container_options": {"movflags": "faststart"},
    },
    "mpeg4.avi": {"codec": "mpeg4", "options": {"qmax": "3"}},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj422p"},
}

H265 = {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"}}


def read(path, start_s=0, fps=None, threads=1):
    """The frames, and all other events."""
    events = list(open_source(path, fps).events(round(start_s * NS_PER_S), threads))
    return [e for e in events if isinstance(e, Frame)], [e for e in events if not isinstance(e, Frame)]


@pytest.fixture(params=KINDS)
def clip(request, tmp_path):
    return write_clip(tmp_path / request.param, numbered(100), **KINDS[request.param])


def test_every_frame_has_its_own_number_and_time(clip):
    frames, others = read(clip)

    assert [(f.index, number_on(f), f.time_ns) for f in frames] == [(n, n, n * 10**8) for n in range(100)]
    assert others == []


@pytest.mark.parametrize("start_s", [0.5, 3, 7.45])
def test_reading_from_an_offset_keeps_numbers_and_times_exact(clip, start_s):
    frames, others = read(clip, start_s, threads=2)

    first = frames[0].index
    assert [(f.index, number_on(f), f.time_ns) for f in frames] == [
        (n, n, n * 10**8) for n in range(first, 100)
    ]
    assert others == []
    assert first <= start_s * 10
    assert first >= start_s * 10 - 12 or clip.name == "h264.avi"


def test_a_cut_file_gives_its_whole_part_and_says_so(clip):
    content = clip.read_bytes()
    clip.write_bytes(content[: len(content) // 2])

    frames, others = read(clip)

    assert 30 < len(frames) < 60
    assert all(number_on(frame) == round(frame.time_ns / 10**8) for frame in frames[:-2])
    assert "cut off at 0:00:0" in others[0].message


def test_a_file_cut_cleanly_between_frames_is_caught_by_its_promised_length(tmp_path):
    path = write_clip(tmp_path / "a.mp4", numbered(100), **KINDS["h264.mp4"])
    with av.open(str(path)) as container:
        boundary = [packet.pos for packet in container.demux()][50]
    path.write_bytes(path.read_bytes()[:boundary])

    frames, (fault,) = read(path)

    assert len(frames) == 50
    assert fault.message.startswith("cut off at 0:00:05.0 of 0:00:10.0")


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_sound_that_outlasts_the_picture_is_no_cut(tmp_path, name):
    frames, others = read(write_clip(tmp_path / name, numbered(20), sound_s=5))

    assert (len(frames), others) == (20, [])


def test_damage_in_the_middle_loses_only_that_part(tmp_path):
    path = write_clip(tmp_path / "a.mp4", numbered(200))
    content = bytearray(path.read_bytes())
    start, end = len(content) * 40 // 100, len(content) * 55 // 100
    content[start:end] = bytes(end - start)
    path.write_bytes(content)

    frames, others = read(path)

    assert 150 <= len(frames) < 180
    assert all(number_on(frame) == frame.index == frame.time_ns // 10**8 for frame in frames)
    assert frames[-1].index == 199
    assert {type(event) for event in others} == {Fault, Gap}
    with pytest.raises(SourceError, match=r"a\.mp4: damaged"):
        list(open_frames(path))


def test_frames_of_another_size_are_left_out_and_named(tmp_path):
    first = write_clip(tmp_path / "1.ts", numbered(20)).read_bytes()
    second = write_clip(tmp_path / "2.ts", numbered(20, width=160)).read_bytes()
    (tmp_path / "both.ts").write_bytes(first + second)

    frames, others = read(tmp_path / "both.ts")

    assert [frame.size for frame in frames] == [(WIDTH, HEIGHT)] * 20
    assert "from 128x64 to 160x64 at 0:00:02.0" in next(e for e in others if isinstance(e, Fault)).message


def test_a_clock_that_goes_back_is_a_reset_and_time_runs_on(tmp_path):
    path = write_clip(tmp_path / "a.ts", numbered(32))
    path.write_bytes(path.read_bytes() * 2)

    frames, others = read(path)

    assert [frame.time_ns for frame in frames] == [n * 10**8 for n in range(64)]
    assert [type(event) for event in others] == [ClockReset]
    assert open_source(path).seekable_ns() == 0


def test_a_hole_in_the_timestamps_is_a_gap(tmp_path):
    times_s = [n / 10 + 60 * (n >= 20) for n in range(40)]

    frames, others = read(write_clip(tmp_path / "a.mkv", numbered(40), times_s=times_s))

    assert len(frames) == 40
    assert others == [Gap(2 * NS_PER_S, 62 * NS_PER_S)]


@pytest.mark.parametrize("steps_s", [[5] * 30, [0.04] * 15 + [1] * 15, [0.03, 0.16, 0.05] * 10])
def test_a_slow_or_uneven_rate_keeps_its_times_and_is_no_gap(tmp_path, steps_s):
    times_s = [0, *np.cumsum(steps_s)]

    frames, others = read(write_clip(tmp_path / "a.mp4", numbered(31), times_s=times_s))

    assert [frame.time_ns / NS_PER_S for frame in frames] == pytest.approx(times_s)
    assert others == []


def test_times_do_not_drift_at_29_97_frames_a_second(tmp_path):
    frames, _ = read(write_clip(tmp_path / "a.mp4", numbered(301), fps=Fraction(30000, 1001)))

    assert frames[300].time_ns == 10_010_000_000


def test_a_bare_stream_needs_its_rate_from_the_user(tmp_path):
    path = write_clip(tmp_path / "a.h264", numbered(20))

    with pytest.raises(SourceError, match="--fps"):
        read(path)
    frames, others = read(path, fps=5)
    assert (frames[10].time_ns, number_on(frames[10]), others) == (2 * NS_PER_S, 10, [])


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_rotated_video_is_read_as_a_player_shows_it(tmp_path, degrees):
    pictures = numbered(3)
    stored = np.ascontiguousarray(np.rot90(pictures, -degrees // 90, axes=(1, 2)))

    frames, _ = read(write_clip(tmp_path / "a.mp4", stored, rotation=degrees))

    assert [(frame.size, number_on(frame)) for frame in frames] == [((WIDTH, HEIGHT), n) for n in range(3)]


@pytest.mark.parametrize(
    ("codec", "pix_fmt", "layout"),
    [
        ("libx264", "yuv444p", "yuv"),
        ("mjpeg", "yuvj420p", "yuv_full"),
        ("ffv1", "yuv420p10le", "yuv"),
        ("ffv1", "bgr0", "bgr"),
        ("rawvideo", "yuyv422", "yuv"),
    ],
)
def test_colours_survive_every_pixel_format_and_odd_sizes(tmp_path, codec, pix_fmt, layout):
    pictures = np.full((2, 35, 50 if pix_fmt == "yuyv422" else 51, 3), (200, 120, 30), np.uint8)

    frame = next(open_frames(write_clip(tmp_path / "a.mkv", pictures, codec=codec, pix_fmt=pix_fmt)))

    assert frame.layout == layout
    assert np.abs(frame.bgr().astype(int) - pictures[0]).max() <= 4


def test_planes_are_the_decoders_own_and_stay_valid(tmp_path):
    frames = list(open_frames(write_clip(tmp_path / "a.mp4", numbered(30, width=100))))

    assert not any(plane.flags.owndata for plane in frames[0].planes)
    assert [number_on(frame) for frame in frames] == list(range(30))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.mp4", None, "no such file"),
        ("empty.mp4", b"", "is empty"),
        ("text.mp4", b"Field notes\n" * 500, "not a video"),
        ("notes.txt", b"Field notes\n" * 500, "not a video"),
        ("still.png", b"\x89PNG\r\n\x1a\n" + bytes(100), "one image"),
    ],
)
def test_what_is_no_video_gets_one_line_that_names_it(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)

    with pytest.raises(SourceError, match=rf"{name}: [^\n]*{cause}[^\n]*$"):
        read(tmp_path / name)


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "h264.MTS"])
@pytest.mark.parametrize("seed", range(5))
def test_scattered_damage_never_moves_the_clock(tmp_path, name, seed):
    path, rng = write_clip(tmp_path / name, numbered(200), **KINDS[name]), np.random.default_rng(seed)
    content = bytearray(path.read_bytes())
    start = int(len(content) * rng.uniform(0.2, 0.6))
    content[start : start + 20_000] = rng.bytes(20_000)
    path.write_bytes(content)

    frames, others = read(path)

    assert any(isinstance(event, Fault) for event in others)
    assert (number_on(frames[-1]), frames[-1].time_ns) == (199, 199 * 10**8)


@pytest.mark.parametrize("name", ["h264.avi", "mpeg4.avi", "mjpeg.avi"])
def test_frames_lost_from_an_avi_are_named_and_make_no_later_one_early(tmp_path, name):
    path = write_clip(tmp_path / name, numbered(60), **KINDS[name])
    with av.open(str(path)) as container:
        header = [packet.pos for packet in container.demux(video=0)][25] - 8
    with path.open("r+b") as file:
        file.seek(header)
        file.write(bytes(300))

    frames, others = read(path)

    assert all(number_on(frame) == frame.index == frame.time_ns / 10**8 for frame in frames)
    assert 50 < len(frames) < 60
    assert frames[-1].index == 59
    assert "damaged" in others[0].message


@pytest.mark.parametrize("b_frames", ["0", "3"])
def test_frames_that_an_avis_recorder_dropped_are_a_gap(tmp_path, b_frames):
    times_s = [n / 10 + 5 * (n >= 20) for n in range(40)]
    path = write_clip(tmp_path / "a.avi", numbered(40), times_s=times_s, options={"bf": b_frames})

    frames, others = read(path)

    assert [frame.time_ns / NS_PER_S for frame in frames] == pytest.approx(times_s)
    assert others == [Gap(2 * NS_PER_S, 7 * NS_PER_S)]


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("a.MTS", {"format": "mpegts", "options": {"x264-params": "tff=1"}}),
        ("a.mpg", {"codec": "mpeg2video", "options": {"flags": "+ildct+ilme", "qmax": "2"}}),
    ],
)
def test_interlaced_video_gives_the_frames_and_times_of_progressive(tmp_path, name, how):
    path = write_clip(tmp_path / name, numbered(30), fps=25, **how)
    with av.open(str(path)) as container:
        assert next(container.decode(video=0)).interlaced_frame

    frames, others = read(path)

    assert [(f.index, number_on(f), f.time_ns) for f in frames] == [(n, n, n * 40_000_000) for n in range(30)]
    assert ({frame.size for frame in frames}, others) == ({(WIDTH, HEIGHT)}, [])


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("h265.mp4", H265),
        ("bare.H265", {**H265, "format": "hevc"}),
        ("ten bits é.mkv", {"pix_fmt": "yuv420p10le"}),
        ("bare.dav", {"format": "h264"}),
        ("program_stream.dav", {"format": "vob"}),
        ("bare.mjpeg", KINDS["mjpeg.avi"]),
    ],
)
def test_other_codecs_and_recorders_give_the_same_frames_and_times(tmp_path, name, how):
    frames, others = read(write_clip(tmp_path / name, numbered(12), **how), fps=10)

    assert [(number_on(f), f.time_ns) for f in frames] == [(n, n * 10**8) for n in range(12)]
    assert others == []


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_a_mirrored_video_is_read_as_a_player_shows_it(tmp_path, degrees):
    """FFmpeg's tag means: turn, then swap left and right."""
    stored = np.rot90(numbered(1)[0, :, ::-1], -degrees // 90)
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", rate=10)
        stream.codec_context.height, stream.codec_context.width = stored.shape
        stream.set_display_rotation(degrees, hflip=True)
        picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(stored), "gray")
        container.mux([*stream.encode(picture), *stream.encode()])

    (frame,), _ = read(tmp_path / "a.mp4")

    assert np.abs(frame.bgr()[..., 1].astype(int) - numbered(1)[0]).mean() < 8


def test_a_tag_that_is_not_utf8_is_no_obstacle(tmp_path):
    path = write_clip(tmp_path / "a.mp4", numbered(5))
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Über".encode("latin-1")))

    assert len(list(open_frames(path))) == 5
