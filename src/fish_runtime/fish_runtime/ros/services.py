"""Services that answer with a success and a message, and may take their time about it."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import rclpy.task
from rclpy.callback_groups import ReentrantCallbackGroup
from std_srvs.srv import Trigger

from fish_core.errors import FishgaugeError
from fish_runtime.ros.shell import Shell, in_ros_terms

# A message, now or later. A `FishgaugeError`, now or later, is the message of a refusal.
Answer = str | Future[str]


class Services:
    """The node goes on taking images while an answer is awaited."""

    def __init__(self, shell: Shell) -> None:
        self._node = shell.node
        self._awaited: dict[Future[str], Any] = {}
        shell.every(0, self._wake)

    def trigger(self, name: str, act: Callable[[], Answer]) -> None:
        self.serve(Trigger, name, lambda _: act())

    def serve(self, kind: type, name: str, act: Callable[[Any], Answer], field: str = "message") -> None:
        async def respond(request: Any, response: Any) -> Any:
            try:
                answer = act(request)
                if not isinstance(answer, str):
                    self._awaited[answer] = rclpy.task.Future(executor=self._node.executor)
                    await self._awaited[answer]
                    answer = answer.result()
                response.success = True
            except FishgaugeError as error:
                answer = str(error)
            setattr(response, field, in_ros_terms(answer))
            return response

        self._node.create_service(kind, name, respond, callback_group=ReentrantCallbackGroup())

    def _wake(self) -> None:
        """From the executor's own thread."""
        for answer in [each for each in self._awaited if each.done()]:
            self._awaited.pop(answer).set_result(None)
