"""A rectangle of whole pixels."""

from typing import NamedTuple


class Box(NamedTuple):
    """Users write it as `x,y,width,height`, from the picture's top left."""

    x: int
    y: int
    width: int
    height: int

    def __str__(self) -> str:
        return ",".join(map(str, self))

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)
