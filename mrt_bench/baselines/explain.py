"""`mrt-baseline explain`: a picture of how a trained run answers one question."""

from importlib import import_module
from pathlib import Path

from mrt_bench.baselines.catalog import BASELINES
from mrt_bench.baselines.request import Request
from mrt_bench.baselines.run import require_training_packages
from mrt_bench.baselines.run_folder import SETTINGS_NAME, RunSettings, read_json
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError
from mrt_bench.pictures.explanation import STAMP, explanation_png
from mrt_bench.pictures.output import check_replaceable, write_stamped
from mrt_bench.pictures.subject import find_subject


def write_explanation(
    folder: Path, store: Store, question_id: str, out: Path | None, backbone: str | None, *, overwrite: bool
) -> Path:
    name = read_json(folder / SETTINGS_NAME, RunSettings).name
    if name not in BASELINES or not BASELINES[name].explains:
        able = ", ".join(name for name, baseline in BASELINES.items() if baseline.explains)
        raise UserError(f"{folder} holds a run of {name}, which has no steps to show: name a run of {able}.")
    subject = find_subject(store, question_id)
    if not subject.given_view:
        raise UserError(f"{question_id} is a scene: give a question's id, such as {subject.name}-0.")
    (question,) = subject.questions
    out = out or Path(f"explain-{question.question_id.rpartition('-')[0]}.png")
    if out.suffix.lower() != ".png":
        raise UserError(f"--out {out} is not a picture: end its name in .png.")
    check_replaceable(out, STAMP, overwrite=overwrite)
    require_training_packages("explain")
    from mrt_bench.baselines.experiment import explain_question

    request = Request(name, store, subject.record.scene.split, weights=folder, backbone=backbone)
    explanation, answer = explain_question(request, import_module(BASELINES[name].module).recipe(name), question)
    verdict = f"{name} answers: {answer}.  True answer: {question.answer or 'hidden'}.  ({question.question_id})"
    write_stamped(out, explanation_png(explanation, question.text, verdict), STAMP, overwrite=overwrite)
    return out
