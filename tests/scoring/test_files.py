import json

import pytest

from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError
from mrt_bench.scoring import reading
from mrt_bench.scoring.scorer import Scorer


@pytest.fixture(scope="module")
def scorer(standard_set):
    return Scorer(Store(standard_set), "test")


@pytest.fixture
def pairs(scorer):
    return [(q.question_id, q.answer if n % 3 else "cylinder") for n, q in enumerate(scorer.questions)]


@pytest.fixture
def read(scorer, tmp_path):
    def read(content, **options):
        path = tmp_path / "predictions"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return scorer.outcomes(path, **options).answers

    return read


def rows(pattern, pairs):
    return "".join(pattern.format(n=n, i=i, a=a) for n, (i, a) in enumerate(pairs))


def records(pairs, id_field="question_id", answer_field="answer", **more):
    return [{id_field: i, answer_field: a, **more} for i, a in pairs]


def json_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


FORMS = {
    "object": lambda p: json.dumps(dict(p[::-1])),
    "vqa": lambda p: json.dumps(records(p), indent=2),
    "gqa": lambda p: json.dumps(records(p, "questionId", "prediction")),
    "llava": lambda p: json_lines(records(p, answer_field="text", prompt='{["\\', answer_id="x", metadata={})),
    "an object to a line": lambda p: json_lines({i: a} for i, a in p),
    "wrapped": lambda p: json.dumps({"model": "m", "predictions": records(p)}),
    "object of records": lambda p: json.dumps({i: {"answer": a, "confidence": 1} for i, a in p}),
    "pairs": json.dumps,
    "list of answers": lambda p: json.dumps([a for _, a in p]),
    "lists": lambda p: json.dumps({"question_id": [i for i, _ in p], "answer": [a for _, a in p]}),
    "pandas columns": lambda p: json.dumps(
        {"question_id": dict(enumerate(dict(p))), "answer": dict(enumerate(dict(p).values()))}
    ),
    "pandas index": lambda p: json.dumps(dict(enumerate(records(p)))),
    "pandas, ids as index": lambda p: json.dumps({"answer": dict(p)}),
    "fenced": lambda p: f"```json\n{json.dumps(dict(p))}\n```\n",
    "commented": lambda p: f"// run 3\n{json.dumps(dict(p))}",
    "lines": lambda p: rows("{a}\n", p),
    "lines from Windows": lambda p: "\ufeff" + rows("{a}\r\n", p) + "\r\n",
    "lines, double-spaced": lambda p: rows("{a}\r\r\n", p),
    "lines, unended": lambda p: rows("{a}\n", p).rstrip(),
    "one column": lambda p: "answer\n" + rows("{a}\n", p),
    "csv": lambda p: "question_id,answer\n" + rows("{i},{a}\n", p),
    "tsv": lambda p: "prediction\tquestionId\n" + rows("{a}\t{i}\n", p),
    "index column": lambda p: ",question_id,answer\n" + rows("{n},{i},{a}\n", p[::-1]),
    "index only": lambda p: ",answer\n" + rows("{n},{a}\n", p),
    "ids as index": lambda p: ",answer\n" + rows("{i},{a}\n", p),
    "series": lambda p: ",0\n" + rows("{i},{a}\n", p),
    "no header": lambda p: rows("{i}, {a}\n", p),
    "spreadsheet": lambda p: "\ufeffRun 3;;\r\n;;\r\nQuestion ID;Answer;\r\n" + rows('"{i}";"{a}";\r\n;;\r\n', p),
    "joined": lambda p: "".join("question_id,answer\n" + rows("{i},{a}\n", part) for part in (p[:9], p[9:])),
    "positions": lambda p: json.dumps(records(list(enumerate(dict(p).values()))[::-1], "question_index")),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_answers(form, pairs, read):
    assert read(FORMS[form](pairs)) == [answer for _, answer in pairs]


def test_a_blank_line_keeps_its_place(pairs, read):
    answers = [answer for _, answer in pairs]
    answers[0], answers[7] = "", "red, or blue"
    assert read("\n".join(answers) + "\n\n") == [None, *answers[1:7], None, *answers[8:]]


def test_true_answers_beside_the_models_are_not_scored(pairs, read):
    content = json.dumps(records(pairs, prediction="red"))
    with pytest.raises(UserError, match="both 'answer' and 'prediction'"):
        read(content)
    assert set(read(content, answer_field="prediction")) == {"red"}


def test_true_is_not_one(pairs, read):
    assert read(json.dumps(dict(zip(dict(pairs), [True, 1, 1.0, False, 0], strict=False))))[:5] == [
        *("yes", "1", "1", "no", "0")
    ]


REFUSALS = [
    (lambda p: json.dumps({"val" + p[0][0][4:]: "red"}), "of the val split"),
    (lambda p: json.dumps(dict([*p[1:], (p[0][0][:-8] + "0" * 8, "red")])), "another generation"),
    (lambda p: json.dumps({"0": "red"}), "is a number"),
    (lambda p: json.dumps({"cat": "red"}), "not a question's id"),
    (lambda p: "question_index,answer\n" + rows("{n},{a}\n", [*p, p[0]]), "no position"),
    (lambda p: json.dumps([*records(p), {"answer": "red"}]), "has none"),
    (lambda p: json.dumps([*records(p), 3]), "among its records"),
    (lambda p: f'{{"{p[0][0]}": "red", "{p[0][0]}": "blue"}}', "twice, with 'red' and 'blue'"),
    (lambda p: json.dumps(records([*p, (p[0][0], "red")])), "twice"),
    (lambda p: rows("{i},{a}\n", [*p, p[0]]), "twice"),
    (lambda p: "question_id,answer,answer\n" + rows("{i},{a},red\n", p), "twice"),
    (lambda p: json.dumps(records(p, view="cam99")), "no such view"),
    (lambda p: rows("{a}\n", p[1:]), "49 answers and no ids"),
    (lambda p: ",answer\n" + "".join(rows("{n},{a}\n", p).splitlines(True)[::-1]), "another order"),
    (lambda p: json.dumps({"qids": list(dict(p)), "answers": list(dict(p).values())}), "has the fields"),
    (lambda p: "question_id,guess\n" + rows("{i},{a}\n", p), "--answer-field"),
    (lambda p: "question_id,answer\n" + rows("{i},red,blue\n", p), "3 cells in line 2"),
    (lambda p: rows("{n},{a}\n", p), "numbered rows"),
    (lambda p: rows("{i} {a}\n", p), "neither JSON nor a table"),
    (lambda p: json.dumps(dict(p))[:-1] + ",}", "not valid JSON at line 1"),
    (lambda p: json_lines(records(p))[:-9], "cut off in line 50"),
    (lambda p: rows("{i},{a}\n", p[:4])[:-3], "cut off"),
    (lambda p: rows("{i},{a}\n", p[:4])[:-9], "cut off"),
    (lambda p: rows("{i},{a}\n", p[:4])[:-14], "cut off"),
    (lambda p: rows('{i},"{a}"\n', p)[:-2], "cut off"),
    (lambda p: json.dumps(dict(p)).encode("utf-16"), "not UTF-8"),
    (lambda p: b"PK\3\4\0\0", "not UTF-8"),
    (lambda p: " \n", "is empty"),
    (lambda p: "{}", "no predictions"),
    (lambda p: "question_id,answer\n", "no predictions"),
    (lambda p: "[" * 101 + "]" * 101, "limit of 100 levels"),
    (lambda p: "1\n" * 10_000_001, "limit of 10,000,000 lines"),
    (lambda p: "[" * 10**6, "limit of 100 levels"),
    (lambda p: "[" + "9" * 5000 + "]", "too long"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSALS)
def test_refusals_name_their_cause(content, cause, pairs, read):
    with pytest.raises(UserError, match=cause):
        read(content(pairs))


def test_json_cut_anywhere_is_called_cut_off(pairs, read):
    content = json.dumps(records(pairs[:2], sure=True, p=-1.5e-7, note="é"), indent=1)
    for length in range(1, len(content)):
        with pytest.raises(UserError, match="cut off"):
            read(content[:length])


def test_size_limit(pairs, read, monkeypatch):
    content = json.dumps(dict(pairs))
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", len(content))
    assert None not in read(content)
    with pytest.raises(UserError, match="past the limit"):
        read(content + " ")
