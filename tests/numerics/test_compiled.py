import numba
import pytest

from demoweigh.numerics.compiled import kernel, on_all_cores, spans


def double(value):
    return 2 * value


def test_a_kernel_is_compiled_once_and_then_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    first, second = kernel(double), kernel(double)
    assert first(2) == second(2) == 4
    assert (sum(first.stats.cache_hits.values()), sum(second.stats.cache_hits.values())) == (0, 1)


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path, monkeypatch):
    for blocked in ("__pycache__", "home"):  # files in the way stop even the superuser
        (tmp_path / blocked).touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    source = tmp_path / "source.py"
    source.touch()
    function = type(double)(double.__code__.replace(co_filename=str(source)), globals())
    compiled = kernel(function)
    assert compiled(3) == 6
    assert compiled.stats.cache_path is None


def test_a_failure_in_any_piece_is_raised():
    with pytest.raises(ZeroDivisionError):
        on_all_cores(lambda span: 1 // (100 - span[1]), spans(100, 1))
