import errno
import json

import numpy as np
import pytest

import torchirl as ti
from torchirl.experiment.archive import load_tree, save_tree

TREE = {"a": [1, None, {"b": np.arange(3, dtype=np.uint8)}], "big": 2**100, "text": np.array(["é"])}


def test_a_full_disk_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    def fill_up(file, *arrays, **named):
        file.write(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    save_tree(tmp_path / "state.npz", TREE)
    monkeypatch.setattr(np, "savez", fill_up)
    with pytest.raises(OSError, match="No space"):
        save_tree(tmp_path / "state.npz", {})
    np.testing.assert_equal(load_tree(tmp_path / "state.npz"), TREE)
    assert [path.name for path in tmp_path.iterdir()] == ["state.npz"]


def test_pickles_and_later_formats_are_refused(tmp_path):
    np.savez(tmp_path / "policy.npz", outline=np.array([{}], dtype=object))
    with pytest.raises(ti.InputError, match="not written by torchirl"):
        ti.load_policy(tmp_path)
    outline = json.dumps({"format": 99, "tree": {}}).encode()
    np.savez(tmp_path / "policy.npz", outline=np.frombuffer(outline, np.uint8))
    with pytest.raises(ti.InputError, match="later torchirl"):
        ti.load_policy(tmp_path)
