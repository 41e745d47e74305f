from datetime import date

import pytest
from typer.testing import CliRunner

import fishgauge
from fish_report.pen_summary import pen_summary
from fish_report.settings import SummarySettings
from fish_runtime.store.pen_reader import read_pen
from fish_runtime.store.writer import locked
from fishgauge.cli import app
from growing_pen import add_day, add_month, describe, read
from made_up_results import add_ladder

HARVEST = {"date": "2026-06-29", "fish": 1000, "mean_g": 3268.1 * 1.1, "weighed": "live"}


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    folder = tmp_path_factory.mktemp("month")
    add_month(folder)
    return folder


def test_a_gutted_total_is_compared_as_live_weight_with_the_trend_carried_to_its_day(month):
    live_g = (14 + 0.03 * 35) ** 3

    compared = fishgauge.compare(
        month, date=date(2026, 7, 6), fish=1000, total_kg=0.83 * live_g, weighed="gutted"
    )

    assert (compared.weighed_g.value, compared.estimate_g.value) == pytest.approx((live_g, live_g), abs=0.5)
    assert compared.factor.low < 0.96 < 1.04 < compared.factor.high
    assert (compared.agrees, compared.corrections) == (True, [])
    assert not fishgauge.compare(month, **HARVEST | {"mean_g": 4200}).agrees


def test_days_after_a_harvest_have_no_say_in_its_estimate(tmp_path):
    add_day(tmp_path, 0, 4)
    add_day(tmp_path, 3, 3)

    assert fishgauge.compare(tmp_path, **HARVEST | {"date": "2026-06-03"}).estimate_g.value == 4000


def test_a_sample_is_read_in_its_own_unit_and_has_its_own_interval(month, tmp_path):
    (table := tmp_path / "sample.csv").write_text("Fish;Weight (kg)\n1;3,0\n2;\n3;3,5\n4;4,0\n")

    compared = fishgauge.compare(month, date="2026-06-29", sample=table)

    assert compared.weighed_g == pytest.approx((3500, 2454, 4992), abs=2)  # t(2) = 4.303
    assert "Left out 1" in compared.notes[0]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("weight\n3\n4\n", "unit in its name"),
        ("mass_g\n3000\n", "fewer than two"),
        ("mass_g\n3000\n3.1\n3200\n", "line 3"),
        ("fish,mass_g\n1,3000\n2,3100\nTotal,6100\n", "not a fish"),
        ("Pen,mass_g\n4,3000\n4,3100\n5,2000\n", "pen 4 and 5"),
    ],
)
def test_a_doubtful_sample_is_refused(month, tmp_path, text, said):
    (table := tmp_path / "sample.csv").write_text(text)

    with pytest.raises(fishgauge.FishgaugeError, match=said):
        fishgauge.compare(month, date="2026-06-29", sample=table)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"date": "06/07/2026"}, "year first"),
        ({"date": "2026-09-01"}, "nearest day .* 2026-06-29"),
        ({"weighed": None}, "live or gutted"),
        ({"total_kg": 3000}, "one of"),
        ({"save": "June"}, "--why"),
        ({"save": "June", "why": "sold", "mean_g": 3.6}, "too far apart"),
        ({"withdraw": "June"}, "only its label"),
    ],
)
def test_a_mistake_is_named_and_saves_nothing(month, change, said):
    with pytest.raises(fishgauge.FishgaugeError, match=said):
        fishgauge.compare(month, **HARVEST | change)
    assert fishgauge.compare(month).corrections == []


def test_a_ladder_or_a_pen_with_no_clock_has_nothing_to_compare(tmp_path):
    add_ladder(tmp_path / "ladder")
    add_day(tmp_path / "pen", None, 3)

    for name, said in (("ladder", "no pen's weights"), ("pen", "clock time")):
        with pytest.raises(fishgauge.FishgaugeError, match=said):
            fishgauge.compare(tmp_path / name, **HARVEST)


def test_a_correction_stands_beside_the_uncorrected_figures_until_it_is_withdrawn(tmp_path):
    add_month(tmp_path)
    describe(tmp_path, [(0, 1000)], target_mass_g=3800)
    before = read(tmp_path)

    with locked(tmp_path):  # as during a run
        fishgauge.compare(tmp_path, **HARVEST, save="<b>June", why="=sold", who="the manager")

    page = read(tmp_path)
    assert page.figures["Mean live weight, uncorrected"][1:] == before.figures["Mean live weight"][1:]
    assert page.figures["Mean live weight, corrected"].value == "3,595 g"
    assert page.figures["Biomass, corrected"].value == "3,595 kg"
    assert [page.figures[f"Days to 3,800 g, {each}corrected"].value for each in ("un", "")] == ["26", "10"]
    assert page.tables["days"][-1]["corrected_mean_g"] == pytest.approx(2744 * 1.1, abs=0.5)
    with read_pen(tmp_path) as store:
        assert "without the correction" in pen_summary(store, SummarySettings()).cautions[-1]
    assert "<b>June" not in fishgauge.report(tmp_path).read_text("utf-8")
    assert ",'=sold" in (tmp_path / "report" / "correction_log.csv").read_text("utf-8")
    with pytest.raises(fishgauge.FishgaugeError, match="already"):
        fishgauge.compare(tmp_path, **HARVEST, save="<b>June", why="again")

    said = CliRunner().invoke(app, ["compare", str(tmp_path), "--withdraw", "<b>June", "--why", "wrong pen"])

    page = read(tmp_path)
    assert "(withdrawn)" in said.output
    assert page.figures == before.figures
    assert [(row["action"], row["why"]) for row in page.tables["correction_log"]] == [
        ("saved", "=sold"),
        ("withdrew", "wrong pen"),
    ]


def test_the_latest_weighing_is_in_force_whenever_it_was_saved(tmp_path):
    add_month(tmp_path)
    fishgauge.compare(tmp_path, **HARVEST, save="late", why="sold")
    fishgauge.compare(tmp_path, **HARVEST | {"date": "2026-06-15"}, save="early", why="found the ticket")

    assert read(tmp_path).figures["Correction"].value == "+10.0%"


def test_a_correction_whose_day_has_no_estimate_any_more_is_not_applied(tmp_path):
    add_day(tmp_path, 28, 3.3)
    fishgauge.compare(tmp_path, **HARVEST, save="June", why="sold")

    add_day(tmp_path, 28, 3.3, fish=3)

    page = read(tmp_path)
    assert "Correction" not in page.figures
    assert '"June" is not applied' in page.cautions


@pytest.mark.parametrize("days", [(20,), (0, 1, 20)])
def test_the_day_that_was_weighed_is_corrected_as_well_as_the_scales_allow(tmp_path, days):
    for day in days:
        add_day(tmp_path, day, 4)
    harvest = {"fish": 50_000, "mean_g": 4100, "weighed": "live"}
    fishgauge.compare(tmp_path, date="2026-06-21", **harvest, save="June", why="harvest")

    latest = read(tmp_path).tables["days"][0]

    assert latest["high_g"] > 4300
    assert 4000 < latest["corrected_low_g"] < 4100 < latest["corrected_high_g"] < 4200
