"""Wires stereo footage, the calibration, the sizer and the store together."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from fish_calibration.reading import open_calibration
from fish_calibration.rig import Rig
from fish_calibration.rig_file import rig_text
from fish_camera.stereo import StereoSource, open_stereo
from fish_core.errors import FishgaugeError, SourceError
from fish_core.fingerprints import digest
from fish_pdm.clicked import Starts, read_starts
from fish_pdm.mass.models import load_mass
from fish_pdm.shape.files import load_shape
from fish_report.pen_summary import SUMMARY_NAME, write_summary
from fish_runtime.batch import Progress
from fish_runtime.outputs import check_ours
from fish_runtime.pen.job import pen_run, sampling_name
from fish_runtime.pen.recording import PenRecording
from fish_runtime.pen.tables import FISH_NAME, REFUSALS_NAME, fish_rows, refusal_rows, write_pen_tables
from fish_runtime.store.pen_reader import read_pen
from fish_runtime.store.pen_rows import Circumstances, Models
from fish_runtime.store.pen_writer import PenWriter, write_pen
from fish_runtime.threads import thread_budget
from fish_runtime.versions import versions
from fishgauge import __version__
from fishgauge.measure_options import MeasureOptions, measure_options
from fishgauge.measuring_footage import ASSUMED_FPS, ASSUMED_RATE, Footage, Work, as_film
from fishgauge.options import AnyPath
from fishgauge.result import Measured, MeasureResult


def measure(
    left: AnyPath,
    right: AnyPath | None = None,
    *,
    out: AnyPath,
    starts: AnyPath | None = None,
    config: AnyPath | None = None,
    video: bool = False,
    progress: Progress = lambda doing, done_s, total_s: None,
    **settings: Any,
) -> MeasureResult:
    """Size and weigh the fish in stereo footage, or those clicked in `starts`, for the pen in `out`.

    `settings` are named as the flags are, and override the YAML file `config`; `calibration` is required.
    Footage that cannot be read to its end is named in the result's `problems`. Any other mistake raises
    `FishgaugeError`. Running again finishes what is left, and counts nothing twice.
    """
    options = measure_options(config, settings)
    done = measure_into(Path(out), left, right, starts, options, video, progress)
    with read_pen(done.out) as store:
        return MeasureResult(**vars(done), fish=list(fish_rows(store)), refusals=list(refusal_rows(store)))


def measure_into(
    out: Path,
    left: AnyPath,
    right: AnyPath | None,
    starts: AnyPath | None,
    options: MeasureOptions,
    video: bool,
    progress: Progress,
) -> Measured:
    """As `measure`, without every fish in memory."""
    with thread_budget(options.threads.threads) as threads:
        clicked = None if starts is None else read_starts(Path(starts))
        source = open_stereo(left, right, options.stereo)
        sizes = source.sizes()
        calibration = open_calibration(options.calibration, sizes[0])
        _check_halves(source, calibration.rig, sizes[0], options)
        rig = calibration.rig.for_pictures(*sizes)
        shape, mass = load_shape(options.size.shape), load_mass(options.mass)
        if film := as_film(left, right, options.stereo, rig) if source.stills else None:
            source, options = film, options._replace(stereo=replace(options.stereo, fps=ASSUMED_FPS))
        work: Work
        if clicked:
            from fishgauge.measuring_clicks import ClickedWork

            work = ClickedWork(clicked, options, rig, shape, mass)
        else:
            from fishgauge.measuring_hands_free import HandsFreeWork

            work = HandsFreeWork(options.size, rig, shape, mass)
        models = Models(rig_text(rig), mass.shared_error, mass.uses_depth, mass.usual_depth)
        settings = options.size.as_text() | options.mass.as_text()
        run = pen_run(settings, versions(__version__), options.site.site, clicked is not None)
        with write_pen(out, run, models) as writer:
            for name in (FISH_NAME, REFUSALS_NAME, SUMMARY_NAME):
                check_ours(writer, name)
            setup = _setup(options, models, clicked)
            recording = PenRecording(writer, source.paths[0], source.fingerprint(), source.survey(), setup)
            recording.circumstances = Circumstances(options.sampling.depth_m, setup["sampling"])
            recording.cautions |= {"rate": ASSUMED_RATE} if film else {}
            was_done, problems, videos = recording.from_ns is None, list[str](), list[Path]()
            footage = Footage(source, recording, threads, progress)
            if video or not was_done:
                footage.align(rig)
            try:
                if not was_done:
                    work.do(footage, writer)
            except SourceError as error:
                problems.append(str(error))
            finally:
                write_pen_tables(writer)
                pen = write_summary(writer, options.summary)
            if video and recording.from_ns is None:
                try:
                    videos.append(footage.draw(writer))
                except FishgaugeError as error:
                    problems.append(str(error))
            return Measured(
                out=writer.folder.resolve(),
                pen=pen,
                recordings=len(writer.named_sources()),
                problems=[*_damage(recording, writer), *problems],
                notes=[*calibration.notes, *_history(recording, source, was_done), *footage.notes],
                videos=videos,
            )


def _check_halves(source: StereoSource, rig: Rig, size: tuple[int, int], options: MeasureOptions) -> None:
    """A lone video is cut in two, which would make a forgotten RIGHT look like a wrong size."""
    left, right = source.paths
    if left == right and not options.stereo.split and rig.left.size == (2 * size[0], size[1]):
        raise SourceError(
            f"{left}: has the size of one camera's pictures. Give the right camera's video too."
        )


def _setup(options: MeasureOptions, models: Models, clicked: Starts | None) -> dict[str, Any]:
    return {
        "calibration": digest([models.calibration.encode()])[:12],
        "starts": clicked and clicked.fingerprint()[:12],
        **options.stereo.as_text(),
        **options.sampling.as_text(),
        "sampling": sampling_name(options.sampling.sampling),
    }


def _damage(recording: PenRecording, writer: PenWriter) -> list[str]:
    """From the store, so that it is told again on every run."""
    segments = writer.segments(recording.stored.id) if recording.stored else []
    return [segment.problem for segment in segments if segment.problem][:1]


def _history(recording: PenRecording, source: StereoSource, was_done: bool) -> list[str]:
    if recording.stored and recording.replaces:
        return [f"{source.paths[0]}: has grown or been repaired, so its earlier results were replaced."]
    if recording.stored and was_done:
        elsewhere = f" as {recording.stored.path}" * (recording.stored.path != recording.path)
        return [f"{source.paths[0]}: was already measured{elsewhere}, and is not counted twice."]
    return []
