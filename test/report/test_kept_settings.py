import pytest

import fishgauge
from fishgauge.reporting import write_report
from growing_pen import add_day, describe


def test_a_report_that_is_written_again_keeps_its_stock_and_gutted_share(tmp_path):
    add_day(tmp_path, 0, 4)
    fishgauge.report(tmp_path, stock=1234, gutted_share=0.9)
    fishgauge.report(tmp_path, out=tmp_path / "what-if.html", stock=99)

    for page in write_report(tmp_path), fishgauge.report(tmp_path, classes="gutted"):
        assert "for 1,234 fish" in page.read_text("utf-8")
        assert "at 90% of live" in page.read_text("utf-8")
    harvest = fishgauge.compare(tmp_path, date="2026-06-01", fish=100, mean_g=3600, weighed="gutted")
    assert harvest.weighed_g.value == pytest.approx(4000)


@pytest.mark.parametrize("change", [lambda pen: add_day(pen, 60, 5), lambda pen: describe(pen, [(0, 900)])])
def test_a_stock_with_no_date_lapses_with_new_footage_or_dated_counts(tmp_path, change):
    add_day(tmp_path, 0, 4)
    fishgauge.report(tmp_path, stock=1234, gutted_share=0.9)
    change(tmp_path)

    page = write_report(tmp_path).read_text("utf-8")

    assert "1,234" not in page
    assert "at 90% of live" in page
