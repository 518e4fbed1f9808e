from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def program(compile_cuda):
    return compile_cuda(Path(__file__).with_name("exports.cu"))
