"""The addresses of the review's pages, and of what they ask for."""

import threading
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from flask import Flask, Response, abort, jsonify, render_template, request, send_from_directory

from fish_core.arrays import Array
from fish_core.errors import FishgaugeError
from fish_report.review.ladder_desk import LadderDesk
from fish_report.review.pen_desk import PenDesk
from fish_report.review.sample_desk import sample_standing, stretch
from fish_report.review.scenes import Json
from fish_report.review.server import REPORT_POLICY, guarded_app
from fish_report.sampled.drawing import draw_from_new_footage, save_count
from fish_runtime.media.subjects import FOLDER_NAME as CLIPS
from fish_runtime.store.draw_store import Count

Value = TypeVar("Value")


class Report:
    """Keeps the folder's report up with the edits."""

    def __init__(self, write: Callable[[], Path]) -> None:
        self._write, self._writing = write, threading.Lock()
        self.is_behind = False

    def write(self) -> Path:
        with self._writing:
            self.is_behind = False  # first, so that an edit made meanwhile is not forgotten
            try:
                return self._write()
            except BaseException:
                self.is_behind = True
                raise

    def catch_up(self) -> None:
        with self._writing:
            is_behind = self.is_behind
        if is_behind:
            self.write()


def review_app(desk: LadderDesk | PenDesk, report: Report, leave: Callable[[], None]) -> Flask:
    app = guarded_app()
    _pages(app, desk, report, leave)
    _fish(app, desk)
    if isinstance(desk, LadderDesk):
        _ladder(app, desk)
    else:
        _pen(app, desk)
    return app


def _pages(app: Flask, desk: LadderDesk | PenDesk, report: Report, leave: Callable[[], None]) -> None:
    @app.get("/")
    def fish_page() -> str:
        return _page(desk, "fish")

    @app.get("/style.css")
    def style() -> Response:
        return Response(files("fish_report.page").joinpath("style.css").read_bytes(), mimetype="text/css")

    @app.get(f"/{CLIPS}/<path:name>")
    def clip(name: str) -> Response:
        return send_from_directory(desk.folder / CLIPS, name)

    @app.get("/report.html")
    def report_page() -> Response:
        try:
            return Response(report.write().read_bytes(), headers={"Content-Security-Policy": REPORT_POLICY})
        except FishgaugeError as error:
            return Response(str(error), 409, mimetype="text/plain")

    @app.get("/report/<name>.csv")
    def report_table(name: str) -> Response:
        return send_from_directory(desk.folder / "report", f"{name}.csv", as_attachment=True)

    @app.post("/api/leave")
    def left() -> Response:
        report.catch_up()
        response = jsonify({})
        if _sent("for_good", bool):
            response.call_on_close(leave)
        return response

    @app.after_request
    def note_edit(response: Response) -> Response:
        if request.method == "POST" and request.endpoint != "left" and response.status_code == 200:
            report.is_behind = True
        return response


def _fish(app: Flask, desk: LadderDesk | PenDesk) -> None:
    @app.get("/api/queue")
    def queue() -> Json:
        if "within_s" in request.args:
            desk.reload(_sent("within_s", float))
        return {
            "keys": desk.queue(_sent("view", str), max(1, _sent("most", int))),
            "standing": desk.standing(),
        }

    @app.get("/api/item")
    def item() -> Json:
        return desk.item(_sent("key", str))

    @app.get("/api/footage")
    def footage() -> Json:
        return {"key": desk.footage_key(_sent("name", str), _sent("time", str))}

    @app.post("/api/edit")
    def edit() -> Json:
        return desk.edit(_sent("key", str), _sent("action", _word), _sent("text", str))

    @app.post("/api/undo")
    def undo() -> Json:
        return desk.undo()


def _ladder(app: Flask, desk: LadderDesk) -> None:
    @app.post("/api/add")
    def add() -> Json:
        place = _sent("stamp", int), _sent("frame", int), _sent("x", float), _sent("y", float)
        return desk.add(_sent("recording", str), *place, _sent("direction", _word))

    @app.get("/sampled")
    def sampled_page() -> str:
        return _page(desk, "sampled")

    @app.get("/api/sample")
    def sample() -> Json:
        return sample_standing(desk, in_full=True)

    @app.get("/api/stretch")
    def drawn_stretch() -> Json:
        return stretch(desk, _sent("id", int))

    @app.post("/api/draw")
    def draw() -> Json:
        draw_from_new_footage(desk.folder, desk.who)
        return sample_standing(desk, in_full=True)

    @app.post("/api/count")
    def count() -> Json:
        excuse = _sent("excuse", str)
        said = (
            Count(excuse=excuse) if excuse else Count(_sent("upstream", _whole), _sent("downstream", _whole))
        )
        save_count(desk.folder, _sent("id", int), said, desk.who)
        return sample_standing(desk, in_full=False)


def _pen(app: Flask, desk: PenDesk) -> None:
    @app.get("/api/pair")
    def pair() -> Json:
        return desk.pair(_sent("key", str), _sent("stamp", int), _sent("frame", int))

    @app.post("/api/clicks")
    def clicks() -> Json:
        where = _sent("stamp", int), _sent("frame", int), _sent("left", _points), _sent("right", _points)
        return desk.click(_sent("key", str), _sent("action", _word), *where)


def _page(desk: LadderDesk | PenDesk, page: str) -> str:
    site = desk.ledger.site.name or desk.folder.name
    return render_template("review.html", page=page, job=desk.job, site=site, who=desk.who)


def _sent(name: str, kind: Callable[[Any], Value]) -> Value:
    try:
        return kind((request.json if request.method == "POST" else request.args)[name])
    except (KeyError, TypeError, ValueError):
        abort(400, f"The request has no usable {name}.")


def _word(value: Any) -> Any:
    """One of a few, which whoever takes it checks."""
    return str(value)


def _whole(value: Any) -> int:
    return int(str(value))


def _points(value: Any) -> Array:
    return np.array(value, float).reshape(-1, 2)
