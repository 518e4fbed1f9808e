from pathlib import Path

import pytest

# Its code runs on every GPU, and small grids fill a small one.
ARCHITECTURE = "-arch=sm_75"
SMALL = ["--set", "sm.count=2", "--threads", "1"]


@pytest.fixture(scope="session")
def scenes(compile_cuda):
    return compile_cuda(Path(__file__).with_name("scenes.cu"), ARCHITECTURE)


@pytest.fixture(scope="session")
def originals():
    return {}


@pytest.fixture
def play(warpwise, scenes, originals):
    """Run a scene, and check that it passes and prints just what it does without placement."""

    def run(scene, *options, gpu="k20c"):
        common = ["--gpu", gpu, *SMALL]
        if (scene, gpu) not in originals:
            originals[scene, gpu] = warpwise.run(*common, "--mode", "functional", scenes, scene)
        result = warpwise.run(*common, *options, scenes, scene)
        assert result.status == 0, (options, result.stdout, result.stderr)
        assert result.stdout.endswith("PASS\n")
        assert result.stdout == originals[scene, gpu].stdout, options
        return result

    return run
