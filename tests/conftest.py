"""What all tests share: an environment without the developer's own settings, and the option --seeds."""

import os
import tempfile


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, help="how many seeds each test marked `seeds` tries")


def pytest_configure(config):
    config.addinivalue_line("markers", "seeds(count): runs the test for each `seed` below count, or below --seeds")
    # Otherwise a test could upload to a real cache server, or send its requests to a real proxy.
    for name in [name for name in os.environ if name.startswith("SPVFORGE_") or name.lower().endswith("_proxy")]:
        del os.environ[name]
    cache = tempfile.TemporaryDirectory(prefix="spvforge-tests-")  # for `spvforge.load`
    os.environ["SPVFORGE_CACHE_DIR"] = cache.name
    config.add_cleanup(cache.cleanup)


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("seeds"):
        metafunc.parametrize("seed", range(metafunc.config.getoption("seeds") or marker.args[0]))
