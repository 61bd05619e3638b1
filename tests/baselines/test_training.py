"""mrt-baseline run and table, from end to end."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from commands import command_line, refusal, run

import mrt_bench
from mrt_bench.baselines.catalog import BASELINES
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError

TINY = [f"--set={each}" for each in ("views_per_batch=4", "questions_per_view=4", "pairs_per_batch=4", "validations=2")]
TINY += ["--precision", "float32"]


def log(folder):
    return [json.loads(line) for line in (Path(folder) / "metrics.jsonl").read_text().splitlines()]


def tensors(path):
    from safetensors.numpy import load_file

    return {name: array.tobytes() for name, array in load_file(path).items()}


@pytest.fixture
def train(baseline, backbone, mini_set):
    def call(name, *options, data=mini_set, budget=("--steps", 4), status=0):
        seeing = name != "gru" and "contrastive" not in name
        more = ("--backbone", backbone, "--cache-gb", 0) if seeing else ()
        return baseline("run", name, "--data", data, *TINY, *budget, *more, *options, status=status)

    return call


def test_the_users_path(train, baseline, mini_set):
    printed = train("film-2d-camera", "--cache-gb", 1)
    folder = Path("runs/data/film-2d-camera-small-seed0")
    assert {"config.json", "metrics.jsonl", "curves.png", "best.safetensors"} <= {
        each.name for each in folder.iterdir()
    }
    assert [line["step"] for line in log(folder)] == [2, 4]
    score = mrt_bench.score("predictions.json", mini_set)
    assert score.missing == 0 and f"{score.accuracy:.2%}" in printed
    kept = (folder / "predictions.json").read_bytes()
    assert Path("predictions.json").read_bytes() == kept

    baseline("run", "majority", "--data", mini_set)
    assert Path("predictions.json").read_bytes() != kept
    assert "trained run" in baseline("run", "majority", "--data", mini_set, "--out", folder, status=2)
    baseline("run", "film-2d-camera", "--data", mini_set, "--weights", folder)
    assert Path("predictions.json").read_bytes() == (folder / "predictions.json").read_bytes() == kept

    # The checkpoint that was kept is the best one, and validation counts questions rather than batches.
    baseline("run", "film-2d-camera", "--data", mini_set, "--weights", folder, "--split", "val", "--out", "val")
    best = max(line["val_accuracy"] for line in log(folder))
    assert mrt_bench.score("val/predictions.json", mini_set, "val").accuracy == best


@pytest.mark.parametrize("name", ["mac", "film-2d-canonical", "film-3d-both", "contrastive-rigid"])
def test_a_run_reloads_and_answers_other_data(train, baseline, mini_set, standard_set, name):
    printed = train(name, "--out", "run")
    assert ("NCE accuracy" in printed) == ("contrastive" in name)
    baseline("run", name, "--data", mini_set, "--weights", "run", "--out", "same")
    assert Path("same/predictions.json").read_bytes() == Path("run/predictions.json").read_bytes()
    baseline("run", name, "--data", standard_set, "--weights", "run")  # larger images, and words it never met
    assert mrt_bench.score("predictions.json", standard_set).missing == 0
    if "contrastive" in name:
        pretrained, used = tensors("run/pretraining/best.safetensors"), tensors("run/best.safetensors")
        names = [key for key in pretrained if key.startswith("encoder.")]
        assert names and all(used[key.replace("encoder", "lift.encoder.layers")] == pretrained[key] for key in names)


def test_the_papers_config_runs(train, mini_set):
    narrow = ("image_width=64", "image_height=64", "width=8", "volume_channels=2", "text_width=8", "classifier_width=8")
    train("film-3d-both", "--config", "paper", "--split", "val", *(f"--set={each}" for each in narrow))
    assert mrt_bench.score("predictions.json", mini_set, "val").missing == 0
    assert {line["learning_rate"] for line in log("runs/data/film-3d-both-paper-seed0")} == {3e-4}


def test_hidden_answers_and_views(train, baseline, mini_set):
    for name in ("film-2d-camera", "film-2d-canonical"):
        train(name, "--out", name)
    run("mrt-export", "--data", mini_set, "--format", "clevr", "--hide-answers", "--out", "export")
    run("mrt-import", "export", "--data", "hidden")
    assert "cannot be scored" in baseline("run", "film-2d-camera", "--data", "hidden", "--weights", "film-2d-camera")
    assert Path("predictions.json").read_bytes() == Path("film-2d-camera/predictions.json").read_bytes()
    name = "film-2d-canonical"
    assert "canonical views" in baseline("run", name, "--data", "hidden", "--weights", name, status=2)


def test_a_marker_gives_no_camera(train, baseline, marker_set):
    for name, row in BASELINES.items():
        if row.design and re.search("camera|rigid|both|frozen|geometric", name):
            assert "needs the camera" in train(name, data=marker_set, status=2)
    assert not Path("runs").exists()
    train("mac", data=marker_set)
    train("mac", "--out", "with-camera")
    assert "needs the camera" in baseline("run", "mac", "--data", marker_set, "--weights", "with-camera", status=2)


def test_a_killed_run_ends_as_an_unbroken_one(train, mini_set):
    options = ("--steps", 120, "--set", "validations=12")
    command = command_line("mrt-baseline", "run", "gru", "--data", mini_set, *TINY, *options, "--out", "killed")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not Path("killed/metrics.jsonl").exists():
            time.sleep(0.005)
        process.kill()
    assert log("killed")[-1]["step"] < 120
    for folder in ("killed", "unbroken"):
        train("gru", "--out", folder, budget=options)
    assert tensors("killed/checkpoint.safetensors") == tensors("unbroken/checkpoint.safetensors")
    assert [{**line, "seconds": 0} for line in log("killed")] == [{**line, "seconds": 0} for line in log("unbroken")]


@pytest.mark.parametrize("name", ["mac", "contrastive-camera"])
def test_dropout_and_augmentation_resume_exactly(train, monkeypatch, name):
    from mrt_bench.baselines import loop

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    save = loop.save_checkpoint
    with monkeypatch.context() as patch:
        patch.setattr(loop, "save_checkpoint", save_and_stop)
        for _ in range(2 if name == "mac" else 3):
            assert "Interrupted" in train(name, "--out", "broken", budget=("--steps", 8), status=130)
    for folder in ("broken", "unbroken"):
        train(name, "--out", folder, budget=("--steps", 8))
    assert tensors("broken/checkpoint.safetensors") == tensors("unbroken/checkpoint.safetensors")


def test_minutes_and_epochs_are_budgets(train, mini_set, monkeypatch):
    ticks = iter(range(0, 10_000, 3))  # so each step takes 3 s
    with monkeypatch.context() as patch:
        patch.setattr("mrt_bench.baselines.loop.time", SimpleNamespace(monotonic=lambda: next(ticks)))
        train("gru", "--out", "minute", budget=("--minutes", 1))
    half, end = log("minute")
    assert (half["step"], end["step"], end["seconds"]) == (10, 20, 60)
    assert end["learning_rate"] < half["learning_rate"] / 4
    train("gru", "--out", "epoch", budget=("--epochs", 1))
    assert 0 <= log("epoch")[-1]["samples"] - Store(mini_set).question_count("train") < 16


# torch's rendezvous would listen on every interface. It shares this server instead, which listens on loopback alone.
LAUNCH = """
import socket, sys
from torch.distributed import TCPStore
from accelerate.commands.launch import launch_command, launch_command_parser
listener = socket.create_server(("127.0.0.1", 0))
port = listener.getsockname()[1]
store = TCPStore("127.0.0.1", port, is_master=True, multi_tenant=True, master_listen_fd=listener.detach())
address = ["--main_process_ip", "127.0.0.1", "--main_process_port", str(port)]
import accelerate.utils.launch
accelerate.utils.launch.is_port_in_use = lambda port: False
launch_command(launch_command_parser().parse_args(address + sys.argv[1:]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_share_the_batches(train, mini_set, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    launcher = [
        sys.executable,
        "-c",
        LAUNCH,
        "--multi_gpu",
        "--num_processes",
        "2",
        "--module",
        "mrt_bench.cli.baseline",
    ]
    options = ["run", "gru", "--data", mini_set, *TINY, "--steps", "10", "--out", "two"]
    result = subprocess.run([*launcher, *options], capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count(f"{mrt_bench.score('two/predictions.json', mini_set).accuracy:.2%}") >= 1
    assert result.stderr.count("Wrote ") == 1

    # One process that averages the losses of each two batches must learn the same weights.
    from safetensors.numpy import load_file

    from mrt_bench.baselines.tasks import Answering

    def both(task, model, batches):
        losses, counts = zip(*(loss(task, model, each) for each in batches), strict=True)
        return sum(losses) / 2, sum(counts)

    batch, loss = Answering.batch, Answering.loss
    monkeypatch.setattr(Answering, "batch", lambda task, number: [batch(task, 2 * number + each) for each in (0, 1)])
    monkeypatch.setattr(Answering, "loss", both)
    train("gru", "--out", "one", budget=("--steps", 10))
    assert [line["samples"] for line in log("two")] == [line["samples"] for line in log("one")]
    one, two = (load_file(f"{folder}/checkpoint.safetensors") for folder in ("one", "two"))
    for name in ("model/reader.gru.weight_hh_l0", "model/reader.words.weight"):
        assert one[name] == pytest.approx(two[name], abs=1e-4)
    assert "processes 2, not 1" in train("gru", "--out", "two", budget=("--steps", 10), status=2)


@pytest.mark.skipif(sys.platform != "linux", reason="relies on fork")
def test_loader_workers_keep_order_and_errors(torch, monkeypatch):
    from mrt_bench.baselines.loop import loaded

    def make(number):
        if number == 3:
            raise UserError("one line.")
        return number, os.getpid()

    monkeypatch.setattr("mrt_bench.baselines.loop.available_cores", lambda: 3)
    batches = loaded(make, range(5), SimpleNamespace(device=torch.device("meta"), num_processes=1))  # as for a GPU
    numbers, processes = zip(*(next(batches) for _ in range(3)), strict=True)
    assert numbers == (0, 1, 2) and os.getpid() not in processes
    with pytest.raises(UserError, match=r"^one line\.$"):
        next(batches)


def test_a_model_of_ones_own_learns_and_leaves_the_process_as_it_was(torch, mini_set):
    from mrt_bench.baselines import fit

    class Mine(torch.nn.Module):
        def __init__(self, shapes):
            super().__init__()
            self.bag = torch.nn.EmbeddingBag(shapes.words, shapes.answers, padding_idx=0)

        def forward(self, batch):
            return self.bag(batch.tokens)

    score = fit(Mine, mini_set, "mine", steps=40, images=None, settings={"validations": 2})
    assert score.accuracy == mrt_bench.score("mine/predictions.json", mini_set).accuracy
    first, last = log("mine")
    assert last["train_loss"] < first["train_loss"]
    assert float("1e-300") * 1e-10 > 0, "training left the caller's process flushing denormals"


def test_nothing_is_replaced_unasked(train, standard_set):
    train("gru", "--out", "run")
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    assert "seed 0, not 1" in train("gru", "--out", "run", "--seed", 1, status=2)
    assert "budget 4 steps, not 5 steps" in train("gru", "--out", "run", budget=("--steps", 5), status=2)
    assert "--overwrite" in train("gru", "--out", "run", data=standard_set, status=2)
    assert "--overwrite" in train("film-2d", "--out", "run", status=2)
    train("gru", "--out", "run", "--overwrite")  # the same run, so it is kept
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before
    train("gru", "--out", "run", "--seed", 1, "--overwrite")
    assert Path("run/best.safetensors").read_bytes() != before[Path("run/best.safetensors")]
    for name in ("config.json", "metrics.jsonl", "predictions.json"):
        Path(name).write_text("mine")
        assert name in train("gru", "--out", ".", status=2)
        assert Path(name).read_text() == "mine" and not Path("checkpoint.safetensors").exists()
        Path(name).unlink()


def test_damaged_runs(train, baseline, mini_set):
    train("gru", "--out", "run")
    evaluate = ("run", "gru", "--data", mini_set, "--weights", "run")
    assert "not of mac" in baseline("run", "mac", *evaluate[2:], status=2)
    for name in ("checkpoint.safetensors", "best.safetensors", "config.json"):
        path = Path("run") / name
        for content in (path.read_bytes()[:-9], b"", b"[]"):
            path.write_bytes(content)
            assert name in (
                train("gru", "--out", "run", status=2) if "check" in name else baseline(*evaluate, status=2)
            )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("gru --minutes 0", "--minutes"),
        ("gru --minutes nan", "--minutes"),
        ("gru --epochs inf", "--epochs"),
        ("gru --steps -1", "--steps"),
        ("gru --steps 1 --minutes 1", "one of them"),
        ("gru --set widht=3", "width"),
        ("gru --set width=0", "width"),
        ("gru --set views_per_batch=1", "views_per_batch"),
        ("gru --cache-gb -1", "--cache-gb"),
        ("gru --pairs 3d", "--pairs"),
        ("gru --weights nowhere", "config.json"),
        ("majority --weights nowhere", "--weights"),
        ("film-2d --backbone absent.safetensors", "absent.safetensors"),
    ],
)
def test_bad_options(baseline, mini_set, options, cause):
    assert cause in baseline("run", *options.split(), "--data", mini_set, status=2)
    assert not Path("runs").exists()


def test_the_table_gives_every_seed_and_names_plateaus(train, baseline):
    assert re.search(r"\| contrastive-rigid \(2d\+3d\) .* 86\.0 .*not run", baseline("table"))
    train("gru", "--out", "runs/gru")
    train("film-2d", "--out", "runs/0")
    for seed in "123":
        shutil.copytree("runs/0", f"runs/{seed}")
    for folder, val, test in (("gru", 0.5, 0.5), ("0", 0.51, 0.5), ("1", 0.7, 0.6), ("2", 0.8, 0.7), ("3", 0, 0)):
        settings, result = Path("runs", folder, "config.json"), Path("runs", folder, "result-test.json")
        settings.write_text(json.dumps({**json.loads(settings.read_text()), "seed": int(folder.replace("gru", "0"))}))
        result.write_text(json.dumps({**json.loads(result.read_text()), "val_accuracy": val, "accuracy": test}))
    result.unlink()
    (row,) = (line for line in baseline("table").splitlines() if line.startswith("| film-2d "))
    notes = "on the plateau (seed 0); test by seed 0: 50.0, 1: 60.0, 2: 70.0; unfinished: seed 3"
    assert row.endswith(f"| 4 steps | 0, 1, 2 | 67.0 ± 14.7 | 60.0 ± 10.0 | 69.6 | 67.3 (val) | {notes} |")


def test_without_torch(mini_set, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['torch'] = None\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    for arguments in (["list"], ["table"], ["run", "majority", "--data", mini_set]):
        run("mrt-baseline", *arguments)
    assert "pip install 'mrt-bench[baselines]'" in refusal("mrt-baseline", "run", "gru", "--data", mini_set)
