"""`keeper NODE`: ends a launch when starting a node again cannot help.

A launch file can restart a node whatever became of it, or stop when it ends, but cannot tell a crash from a
refusal. So nodes are restarted, they tell this process what they are doing, and its end stops the launch.
It imports no ROS, which keeps it small and has it listening before any node can speak.
"""

import os
import signal
import socket
import struct
import sys
import time
from collections import defaultdict, deque
from contextlib import suppress
from typing import Literal

VARIABLE = "FISHGAUGE_KEEPER"  # set by the launch file, to a name for the rig
REFUSED = 2
MOST_STARTS, WITHIN_S = 6, 120
FIRST_START_S = 90
ANSWER_S = 5

News = Literal["started", "refused"]


def tell_keeper(node: str, news: News) -> bool:
    """Whether this launch had started that node before. False if there is no keeper."""
    with suppress(OSError, KeyError), socket.socket(socket.AF_UNIX) as line:
        line.settimeout(ANSWER_S)
        line.connect(_address())
        line.sendall(f"{news} {node}".encode())
        return line.recv(1) == b"1"
    return False


def main() -> None:
    if VARIABLE not in os.environ or len(sys.argv) < 2:
        sys.exit("The keeper is for fishgauge's launch files. Start one of those.")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
    with socket.socket(socket.AF_UNIX) as door:
        try:
            door.bind(_address())
            door.listen()
            why = _reason_to_stop(door, sys.argv[1])
        except OSError as error:
            why = f"The nodes cannot be kept ({error.strerror}). Give each rig a namespace of its own."
    print(f"Stopping the launch. {why}", file=sys.stderr)
    sys.exit(REFUSED)


def _reason_to_stop(door: socket.socket, needed: str) -> str:
    starts_s = defaultdict[str, deque[float]](lambda: deque(maxlen=MOST_STARTS))
    while True:
        door.settimeout(None if needed in starts_s else FIRST_START_S)
        try:
            line, _ = door.accept()
        except TimeoutError:
            return f"The {needed} never started. See its errors above, and run fishgauge doctor."
        with line, suppress(OSError):
            line.settimeout(ANSWER_S)
            _, user, _ = struct.unpack("3I", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            news, _, node = line.recv(256).decode(errors="replace").partition(" ")
            if user != os.getuid() or not node:
                continue
            if news == "refused":
                return f"The {node} cannot go on, and has said why above. Put that right, and launch again."
            (starts := starts_s[node]).append(time.monotonic())
            if len(starts) == MOST_STARTS and starts[-1] - starts[0] < WITHIN_S:
                return f"The {node} has died {MOST_STARTS - 1} times in {WITHIN_S} s. See its errors above."
            if len(starts) > 1:
                print(f"The {node} died, and has been started again.", file=sys.stderr, flush=True)
            line.sendall(b"1" if len(starts) > 1 else b"0")


def _address() -> str:
    """Abstract, so that no file is left behind. The launch is the parent of the keeper and of every node."""
    return f"\0fishgauge/{os.getppid()}/{os.environ[VARIABLE][-80:]}"
