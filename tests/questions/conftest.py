import json
from pathlib import Path

import pytest
from question_helpers import ask, trial_scenes

from mrt_bench.questions.templates import load_families

OUTSIDE = Path(__file__).parents[3] / "shared" / "data"


@pytest.fixture(scope="session")
def released():
    """100 scenes of CLEVR v1.0, and 1,000 questions on them from the original generator."""
    if not OUTSIDE.is_dir():
        pytest.skip("the released CLEVR sample is not here")
    return [json.loads((OUTSIDE / f"CLEVR_val_{kind}_100.json").read_bytes())[kind] for kind in ("scenes", "questions")]


@pytest.fixture(scope="session")
def scenes():
    return trial_scenes(250)


@pytest.fixture(scope="session")
def paper_questions(scenes):
    return ask(scenes)


@pytest.fixture(scope="session")
def strict_questions(scenes):
    return ask(scenes, policy="strict")


@pytest.fixture(scope="session")
def questions_of_all_families(scenes):
    return ask(scenes[:180], load_families())
