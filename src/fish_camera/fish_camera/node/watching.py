"""The life of a node that watches cameras and stores what it sees: the counter and the sizer."""

import gc
from collections.abc import Callable
from typing import Any

from fish_camera.node.inputs import Input, Offer
from fish_camera.serialised import typestore
from fish_runtime.health import Health
from fish_runtime.ros.services import Services
from fish_runtime.ros.shell import Shell
from fish_runtime.watch import Watch

SHARED = "Several nodes publish here. Give each camera a topic."


def get_ready(shell: Shell, rehearse: Callable[[], None]) -> bool:
    """So that no image has to wait for the compiler. False if a signal came first."""

    def prepare() -> None:
        typestore()
        rehearse()
        gc.freeze()  # sweeping the compiler's objects would stall a frame now and then

    return shell.spin_until(shell.start(prepare))


def keep_watch(
    shell: Shell,
    watch: Watch[Any, Any],
    cameras: Input[Any],
    rehearse: Callable[[], None],
    offer: Offer[Any] | None = None,
) -> str:
    """Until a signal comes and all is saved. Gives a line for the log, unless it never began."""
    if not get_ready(shell, rehearse):
        return ""
    cameras.open(offer or watch.offer, watch.refuse)
    working = shell.start(watch.run)
    try:
        shell.spin(working)
    finally:
        cameras.drain()
        watch.stop()
        working.result()
    figures = watch.health(str).values
    return f"Stopped. Of {figures['images']} images, {figures['images_dropped']} were dropped."


def health_of(watch: Watch[Any, Any], cameras: Input[Any]) -> Health:
    health = watch.health(lambda: f"{cameras.silence()} This is downtime.")
    return Health("ERROR", SHARED, health.values) if cameras.is_shared else health


def serve_pauses(services: Services, watch: Watch[Any, Any]) -> None:
    paused = "Paused. This is downtime."
    services.trigger("~/pause", lambda: paused if watch.pause() else "It was already paused.")
    services.trigger("~/resume", lambda: "Resumed." if watch.resume() else "It was not paused.")
