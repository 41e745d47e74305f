import pytest

from fish_core.fingerprints import fingerprint_file


@pytest.mark.parametrize(("size", "place"), [(3_000_000, 1_234_567), (9_000_000, 0), (9_000_000, -1)])
def test_a_changed_byte_changes_the_fingerprint(tmp_path, size, place):
    content = bytearray(size)
    (tmp_path / "a").write_bytes(content)
    (tmp_path / "copy").write_bytes(content)
    content[place] = 1
    (tmp_path / "b").write_bytes(content)

    assert fingerprint_file(tmp_path / "copy") == fingerprint_file(tmp_path / "a")
    assert fingerprint_file(tmp_path / "b") != fingerprint_file(tmp_path / "a")
