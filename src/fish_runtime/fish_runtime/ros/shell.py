"""A node's life: it starts, runs beside its workers, and ends in order on a signal or a mistake."""

import ctypes
import os
import platform
import re
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from fish_core.errors import FishgaugeError
from fish_runtime.ros.keeper import REFUSED, tell_keeper
from fish_runtime.ros.leftovers import tidy_shared_memory
from fish_runtime.threads import thread_budget

PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
TICK_S = 0.1

Outcome = TypeVar("Outcome")


class Shell:
    def __init__(self, name: str, is_restart: bool = False) -> None:
        self.is_restart = is_restart  # by the launch, after a death
        self.node = rclpy.create_node(name)
        self.log = self.node.get_logger()
        self.is_signalled = False
        self._chores: dict[Callable[[], None], tuple[float, float]] = {}
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)

    def now_ns(self) -> int:
        """Simulated time reads 0 until /clock comes. Footage stamped from there would pass for a replay."""
        return int(self.node.get_clock().now().nanoseconds) or time.time_ns()

    def every(self, period_s: float, chore: Callable[[], None]) -> None:
        """By the machine's clock, since simulated time may stand still."""
        self._chores[chore] = period_s, 0.0

    def start(self, work: Callable[[], Outcome]) -> Future[Outcome]:
        """On a thread that cannot hold up the exit, as one stuck in a camera's library would."""
        outcome = Future[Outcome]()

        def run() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return outcome

    def spin(self, *workers: Future[Any]) -> None:
        """Until a signal comes. A worker's failure is raised here."""
        while not self.is_signalled:
            self.spin_once()
            for worker in workers:
                if worker.done():
                    worker.result()

    def spin_until(self, worker: Future[Any]) -> bool:
        """False if a signal came first."""
        while not worker.done():
            self.spin_once()
            if self.is_signalled:
                return False
        worker.result()
        return True

    def spin_once(self, timeout_s: float = TICK_S) -> None:
        self._executor.spin_once(timeout_s)
        now_s = time.monotonic()
        for chore, (period_s, due_s) in list(self._chores.items()):
            if now_s >= due_s:
                self._chores[chore] = period_s, now_s + period_s
                chore()


def run_node(name: str, run: Callable[[Shell], None]) -> None:
    """We take the signals ourselves: rclpy's handlers would close the node before its last results."""
    use_large_image_profile()
    _keep_freed_memory()
    is_restart = tell_keeper(name, "started")
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        shell, status = Shell(name, is_restart), 0
    except (RuntimeError, InvalidParameterTypeException) as error:
        cause = re.sub(r",? at \S+:\d+", "", str(error).partition("\n")[0])
        if re.search("[@?&]|:/|pass|pwd", cause, re.IGNORECASE):  # rcl quotes what it could not parse
            cause = "one that may hold a password. Write each as -p name:=value."
        print(f"The node's arguments or parameter file cannot be read: {cause}", file=sys.stderr)
        tell_keeper(name, "refused")
        sys.exit(REFUSED)
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]  # as under nohup
    for number in (signal.SIGINT, signal.SIGTERM, *hang_up):
        signal.signal(number, lambda *_: setattr(shell, "is_signalled", True))
    try:
        with tidy_shared_memory(), thread_budget():
            run(shell)
    except FishgaugeError as error:
        shell.log.fatal(in_ros_terms(str(error)))
        status = REFUSED
    finally:
        shell.node.destroy_node()
        rclpy.try_shutdown()
    if status == REFUSED:
        tell_keeper(name, "refused")
    if threading.active_count() > 1:  # Python's own exit would abort a worker that is inside a C++ library
        os._exit(status)
    sys.exit(status)


def use_large_image_profile() -> None:
    """Unless the user has one. Call it before ROS starts."""
    if not any(variable in os.environ for variable in PROFILE_VARIABLES):
        os.environ.update(dict.fromkeys(PROFILE_VARIABLES, str(Path(__file__).with_name("large_images.xml"))))


def _keep_freed_memory() -> None:
    """glibc would return each large image's pages to the system, and fault them in again for the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, arena_max = -1, -3, -8
        for option, value in ((trim_threshold, 64 << 20), (mmap_threshold, 32 << 20), (arena_max, 1)):
            ctypes.CDLL(None).mallopt(option, value)


def in_ros_terms(message: str) -> str:
    """Remedies name the command line's flags: `--out` is `out:=` here, and `--fps 30` is `fps:=30`."""
    flags = r"(?<= )--([a-z][a-z-]*)(?: (?=[^\s,]*\d|(?:[A-Z]{3,}|true|false|fresh|salt)\b))?"
    return re.sub(flags, lambda flag: flag[1].replace("-", "_") + ":=", message)
