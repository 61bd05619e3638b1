"""Other people's layouts: writing a data set in them, and reading them into the store."""

from collections.abc import Mapping

FORMATS = ("clevr", "clevr-mrt", "parquet")


def describe_counts(scenes: Mapping[str, int], questions: Mapping[str, int], *, images: bool) -> str:
    splits = ", ".join(f"{count:,} {split}" for split, count in scenes.items() if count)
    scene_count, question_count = sum(scenes.values()), sum(questions.values())
    return (
        f"{scene_count:,} scene{'s' * (scene_count != 1)} ({splits}) {'with' if images else 'without'} images "
        f"and {question_count:,} question{'s' * (question_count != 1)}"
    )
