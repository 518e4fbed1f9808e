import pytest

from results.lab import Lab


@pytest.fixture(scope="session")
def lab(build_folder):
    return Lab(build_folder / "bin" / "warpwise", build_folder / "test-programs", jobs=2)
