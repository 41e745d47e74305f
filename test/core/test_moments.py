import pytest

from fish_core.moments import moment_from


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2025-08-14T14:00-07", "14:00:00-07:00"),
        ("20250814T1400-07", "14:00:00-07:00"),
        ("2025-08-14T14:00-07:00", "14:00:00-07:00"),
        ("2025-08-14T14:00:30-07", "14:00:30-07:00"),
        ("2025-08-14_14-00-07", "14:00:07"),
        ("2025-08-14_14-00-30-07", "14:00:30-07:00"),
        ("2025-08-14 14.00.07,5", "14:00:07.500000"),
        ("20250814_140007", "14:00:07"),
    ],
)
def test_an_offset_west_of_greenwich_is_told_from_seconds(typed, meant):
    assert moment_from(typed).isoformat() == f"2025-08-14T{meant}"
