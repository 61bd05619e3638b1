"""The task folder, driven as lmms-eval drives it but without lmms-eval, whose requirements clash with Blender's."""

import json
import re
import subprocess
import sys

import pytest
from commands import run

import mrt_bench
from mrt_bench.errors import UserError

pytest.importorskip("pyarrow")
yaml = pytest.importorskip("yaml")
mrt = pytest.importorskip("mrt_bench.vlm.task").mrt

# Each line that it prints has the fields of lmms-eval 0.7's sample log, and last comes the accuracy.
HARNESS = """
import io, json, runpy, sys
import pyarrow.parquet
from PIL import Image

sys.modules["mrt_bench"] = None
folder, task = sys.argv[1], json.loads(sys.argv[2])
utils = runpy.run_path(folder + "/utils.py")
paths = [f"{folder}/{name}" for name in task["dataset_kwargs"]["data_files"][task["test_split"]]]
outcomes = []
for number, doc in enumerate(pyarrow.parquet.read_table(paths).to_pylist()):
    doc["image"] = Image.open(io.BytesIO(doc["image"]["bytes"]))
    assert [image.size for image in utils[task["doc_to_visual"]](doc)] == [(160, 120)]
    reply = [f"Let me see.\\n\\nAnswer: {doc['answer']}", "Answer: 11", "I would rather not", doc["answer"]][number % 4]
    metrics = utils[task["process_results"]](doc, [reply])
    assert list(metrics) == [metric["metric"] for metric in task["metric_list"]]
    outcomes.append(metrics["mrt_accuracy"])
    prompt = utils[task["doc_to_text"]](doc, task["lmms_eval_specific_kwargs"]["default"])
    print(json.dumps({"doc_id": number, "target": doc["answer"], "filtered_resps": reply, **metrics, "input": prompt}))
print(utils[task["metric_list"][0]["aggregation"]](outcomes))
"""


def sample_log(root, folder):
    run("mrt-export", "--data", root, "--format", "parquet", "--out", folder / "export")
    task_folder = (folder / "export").rename(folder / "moved") / "lmms-eval-task"
    task = yaml.safe_load((task_folder / "mrt.yaml").read_text().replace("!function utils.", ""))
    command = [sys.executable, "-c", HARNESS, task_folder, json.dumps(task)]
    *lines, accuracy = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines(True)
    return lines, float(accuracy)


@pytest.mark.parametrize("name", ["standard_set", "marker_set"])
def test_it_gives_inspect_s_prompts_and_mrt_score_gets_its_number(name, request, tmp_path):
    root = request.getfixturevalue(name)
    lines, accuracy = sample_log(root, tmp_path)
    assert [json.loads(line)["input"] for line in lines] == [sample.input for sample in mrt(str(root)).dataset]
    (tmp_path / "samples.jsonl").write_text("".join(lines))
    score = mrt_bench.score(tmp_path / "samples.jsonl", root)
    assert (score.accuracy, accuracy, score.unparsed) == (25 / 50, 25 / 50, 12)
    assert (score.run.harness, score.run.prompt_version, score.run.subset) == ("lmms-eval", 1, None)


def test_partial_and_broken_sample_logs(standard_set, tmp_path):
    lines, _ = sample_log(standard_set, tmp_path)
    path = tmp_path / "samples.jsonl"
    path.write_text("".join(lines[:8]), "utf-8-sig", newline="\r\n")
    score = mrt_bench.score(path, standard_set)
    assert (score.questions, score.correct, score.missing, score.run.subset.seed) == (8, 4, 0, None)
    for content, cause in [
        ("".join(lines)[:-20], "cut off"),
        ("".join(lines * 2), "twice"),
        (re.sub("mrt_accuracy", "exact_match", "".join(lines)), "not a sample log of the mrt task"),
    ]:
        path.write_text(content)
        with pytest.raises(UserError, match=cause):
            mrt_bench.score(path, standard_set)


@pytest.mark.parametrize(("option", "tasks"), [("--hide-answers", ["mrt_val.yaml"]), ("--no-images", [])])
def test_a_split_without_answers_or_images_gets_no_task(standard_set, tmp_path, option, tasks):
    run("mrt-export", "--data", standard_set, "--format", "parquet", "--out", tmp_path, option)
    assert [path.name for path in tmp_path.glob("lmms-eval-task/*.yaml")] == tasks
