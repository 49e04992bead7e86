import pytest

from tests.validation.studies import STUDIES
from tests.validation.trial import MODELS, Trial


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.__name__)
def test_quick_form(study, model):
    checks = [check for check in study(Trial(MODELS[model], is_quick=True)) if check.holds is not None]
    assert checks
    assert not [f"{check.what}: {check.found}, not {check.target}" for check in checks if not check.holds]
