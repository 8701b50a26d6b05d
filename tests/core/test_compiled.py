import errno
import os
import subprocess
import sys

from numba.core.caching import IndexDataCacheFile

from torchirl.core.compiled import compiled


def test_code_that_has_nowhere_to_be_kept_still_runs():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)
    assert compiled(namespace["double"])(21) == 42


def test_code_runs_when_its_cache_is_full_or_unreadable(monkeypatch):
    tried = []

    def fail(*_):
        tried.append(True)
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(IndexDataCacheFile, "load", fail)
    monkeypatch.setattr(IndexDataCacheFile, "save", fail)
    assert compiled(lambda x: 2 * x)(21) == 42
    assert len(tried) == 2


def test_linear_systems_are_solved_without_compilation():
    code = """
import numpy as np
from scipy import sparse
from torchirl.core.compiled import IS_COMPILING
from torchirl.tabular.krylov import Split, _bicgstab
moves = np.random.default_rng(0).dirichlet(np.ones(20), 20)
matrix, rhs = np.eye(20) - 0.9 * moves, np.arange(20.0)
solution = _bicgstab(*Split.of(sparse.csr_array(matrix)), rhs, 1e-12)
assert not IS_COMPILING and np.allclose(matrix @ solution, rhs)"""
    line = [sys.executable, "-W", "error::RuntimeWarning", "-c", code]
    subprocess.run(line, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True)
