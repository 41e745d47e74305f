"""Watching, recounting, kills and a failing disk, through `count` with a pipeline that is exact."""

import errno
import os
import random
import signal
import sqlite3
import time
from contextlib import closing
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path

import pytest
from typer.testing import CliRunner

import fishgauge
from fish_core.frames import NS_PER_S
from fish_runtime.segments import Job
from fish_runtime.store import schema
from fish_runtime.store.reader import snapshot
from fish_runtime.store.review_store import Edit, add_edit, edits
from fish_runtime.store.site_store import read_site
from fishgauge import counting, rounds
from fishgauge.cli import app
from footage import Blocks, swim, write_clip

PICTURES = swim(200, (1, [(2, 8), (58, 120)]), (2, [(40, 120), (100, 8)]), (3, [(110, 8), (190, 120)]))


@pytest.fixture(autouse=True)
def exact(monkeypatch):
    monkeypatch.setattr(counting, "job_for", lambda settings: Job(Blocks, 2 * NS_PER_S, 4 * NS_PER_S))
    monkeypatch.setattr(rounds, "POLL_S", 0)


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder, edges = tmp_path_factory.mktemp("recorder"), pairwise([0, 30, 34, 70, 200])
    return [
        write_clip(folder / f"weir_20250601_1200{a // 10:02}_{a:03}.mp4", PICTURES[a:b]) for a, b in edges
    ]


def count(inputs, out, **more):
    return fishgauge.count(inputs, out=out, **{"upstream": "right"} | more)


def tables(folder):
    return [(folder / name).read_text() for name in ("passages.csv", "tracks.csv")]


def test_a_watch_counts_files_as_they_come_as_one_run_does(parts, tmp_path):
    (recorder := tmp_path / "recorder").mkdir()
    whole = [(recorder / part.name, part.read_bytes()) for part in parts]
    writes = iter([(path, data[:size]) for path, data in whole for size in (100, 200, None, 0, 0)])

    def record(doing, done_s, total_s):
        if doing == "Watching":
            path, data = next(writes, (None, None))
            if path is None:
                raise KeyboardInterrupt
            if data:
                path.write_bytes(data)

    watched = count(recorder, tmp_path / "watched", watch=True, settle_s=0, progress=record)

    assert (watched.upstream, watched.downstream, watched.counted_now, watched.problems) == (2, 1, 4, [])
    count(recorder, tmp_path / "once")
    assert tables(tmp_path / "watched") == tables(tmp_path / "once")


def test_sigterm_ends_a_watch_with_its_summary(parts, tmp_path, monkeypatch):
    refresh = rounds.Outputs.refresh

    def stop_once_counted(self):
        refresh(self)
        if (tmp_path / "passages.csv").exists():
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(rounds.Outputs, "refresh", stop_once_counted)
    line = ["count", parts[0].parent, "--upstream", "right", "--out", tmp_path, "--watch", "--settle-s", 0]

    done = CliRunner().invoke(app, list(map(str, line)), catch_exceptions=False)

    shown = {line[:15].strip(): line[15:] for line in done.stdout.splitlines()}
    assert (done.exit_code, shown["Upstream"], shown["Doubtful"]) == (0, "2", "0")
    assert Path(shown["Report"]).is_file()


def test_files_that_are_done_are_not_read_again(parts, tmp_path, monkeypatch):
    count(parts, tmp_path)
    monkeypatch.delattr("fish_camera.video.open_video")
    monkeypatch.delattr("fish_camera.video.fingerprint_file")

    again = count(parts, tmp_path)

    assert (again.upstream, again.counted_now) == (2, 0)


def test_a_recount_keeps_reviews_and_site_facts(parts, tmp_path):
    count(parts, tmp_path, time_zone="Europe/Oslo")
    add_edit(tmp_path, Edit("note", 1, 0, 0, 5, 5, note="weed"), "me")

    assert count(parts, tmp_path, seed=1, recount=True).counted_now == 4

    with snapshot(tmp_path) as db:
        assert ([each.edit.note for each in edits(db)], str(read_site(db).zone)) == (["weed"], "Europe/Oslo")


@pytest.mark.skipif(os.name == "nt", reason="needs fork and SIGKILL")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_kills_at_random_moments_change_nothing(parts, tmp_path):
    count(parts, tmp_path / "warm")
    started = time.perf_counter()
    count(parts, tmp_path / "clean")
    work_s, chance = time.perf_counter() - started, random.Random(0)

    for kill in range(8):
        run = get_context("fork").Process(
            target=count, args=(parts, tmp_path / "out"), kwargs={"threads": 1 + kill % 2}
        )
        run.start()
        run.join(chance.uniform(0, work_s / 2))
        run.kill()
        run.join()
        assert run.exitcode in (0, -signal.SIGKILL)
    count(parts, tmp_path / "out")

    assert tables(tmp_path / "out") == tables(tmp_path / "clean")


def test_a_full_disk_gets_one_line_and_the_next_run_finishes(parts, tmp_path, monkeypatch):
    count(parts[0], tmp_path / "out")

    def cramped(folder, create):
        db = schema.connect(folder, create)
        db.execute("PRAGMA max_page_count = 1")  # no more than it has
        return db

    with monkeypatch.context() as patch:
        patch.setattr("fish_runtime.store.writer.connect", cramped)
        with pytest.raises(fishgauge.FishgaugeError, match=r"cannot be written \(database or disk is full"):
            count(parts, tmp_path / "out")

    with closing(sqlite3.connect(tmp_path / "out/results.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    assert count(parts, tmp_path / "out").passages == count(parts, tmp_path / "clean").passages


def test_a_table_that_a_spreadsheet_holds_is_named_and_keeps_nothing_else_back(parts, tmp_path, monkeypatch):
    count(parts[0], tmp_path)
    before, replace = tables(tmp_path), Path.replace

    def held(draft, path):
        if path.name == "passages.csv":
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(draft, path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", held)
        with pytest.raises(
            fishgauge.FishgaugeError, match=r"passages\.csv: cannot be written.*holds the file open"
        ):
            count(parts, tmp_path)

    assert [old == new for old, new in zip(before, tables(tmp_path), strict=True)] == [True, False]
    again = count(parts, tmp_path)
    assert (again.counted_now, len(tables(tmp_path)[0].splitlines())) == (0, 4)


@pytest.mark.parametrize(
    ("suffix", "upstream", "note"), [(".h264", 1, "left out"), (".mkv", 2, "count twice")]
)
def test_a_converted_copy_beside_its_original_is_named(tmp_path, suffix, upstream, note):
    for name in ("a.mp4", f"a{suffix}"):
        write_clip(tmp_path / name, PICTURES[:60])

    result = count(tmp_path, tmp_path / "out", fps=10)

    assert (result.upstream, note in result.notes[0]) == (upstream, True)
