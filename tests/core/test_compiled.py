from torchirl.core.compiled import compiled


def test_code_that_has_nowhere_to_be_kept_still_runs():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)
    assert compiled(namespace["double"])(21) == 42
