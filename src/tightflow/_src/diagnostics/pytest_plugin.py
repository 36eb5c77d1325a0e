"""The `tightflow_no_leaks` fixture. The plugin has no hooks, and loads nothing until a test asks for the fixture."""

import pytest


@pytest.fixture
def tightflow_no_leaks(request: pytest.FixtureRequest) -> None:
    """Fails the test if a tensor, variable or other native handle that its body created outlives it."""
    from tightflow._src.diagnostics.tracking import track

    run_body = request.node.runtest

    def run_tracked() -> None:
        with track() as tracker:
            run_body()
        if tracker.leaks:
            pytest.fail(f"The test leaked native handles:\n{tracker}", pytrace=False)

    request.node.runtest = run_tracked
