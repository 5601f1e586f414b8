import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from tuli import TuliError
from tuli.api.check import check
from tuli.cli import check as command


def run(*arguments):
    app = typer.Typer()
    app.command()(command.check)
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.fixture
def flawed(write):
    rows = ["a.jpg,A dog", "a.jpg,A dog", f"a.jpg,{'very ' * 100}long", f"a.jpg,{'x' * 10_001}", "empty.jpg,A cat"]
    rows += [f"gone\x1b[2J{number}.jpg,A cow" for number in range(1000)]
    write({"set/a.jpg": 1, "set/b.jpg": 2, "set/empty.jpg": b"", "set/c.csv": "\n".join(["image,caption", *rows])})


def test_a_thousand_alike_take_one_paragraph(flawed):
    text = run("set")
    assert "1 photo with 3 captions: 1 train, 0 validation, 0 test" in text
    assert "(1,000):\n" in text
    assert "c.csv:7: gone\\x1b[2J0.jpg was not found" in text
    assert "and 997 more" in text
    assert len(text.splitlines()) < 30


def test_json_has_every_problem(flawed):
    found = json.loads(run("set", "--json"))
    assert (found["images"], found["captions"], found["splits"]) == (1, 3, {"train": 1, "validation": 0, "test": 0})
    assert len(found["problems"]) == 1005
    assert {problem["kind"] for problem in found["problems"]} == {
        "missing-photo",
        "unreadable-photo",
        "uncaptioned-photo",
        "duplicate-caption",
        "long-caption",
        "oversized-caption",
    }


def test_the_list_has_whole_captions(flawed):
    (line,) = map(json.loads, run("set", "--list").splitlines())
    assert (line["split"], line["captions"]) == ("train", ["A dog", "A dog", f"{'very ' * 100}long"])


def test_names_and_dates_are_pointed_out(write):
    write({"set/a.jpg": 1, "set/a.txt": "Lunch with Rahim in Dhaka\n১৯৮৪ সালের ছবি\nA dog. It runs."})
    assert "67% of the captions hold names, dates or numbers (Rahim, Dhaka, ১৯৮৪)" in str(check("set"))


@pytest.mark.parametrize(
    ("data", "message"),
    [("absent", "absent: no such"), ("en=absent", "^absent"), ([], "No data"), ("a.jpg", "one photo")],
)
def test_data_that_is_none(data, message, write):
    write({"a.jpg": 1})
    with pytest.raises(TuliError, match=message):
        check(data)


def test_checking_imports_nothing_heavy(flawed):
    code = "import sys; from tuli.api.check import check; check('set'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "pyarrow", "openpyxl", "huggingface_hub"} & set(loaded)
