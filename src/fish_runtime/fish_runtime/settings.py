"""What a user can set about any job. Imports stay light, since `--help` reads this."""

from dataclasses import dataclass

from fish_core.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    site: str | None = setting(None, help="The site's name. By default, the output folder's.")
    fps: float | None = setting(
        None,
        unit="frames/s",
        within=(0.001, 1000),
        help="The frame rate of image folders and bare streams. Other videos keep their own times.",
    )
    threads: int | None = setting(None, within=(1, 256), help="How many cores to use. By default, all.")
