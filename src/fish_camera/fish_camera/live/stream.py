"""A V4L2 device or a network stream, opened again whenever it drops."""

import threading
import time
from collections.abc import Callable, Iterator

import av
from av.container import InputContainer

from fish_camera.addresses import device_of, scheme_of, shown
from fish_camera.container import ANY_TAGS, is_bare
from fish_camera.live.capture_clock import CaptureClock
from fish_camera.live.feeds import Start
from fish_camera.live.settings import DriverSettings
from fish_camera.planes import FrameMaker
from fish_core.errors import SettingsError
from fish_core.frames import NS_PER_S, Frame
from fish_runtime.health import Health, Trouble

SCHEMES = ("rtsp", "rtsps", "http", "https")
FIRST_RETRY_S, LAST_RETRY_S = 0.25, 8.0
STEADY_S = 10  # a camera that lasted this long is tried again at once
MAX_SKEW_NS = NS_PER_S


class Stream:
    """A `Feed`. FFmpeg's errors quote the address, so none is ever passed on."""

    can_wait = has_own_time = False

    def __init__(self, source: str, settings: DriverSettings, now_ns: Callable[[], int]) -> None:
        self._device = device_of(source)
        self.name = self._device or shown(source)
        if not self._device and not (scheme_of(source) in SCHEMES and "://" in source):
            raise SettingsError(f"{self.name}: an address must start with one of {'://, '.join(SCHEMES)}://.")
        self._source, self._settings, self._now_ns = source, settings, now_ns
        self._failure, self._trouble = "", Trouble()
        self._frames = self._dropped = self._connections = 0
        self._arrived_s = time.monotonic()

    def frames(self, start: Start, stop: threading.Event) -> Iterator[Frame]:
        retry_s, offset_ns, last_ns = FIRST_RETRY_S, start.stamp_ns - start.monotonic_ns, 0
        make_frame = FrameMaker()
        while not stop.is_set():
            tried_s, before = time.monotonic(), self._frames
            for picture, taken_ns in self._one_connection(stop):
                # Reading both clocks for every frame would add jitter. Follow only a step.
                if abs((now_offset_ns := self._now_ns() - time.monotonic_ns()) - offset_ns) > MAX_SKEW_NS:
                    offset_ns = now_offset_ns
                if taken_ns > last_ns:
                    self._frames, last_ns = self._frames + 1, taken_ns
                    yield make_frame(picture, self._frames - 1, taken_ns + offset_ns)
            if self._frames > before and time.monotonic() - tried_s > STEADY_S:
                retry_s = FIRST_RETRY_S
            stop.wait(retry_s)
            retry_s = min(2 * retry_s, LAST_RETRY_S)

    def health(self) -> Health:
        values = {"images_dropped": self._dropped, "reconnections": max(self._connections - 1, 0)}
        if self._failure:
            remedy = "its cable, rights and mode" if self._device else "its address, password and cable"
            return Health("ERROR", f"No images ({self._failure}). Trying again; check {remedy}.", values)
        if time.monotonic() - self._arrived_s > self._settings.timeout_s:
            return Health("ERROR", "The camera is silent.", values)
        if trouble := self._trouble.message:
            return Health("WARN", trouble, values)
        return Health("OK", "Streaming." if self._frames else "Connecting.", values)

    def _one_connection(self, stop: threading.Event) -> Iterator[tuple[av.VideoFrame, int]]:
        """Pictures with their times of capture. It ends by noting why."""
        try:
            with self._open() as container:
                self._connections += 1
                if not container.streams.video:
                    self._failure = "it sends no video"
                    return
                for picture, taken_ns in self._timed(container):
                    self._failure, self._arrived_s = "", time.monotonic()
                    early_ns = taken_ns - time.monotonic_ns()
                    if stop.wait(max(early_ns - MAX_SKEW_NS, 0) / NS_PER_S):  # a file that is served at once
                        return
                    if early_ns < -MAX_SKEW_NS:
                        self._drop("Dropping images that came late, to catch up.")
                    else:
                        yield picture, taken_ns
            self._failure = "the stream ended"
        except av.ExitError:
            self._failure = "timed out"
        except av.FFmpegError as error:
            self._failure = error.strerror or "failed"

    def _timed(self, container: InputContainer) -> Iterator[tuple[av.VideoFrame, int]]:
        stream, clock, is_damaged = container.streams.video[0], CaptureClock(), False
        stream.codec_context.thread_type = "SLICE"  # threads that take a frame each would hold frames back
        has_times = not is_bare(container)
        for packet in container.demux(stream):
            arrived_ns = time.monotonic_ns()
            try:
                pictures = packet.decode()
            except av.InvalidDataError:
                pictures, is_damaged = [], True
            for picture in pictures:
                # Damage smears through every frame up to the next keyframe, and a smear looks like a fish.
                is_damaged = picture.is_corrupt or (is_damaged and not picture.key_frame)
                own_ns = round(picture.time * NS_PER_S) if has_times and picture.time is not None else None
                if is_damaged:
                    self._drop("Dropping damaged images. Check the cable and the network.")
                elif self._device and own_ns and 0 <= arrived_ns - own_ns < 10 * NS_PER_S:
                    yield picture, own_ns  # the kernel's stamp, by the same clock as ours
                else:
                    yield picture, clock.taken_ns(own_ns, arrived_ns)

    def _drop(self, why: str) -> None:
        self._dropped += 1
        self._trouble.note(why)

    def _open(self) -> InputContainer:
        settings = self._settings
        if self._device:
            asked = {
                "video_size": settings.video_size,
                "framerate": settings.fps,
                "input_format": settings.pixel_format,
            }
            options = {name: str(value) for name, value in asked.items() if value}
        else:
            options = {
                "protocol_whitelist": "http,https,tcp,tls,udp,rtp,crypto",
                "analyzeduration": "200000",
                "fpsprobesize": "0",
            }
            if self._source.lower().startswith("rtsp"):
                options |= {"rtsp_transport": settings.rtsp_transport, "allowed_media_types": "video"}
        container: InputContainer = av.open(
            self._device or self._source,
            format="v4l2" if self._device else None,
            container_options=options,
            timeout=(2 * settings.timeout_s, settings.timeout_s),
            **ANY_TAGS,
        )
        return container
