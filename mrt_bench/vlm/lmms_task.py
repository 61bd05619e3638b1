"""The functions that an lmms-eval task file names. A `doc` is a row of the Parquet export's questions table."""

from collections.abc import Mapping, Sequence
from typing import Any

from mrt_bench.scenes.scene import CANONICAL_VIEW
from mrt_bench.scoring.answers import normalise_answer
from mrt_bench.vlm import prompts

Doc = Mapping[str, Any]


def doc_to_visual(doc: Doc) -> list[Any]:
    return [doc["image"].convert("RGB")]


def doc_to_text(doc: Doc, lmms_eval_specific_kwargs: Mapping[str, Any]) -> str:
    marker = lmms_eval_specific_kwargs["marker"]
    viewpoint = prompts.viewpoint(doc["angle_deg"], canonical=doc["view"] == CANONICAL_VIEW, marker=marker)
    if viewpoint is None:
        raise ValueError(f"{doc['question_id']} has no camera, so the prompt cannot say where the viewer stands")
    return prompts.build_prompt(prompts.PICTURE, viewpoint, doc["question"], normalise_answer(doc["answer"]) or "")


def process_results(doc: Doc, results: Sequence[str]) -> dict[str, Any]:
    """This goes into the sample log, which otherwise says nothing of the question."""
    answer = normalise_answer(results[0])
    outcome = {
        "question_id": doc["question_id"],
        "answer": answer,
        "correct": answer is not None and answer == normalise_answer(doc["answer"]),
        "prompt_version": prompts.PROMPT_VERSION,
    }
    return {"mrt_accuracy": outcome, "mrt_unparsed": int(answer is None)}


def accuracy(outcomes: Sequence[Mapping[str, Any]]) -> float:
    return sum(outcome["correct"] for outcome in outcomes) / len(outcomes)


def total(counts: Sequence[int]) -> int:
    return sum(counts)
