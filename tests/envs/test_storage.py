import errno

import pytest

from ludi_envs.errors import LudiWarning
from ludi_envs.io.storage import claim_folder, write_text


def failing(number):
    def fail(*_, **__):
        raise OSError(number, "no can do")

    return fail


def test_a_full_disk_names_the_file_and_keeps_what_was_there(tmp_path, monkeypatch):
    write_text(path := tmp_path / "model.json", "old")
    monkeypatch.setattr("os.fsync", failing(errno.ENOSPC))
    with pytest.raises(OSError, match=r"no can do: .*[/\\]model\.json'"):
        write_text(path, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_used_with_a_warning(tmp_path, monkeypatch, number):
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", failing(number))
    with pytest.warns(LudiWarning, match="without locks"), claim_folder(tmp_path / "out"):
        assert (tmp_path / "out").is_dir()
