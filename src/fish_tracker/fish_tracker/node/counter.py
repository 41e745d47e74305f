"""`ros2 run fish_tracker counter`: images in; tracks, passages and counts out."""

import gc
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

from std_srvs.srv import Trigger

from fish_camera.encodings import ImageDecoder, stamp_ns
from fish_camera.serialised import deserialise, typestore
from fish_core.errors import SourceError
from fish_core.frames import Frame
from fish_core.results import Step
from fish_core.settings import choose
from fish_runtime.health import Health
from fish_runtime.live import LiveRunner
from fish_runtime.ros.diagnostics import Diagnostics
from fish_runtime.ros.image_input import ImageInput
from fish_runtime.ros.parameters import read_settings
from fish_runtime.ros.shell import Shell, run_node
from fish_runtime.store.writer import Run, Writer, write_results
from fish_runtime.tables import write_tables
from fish_runtime.versions import versions
from fish_runtime.watch import Watch
from fish_tracker.counter import Counter
from fish_tracker.node.outlets import Outlets
from fish_tracker.node.rehearsal import rehearse
from fish_tracker.node_settings import CounterSettings
from fish_tracker.settings import CountSettings


def main() -> None:
    run_node("counter", _count)


def _count(shell: Shell) -> None:
    settings = read_settings(shell.node, CounterSettings)
    counting = choose(CountSettings, vars(settings))
    run = Run("count", counting.as_text(), versions(version("fish_tracker")), settings.site)
    with write_results(settings.out, run) as writer:
        shell.log.info(f"Results go in {writer.folder.resolve()}.")
        CounterNode(shell, settings, counting, writer).run()
        write_tables(writer)


class CounterNode:
    def __init__(
        self, shell: Shell, settings: CounterSettings, counting: CountSettings, writer: Writer
    ) -> None:
        self._shell, self._counting, self._decode = shell, counting, ImageDecoder()
        self._input = ImageInput(shell, "image_raw", settings, self._on_image)
        # Stamps count from 1970, so one source serves the camera through every restart.
        self._live = LiveRunner(writer, self._input.topic, partial(Counter, counting), utc_anchor_ns=0)
        self._watch = Watch(self._live, settings, self._on_steps)
        self._outlets = Outlets(shell, settings)
        Diagnostics(shell, self._health)
        self._outlets.publish_counts(self._watch.state, self._live.totals)
        shell.every(1, self._outlets.repeat_counts)
        self._serve("pause", self._watch.pause, "Paused. This is downtime.", "It was already paused.")
        self._serve("resume", self._watch.resume, "Resumed.", "It was not paused.")

    def run(self) -> None:
        if not self._shell.spin_until(self._shell.start(self._get_ready)):
            return
        self._input.open()
        counting = self._shell.start(self._watch.run)
        try:
            self._shell.spin(counting)
        finally:
            self._input.drain()
            self._watch.stop()
            counting.result()
        totals, figures = self._live.totals, self._watch.health(str).values
        self._shell.log.info(
            f"Stopped. Of {figures['images']} images, {figures['images_dropped']} were dropped. "
            f"In all, {totals.upstream} fish went upstream and {totals.downstream} downstream."
        )

    def _get_ready(self) -> None:
        typestore()
        rehearse(self._counting)
        gc.freeze()  # sweeping the compiler's objects would stall a frame now and then

    def _on_image(self, type_name: str, data: bytes, lost_before: int) -> None:
        try:
            image = deserialise(type_name, data)
        except SourceError as error:
            self._watch.refuse(error)
            return
        self._outlets.frame_id = image.header.frame_id
        time_ns = stamp_ns(image) or self._shell.now_ns()  # some drivers leave the stamp empty
        self._watch.offer(time_ns, partial(self._decode, image), lost_before)

    def _on_steps(self, frame: Frame | None, steps: list[Step]) -> None:
        self._outlets.publish(frame, steps, self._watch.state, self._live.totals)

    def _health(self) -> dict[str, Health]:
        health = self._watch.health(self._input.silence)
        if self._input.is_shared:
            health = Health("ERROR", "Several nodes publish here. Give each camera a topic.", health.values)
        return {self._input.topic: health}

    def _serve(self, name: str, act: Callable[[], bool], done: str, needless: str) -> None:
        def answer(_: Any, response: Any) -> Any:
            response.success, response.message = True, done if act() else needless
            return response

        self._shell.node.create_service(Trigger, f"~/{name}", answer)
