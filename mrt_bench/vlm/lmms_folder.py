"""The folder for lmms-eval's --include_path, which comes with a Parquet export.

lmms-eval's requirements clash with Blender's, so the folder does without mrt-bench. It gets copies of the few modules
that make the prompt and read the answer, in a package of another name.
"""

import json
import re
from importlib.resources import files
from pathlib import Path

from mrt_bench.dataset.formats.outgoing import Outgoing
from mrt_bench.dataset.formats.tables import QUESTIONS, pq
from mrt_bench.vlm.prompts import PROMPT_VERSION

FOLDER_NAME = "lmms-eval-task"
TASK_NAMES = {"test": "mrt", "val": "mrt_val"}
COPY_PACKAGE = "mrt_task_code"

_OWN_IMPORT = re.compile(r"^from mrt_bench\.([\w.]+) import (\w+)", re.MULTILINE)
_UTILS = f'''"""Written by mrt-export. lmms-eval loads this file by its path."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent))

from {COPY_PACKAGE}.vlm.lmms_task import *
'''
_TASK = """\
# Written by mrt-export. Run: lmms-eval --include_path THIS_FOLDER --tasks {name} --log_samples --output_path logs ...
task: {name}
dataset_path: parquet
dataset_kwargs:
  data_files:
    {split}: {data_files}
test_split: {split}
output_type: generate_until
doc_to_visual: !function utils.doc_to_visual
doc_to_text: !function utils.doc_to_text
doc_to_target: answer
process_results: !function utils.process_results
lmms_eval_specific_kwargs:
  default:
    marker: {marker}
generation_kwargs:
  max_new_tokens: 1024
  temperature: 0
  do_sample: false
  until: ["<|endoftext|>"]  # the default would stop a model's reasoning at its first blank line
metric_list:
  - metric: mrt_accuracy
    aggregation: !function utils.accuracy
    higher_is_better: true
  - metric: mrt_unparsed
    aggregation: !function utils.total
    higher_is_better: false
metadata:
  version: {version}
"""


def write_task_folder(outgoing: Outgoing, export: Path) -> None:
    """With a task for each of test and val that has images and answers; no folder if neither has."""
    folder = export / FOLDER_NAME
    for split, name in TASK_NAMES.items():
        shards = sorted((export / QUESTIONS.folder).glob(f"{split}-*.parquet"))
        if not (shards and outgoing.has_images) or pq.read_table(shards[0], columns=["answer"])["answer"].null_count:
            continue
        # Named one by one, since lmms-eval resolves a file's path against this folder but not a pattern.
        data_files = json.dumps([f"../{QUESTIONS.folder}/{shard.name}" for shard in shards])
        marker = json.dumps(outgoing.about.making.marker)
        task = _TASK.format(name=name, split=split, data_files=data_files, marker=marker, version=PROMPT_VERSION)
        folder.mkdir(exist_ok=True)
        (folder / f"{name}.yaml").write_text(task, "utf-8")
    if folder.exists():
        (folder / "utils.py").write_text(_UTILS, "utf-8")
        _copy_module("vlm/lmms_task.py", folder / COPY_PACKAGE)


def _copy_module(name: str, package: Path) -> None:
    """With the modules of ours that it imports."""
    source, target = files("mrt_bench").joinpath(name), package / name
    if target.exists() or not source.is_file():
        return
    text = source.read_text("utf-8")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(_OWN_IMPORT.sub(rf"from {COPY_PACKAGE}.\1 import \2", text), "utf-8")
    for module, first_name in _OWN_IMPORT.findall(text):
        for candidate in (module, f"{module}.{first_name}"):
            _copy_module(candidate.replace(".", "/") + ".py", package)
