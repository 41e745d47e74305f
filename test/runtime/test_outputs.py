import pytest

from fish_core.errors import StoreError
from fish_core.fingerprints import BLOCK_BYTES, fingerprint_file
from fish_runtime.outputs import output
from fish_runtime.store.writer import Run, write_results

LARGE = bytes(5 << 20)


@pytest.mark.parametrize("is_from_an_older_version", [False, True])
def test_a_large_table_is_replaced_until_one_byte_of_it_is_edited(tmp_path, is_from_an_older_version):
    def write():
        with output(writer, path.name) as draft:
            draft.write_bytes(LARGE)

    path = tmp_path / "tracks.csv"
    with write_results(tmp_path, Run("count", {}, {})) as writer:
        if is_from_an_older_version:
            path.write_bytes(LARGE)
            writer.add_output(path.name, fingerprint_file(path))
        write()
        write()
        path.write_bytes(edited := LARGE[:BLOCK_BYTES] + b"x" + LARGE[BLOCK_BYTES + 1 :])

        with pytest.raises(StoreError, match="was edited"):
            write()
    assert path.read_bytes() == edited
