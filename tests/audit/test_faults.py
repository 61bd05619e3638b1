"""Each check passes on sound sets, and fails when its fault is planted behind valid checksums."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import refusal, run
from msgspec.structs import replace as changed

from mrt_bench.audit.findings import CHECKS
from mrt_bench.audit.report import as_text
from mrt_bench.audit.run import audit
from mrt_bench.dataset.manifest import read_manifest, write_manifest
from mrt_bench.dataset.writer import StoreWriter
from mrt_bench.questions.record import Node
from mrt_bench.render.engines import make_engine
from mrt_bench.render.images import decode_image, encode_image
from mrt_bench.scenes.camera import Camera

CLEVR = Path(__file__).parents[3] / "shared" / "data"


def plant_in_scenes(root, change, indices=(3,)):
    writer = StoreWriter(root)
    store = writer.reader()
    records = [store.record("test", index) for index in range(store.scene_count("test"))]
    writer.put_scenes([change(record) if record.scene.index in indices else record for record in records])


def plant_in_questions(root, change, position=7):
    writer = StoreWriter(root)
    store = writer.reader()
    questions = list(store.questions("test"))
    questions[position] = change(questions[position])
    writer.put_questions("test", 0, store.scene_count("test"), questions)
    return questions[position]


def with_scene(record, **fields):
    return replace(record, scene=replace(record.scene, **fields))


def with_entry(entries, position, value):
    return (*entries[:position], value, *entries[position + 1 :])


def with_camera(record, position, camera):
    views = record.scene.views
    return with_scene(record, views=with_entry(views, position, replace(views[position], camera=camera)))


def with_sighting(record, where, value):
    sightings = record.sightings.copy()
    sightings[where] = value
    return replace(record, sightings=sightings)


def faults(root, check, sample=1000):
    return audit(root, sample=sample).findings[check].faults


def test_sound_sets_pass_and_between_them_run_every_check(standard_set, strict_set, marker_set, mini_set):
    ran = set()
    for root in (standard_set, strict_set, marker_set, mini_set):
        result = audit(root, sample=60)
        assert not result.failed_checks, as_text(result)
        ran |= {name for name, tally in result.findings.items() if tally.status == "passed"}
    assert ran == set(CHECKS)


def test_a_set_without_questions_has_its_scenes_checked(scenes_only_set):
    result = audit(scenes_only_set, sample=2)
    assert (result.findings["touching"].checked, result.findings["images"].checked) == (30, 10)
    assert (result.findings["answers"].status, result.shortcuts) == ("skipped", None)


def test_damaged_and_missing_shards(standard_set, copy_of):
    root = copy_of(standard_set)
    (root / "scenes/val-000000-000000.h5").unlink()
    path = root / "questions/test-000000-000009.h5"
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    result = audit(root, sample=0)
    assert result.failed_checks == ["checksums"]
    assert sorted(result.findings["checksums"].faults) == [
        "questions/test-000000-000009.h5: it is damaged",
        "scenes/val-000000-000000.h5: it is missing",
    ]
    assert result.findings["answers"].checked == 190  # the sound shards are still audited


def pushed_together(record):
    first, second, *others = record.scene.objects
    position = (first.position[0] + 0.99 * min(first.half_width, second.half_width), first.position[1])
    return with_scene(record, objects=(first, replace(second, position=(*position, second.half_width)), *others))


def turned_camera(record, position, turn_deg):
    return with_camera(record, position, Camera.orbit(record.scene.views[position].camera.azimuth_deg + turn_deg, 30))


def moved_camera(record):
    camera = record.scene.views[2].camera
    return with_camera(record, 2, camera._replace(x=camera.x + 0.1))


@pytest.mark.parametrize(
    ("check", "change", "words"),
    [
        ("records", lambda r: with_scene(r, index=4), "calls itself test scene 4"),
        ("records", lambda r: replace(r, sightings=r.sightings.ravel()[:7]), "malformed"),
        ("touching", pushed_together, "touches object 1"),
        ("poses", moved_camera, "view cam1 is off the orbit"),
        ("poses", lambda r: turned_camera(r, 0, 5), "canonical camera is not in the canonical direction"),
        ("visible", lambda r: with_sighting(r, (0, 1, 0), 3), "object 1 shows only 3 pixels"),
        ("boxes", lambda r: with_sighting(r, (2, 0, 1), 999), "view cam1: object 0"),
        ("images", lambda r: replace(r, images=with_entry(r.images, 2, r.images[2][:900])), "not a whole"),
        ("images", lambda r: replace(r, images=with_entry(r.images, 2, b"")), "not a whole"),
        (
            "images",
            lambda r: replace(r, images=with_entry(r.images, 2, encode_image(np.zeros((6, 8, 3), np.uint8), "png"))),
            "8x6 pixels",
        ),
        ("cameras", lambda r: turned_camera(r, 2, 10), "view cam1"),
        ("cameras", lambda r: replace(r, images=with_entry(r.images, 2, r.images[0])), "view cam1"),
    ],
)
def test_a_fault_in_a_scene_is_named(standard_set, copy_of, check, change, words):
    root = copy_of(standard_set)
    plant_in_scenes(root, change)
    (fault,) = faults(root, check, sample=30 if check in ("boxes", "images", "cameras") else 0)
    assert fault.startswith("test scene 3")
    assert words in fault


def test_a_scene_in_two_splits_even_with_its_objects_in_another_order(standard_set, copy_of):
    root = copy_of(standard_set)
    objects = StoreWriter(root).reader().scene("train", 5).objects
    plant_in_scenes(root, lambda record: replace(with_scene(record, objects=objects[::-1]), sightings=None))
    assert faults(root, "splits", sample=0) == ["test scene 3: it is also train scene 5"]


def test_a_scorable_view_in_which_the_marker_is_hidden(marker_set, copy_of):
    def hide(record):
        camera = next(view.camera for view in record.scene.views if view.scorable)
        towards = complex(camera.x, camera.y) - complex(*record.scene.marker_xy)
        spot = complex(*record.scene.marker_xy) + 1.4 * towards / abs(towards)
        cube = replace(record.scene.objects[0], size="large", shape="cube", position=(spot.real, spot.imag, 0.7))
        return with_scene(record, objects=with_entry(record.scene.objects, 0, cube))

    root = copy_of(marker_set)
    plant_in_scenes(root, hide)
    assert any("an object hides the marker" in fault for fault in faults(root, "marker"))


@pytest.mark.parametrize(
    ("check", "change", "words"),
    [
        ("answers", lambda q: changed(q, answer="cube" if q.answer != "cube" else "sphere"), "but its program gives"),
        (
            "answers",
            lambda q: changed(q, program=(Node("scene"), Node("unique", (0,)), Node("query_size", (1,)))),
            "is ill posed",
        ),
        ("answers", lambda q: changed(q, program=(Node("count", (5,)),)), "cannot run"),
        ("flags", lambda q: changed(q, rotation_critical=not q.rotation_critical), "rotation_critical is"),
        ("ids", lambda q: changed(q, text="Is this the question?"), "it should be test-000001-2-"),
        ("views", lambda q: changed(q, view="cc"), "cannot be scored on view cc"),
    ],
)
def test_a_fault_in_a_question_is_named(standard_set, copy_of, check, change, words):
    root = copy_of(standard_set)
    question = plant_in_questions(root, change)
    (fault,) = faults(root, check, sample=0)
    assert fault.startswith(question.question_id)
    assert words in fault


def test_paper_questions_passed_off_as_strict(standard_set, copy_of):
    root = copy_of(standard_set)
    manifest = read_manifest(root)
    manifest.question_settings = replace(manifest.question_settings, policy="strict")
    write_manifest(root, manifest)
    found = "\n".join(faults(root, "strict", sample=0))
    assert "not rotation-critical" in found
    assert " hides " in found


@pytest.fixture(scope="module")
def forty_scenes(tmp_path_factory):
    root = tmp_path_factory.mktemp("forty") / "data"
    run("mrt-render", "--data", root, "--engine", "baked", "--preset", "mini", "--scenes", 1, "--test-scenes", 40)
    return root


def test_lights_that_lean_towards_the_canonical_side(forty_scenes, copy_of):
    root = copy_of(forty_scenes)
    manifest = read_manifest(root)
    engine = make_engine(manifest.render_settings, manifest.resolution_px)

    def lean(record):
        step = (math.sqrt(0.5), -math.sqrt(0.5), 0)  # one unit towards -45°
        lights = [
            replace(light, position=tuple(np.add(light.position, step).tolist())) for light in record.scene.lights
        ]
        scene = replace(record.scene, lights=tuple(lights))
        images = [picture.pixels for picture in engine.render(scene, [view.camera for view in scene.views])]
        return replace(record, scene=scene, images=tuple(encode_image(image, "jpeg") for image in images))

    plant_in_scenes(root, lean, range(40))
    result = audit(root, sample=41)
    assert result.failed_checks == ["floor"]
    assert result.floor.harmonic == 1
    assert abs(result.floor.brightest_deg) < 25


def test_pictures_that_are_brighter_from_the_canonical_axis(forty_scenes, copy_of):
    def expose(record):
        images = []
        for view, content in zip(record.scene.views, record.images, strict=True):
            gain = 0.85 + 0.15 * math.cos(2 * math.radians(record.scene.angle_from_canonical_deg(view)))
            images.append(encode_image((decode_image(content) * gain).astype(np.uint8), "jpeg"))
        return replace(record, images=tuple(images))

    root = copy_of(forty_scenes)
    plant_in_scenes(root, expose, range(40))
    result = audit(root, sample=41)
    assert (result.failed_checks, result.floor.harmonic) == (["floor"], 2)


def test_the_command_exits_0_or_1_and_refuses_what_it_cannot_audit(standard_set, copy_of, tmp_path):
    root = copy_of(standard_set)
    report = json.loads(run("mrt-audit", "--data", root, "--json", "--sample", 2, "--workers", 2).stdout)
    assert report["ok"]
    assert (report["checks"]["answers"]["checked"], report["checks"]["images"]["checked"]) == (250, 10)
    question = plant_in_questions(root, lambda q: changed(q, answer="11", text="Clear\x1b[2J\nit?"))
    text = run("mrt-audit", "--data", root, "--sample", 0, "--workers", 1, status=1).stdout
    assert text.splitlines()[-1] == "FAILED: answers, ids"
    assert f"{question.question_id} (Clear [2J it?)" in text
    assert "no data set" in refusal("mrt-audit", "--data", tmp_path / "nowhere")
    manifest = read_manifest(root)
    manifest.shards.pop()
    write_manifest(root, manifest)
    assert "unfinished" in refusal("mrt-audit", "--data", root)


@pytest.mark.parametrize("options", [(), ("--no-images",), ("--hide-answers",)])
def test_an_exported_and_imported_set_is_sound(standard_set, tmp_path, options):
    run("mrt-export", "--data", standard_set, "--out", tmp_path / "export", *options)
    run("mrt-import", tmp_path / "export", "--data", tmp_path / "data")
    result = audit(tmp_path / "data", sample=30)
    assert not result.failed_checks, as_text(result)
    assert result.findings["answers"].checked == (200 if "--hide-answers" in options else 250)
    assert result.findings["cameras"].status == ("skipped" if "--no-images" in options else "passed")


@pytest.mark.skipif(not CLEVR.is_dir(), reason="needs the sample of released CLEVR")
def test_an_imported_answer_that_its_program_contradicts(tmp_path):
    content = json.loads((CLEVR / "CLEVR_val_questions_100.json").read_text())
    wrong = next(question for question in content["questions"] if question["answer"] is True)
    wrong["answer"] = False
    (tmp_path / "questions.json").write_text(json.dumps(content))
    scenes = CLEVR / "CLEVR_val_scenes_100.json"
    run("mrt-import", scenes, "--questions", tmp_path / "questions.json", "--data", tmp_path / "data")
    result = audit(tmp_path / "data", sample=10)
    assert result.failed_checks == ["answers"]
    assert result.findings["answers"].checked == len(content["questions"])
    (fault,) = result.findings["answers"].faults
    assert fault.endswith(f"({wrong['question']}): its answer is no, but its program gives yes")
