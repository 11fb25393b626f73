import pytest


@pytest.fixture(scope="module")
def brief_training():
    """For tests that need a model but do not measure its network: a round is one step on their few stays."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wardgraph.predictors.outcomes.networks._STEPS_A_ROUND", (1, 1))
        yield
