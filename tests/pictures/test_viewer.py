import base64
import html
import io
import re
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from commands import refusal, run
from PIL import Image, ImageColor

import mrt_bench
from mrt_bench.dataset.store import SceneRecord, Store
from mrt_bench.errors import UserError
from mrt_bench.pictures.subject import Subject, find_subject
from mrt_bench.pictures.top_down import CANONICAL_COLOR, GIVEN_COLOR, top_down_map
from mrt_bench.pictures.viewer import contact_sheet, scene_page
from mrt_bench.questions.record import Question
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.look import COLORS_255
from mrt_bench.scenes.objects import SceneObject
from mrt_bench.scenes.scene import Scene, View


def side_of(picture, color):
    """Where the largest part of that colour lies, in the middle square: (x, y), each -1, 0 or 1, y down."""
    margin = (picture.width - picture.height) // 2
    square = np.array(picture)[:, margin:-margin]
    y, x = np.nonzero((square == (ImageColor.getrgb(color) if isinstance(color, str) else color)).all(axis=2))
    return tuple(int(np.digitize(np.median(values) / picture.height, (0.42, 0.58))) - 1 for values in (x, y))


def test_the_map_is_the_canonical_viewers():
    # From +x, looking at the origin, +y is on the right. A camera on +y stands a quarter turn anticlockwise.
    places = {"red": (0, 3), "green": (3, 0), "brown": (-2, -2)}
    objects = tuple(SceneObject("large", color, "rubber", "cube", (*xy, 0.7), 10) for color, xy in places.items())
    scene = Scene("test", 0, objects, (View("cc", Camera.orbit(0, 30)), View("cam0", Camera.orbit(90, 30))), 0.0)
    picture = top_down_map(scene, "cam0")
    assert [side_of(picture, COLORS_255[color]) for color in places] == [(1, 0), (0, 1), (-1, -1)]
    assert (side_of(picture, CANONICAL_COLOR), side_of(picture, GIVEN_COLOR)) == ((0, 1), (1, 0))


def test_the_sheet_holds_every_view(standard_set, tmp_path):
    name = run("mrt-view", 3, "--data", standard_set, cwd=tmp_path).stdout.strip()
    sheet = Image.open(tmp_path / name).tobytes()
    for content in Store(standard_set).record("test", 3).images:
        middle_row = Image.open(io.BytesIO(content)).resize((320, 240)).crop((10, 120, 310, 121))
        assert middle_row.tobytes() in sheet


def test_a_questions_page(marker_set, tmp_path):
    store = Store(marker_set)
    question = store.question("train", 14)
    run("mrt-view", question.question_id, "--data", marker_set, "--out", tmp_path / "q.html")
    page = html.unescape((tmp_path / "q.html").read_text())
    assert question.text in page and f">{question.answer}</b>" in page
    assert page.count("<li>") == len(question.program)
    shown = {base64.b64decode(data) for data in re.findall(r'base64,([^"]*)', page)}
    assert shown > set(store.record("train", question.scene_index).images)
    assert find_subject(store, question.question_id[:-9]).questions == [question]


def test_it_replaces_only_its_own_files(scenes_only_set, tmp_path):
    command = ("mrt-view", "--data", scenes_only_set, "--out", tmp_path / "a.png")
    run(*command)
    run(*command, 1)
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png")
    assert "--overwrite" in refusal(*command)
    assert Image.open(tmp_path / "a.png").size == (4, 4)


@pytest.mark.parametrize(
    ("target", "cause"), [("10", "from 0 to 9"), ("cat", "neither"), ("test-000001-0-00000000", "no question")]
)
def test_bad_targets(standard_set, target, cause):
    with pytest.raises(UserError, match=cause):
        find_subject(Store(standard_set), target)


def test_a_scene_with_everything_hidden():
    record = SceneRecord(Scene("test", 0, (), (View("cam0", None),), None), None, (b"",))
    question = Question("test-000000-0-ab", 0, "cam0", "<script>x</script>")
    subject = Subject("test-000000", "Test scene 0", record, [question])
    page = scene_page(subject)
    assert "no image" in page and "&lt;script&gt;" in page and "<script" not in page
    longer = replace(subject, questions=[msgspec.structs.replace(question, text="word " * 500)])
    short, long = (Image.open(io.BytesIO(contact_sheet(s))) for s in (subject, longer))
    assert long.width == short.width and long.height > short.height


def test_an_item_displays_as_its_picture(standard_set):
    item = mrt_bench.load(standard_set)[0]
    assert np.array_equal(Image.open(io.BytesIO(item._repr_png_())), item.image)
