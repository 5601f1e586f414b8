"""Interrupted, killed and failing runs lose nothing."""

import errno
import itertools
import multiprocessing
import os
import random
import shutil
import signal
import time

import pytest
import tiny

import tuli
from tuli import TuliError
from tuli.model.destination import Destination
from tuli.training.learner import Learner
from tuli.training.log import read_history

KILLS = int(os.environ.get("TULI_KILLS", 5))
CHILD = """
import os, tuli, tuli.training.course
os.environ["TULI_CACHE"], tuli.training.course.SECONDS_BETWEEN_SAVES = cache, 0
tuli.train(garden, folder, **options)
"""


@pytest.fixture
def interrupt(monkeypatch):
    """Gives a block in which Ctrl-C is pressed during that step, counted over all stages."""

    def at(step):
        steps, learn = itertools.count(1), Learner.learn

        def pressing(*arguments):
            if next(steps) == step:
                monkeypatch.setattr(Learner, "learn", learn)
                signal.raise_signal(signal.SIGINT)
            return learn(*arguments)

        monkeypatch.setattr(Learner, "learn", pressing)
        return pytest.raises(KeyboardInterrupt)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background starts out deaf to it
    yield at
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def quick(networks):
    return {"steps": 3, "captioner": "none", "painter": "none", "backbone": networks / "backbone"}


@pytest.mark.parametrize("painter", tiny.KINDS)
def test_a_run_that_is_cut_off_in_every_stage_ends_as_an_unbroken_one(
    painter, tiny_model, garden, networks, tmp_path, interrupt
):
    unbroken, folder = tiny_model(painter).folder, tmp_path / "0"
    stages = [line["stage"] for line in read_history(unbroken / "run") if "ended" in line]
    with interrupt(2):
        tuli.train(garden, folder, **tiny.options(painter, networks, steps=3, seed=5))
    for number in range(1, len(stages)):
        folder = folder.rename(tmp_path / str(number))
        with interrupt(3):
            tuli.train(garden, folder, resume=True)
    tuli.train(garden, folder, resume=True)
    assert tiny.same_weights(folder, unbroken)
    assert [line["stage"] for line in read_history(folder / "run") if "ended" in line] == stages
    assert not (folder / "run" / "unfinished").exists()


def test_a_run_resumes_where_its_data_has_moved_and_the_cache_is_empty(garden, tmp_path, quick, interrupt, monkeypatch):
    unbroken = tuli.train(garden, tmp_path / "unbroken", **quick)
    with interrupt(2):
        tuli.train(garden, tmp_path / "model", **quick)
    monkeypatch.setenv("TULI_CACHE", str(tmp_path / "another cache"))
    moved = {"backbone": shutil.copytree(quick["backbone"], tmp_path / "elsewhere" / "backbone")}
    tuli.train(shutil.copytree(garden, tmp_path / "data"), tmp_path / "model", resume=True, **quick | moved)
    assert tiny.same_weights(tmp_path / "model", unbroken.folder)


def test_changed_data_or_settings_get_a_message_and_keep_the_run(garden, tmp_path, quick, interrupt, capsys):
    data, folder = shutil.copytree(garden, tmp_path / "data"), tmp_path / "data" / "model"
    with interrupt(2):
        tuli.train(data, folder, **quick)
    assert "--resume" in capsys.readouterr().err
    for changed, message in [
        ({"steps": 4}, "started with --steps 3, not with 4"),
        ({"seed": 1}, "--seed 0"),
        ({"settings": {"embedding.width": 8}}, "no --set"),
        ({"painter": "default"}, "--painter none"),
        ({"resume": False}, "unfinished run"),
    ]:
        with pytest.raises(TuliError, match=message):
            tuli.train(data, folder, **quick | {"resume": True} | changed)
    with pytest.raises(TuliError, match="has not finished"):
        tuli.load(folder)
    captions = (data / "en.csv").read_bytes()
    (data / "en.csv").write_bytes(captions.replace(b"red", b"crimson"))
    with pytest.raises(TuliError, match="its captions differ"):
        tuli.train(data, folder, resume=True)
    (data / "en.csv").write_bytes(captions)
    tuli.train(data, folder, resume=True, **quick)
    assert "carrying on from step 2" in capsys.readouterr().err
    tuli.train(data, folder, resume=True, **quick)
    assert "nothing to resume" in capsys.readouterr().err


def test_resuming_keeps_how_the_data_was_read_and_never_retrains(garden, tmp_path, quick, interrupt, capsys):
    (tmp_path / "private.txt").write_text("0001.jpg\n0002.jpg\n")
    with interrupt(2):
        tuli.train(garden, tmp_path / "model", exclude=tmp_path / "private.txt", **quick)
    history = tmp_path / "model" / "run" / "unfinished" / "run" / "history.jsonl"
    os.truncate(history, history.stat().st_size - 20)  # as a drive that is still syncing leaves it
    assert sum(tuli.train(garden, tmp_path / "model", resume=True).training["photos"].values()) == 70
    tuli.train(garden, tmp_path / "model", resume=True, overwrite=True, **quick)
    assert "nothing to resume" in capsys.readouterr().err


def test_a_second_run_into_one_folder_is_refused(garden, tmp_path, quick):
    with Destination(tmp_path).held(), pytest.raises(TuliError, match="Another run"):
        tuli.train(garden, tmp_path, **quick)


def test_a_disk_that_fills_at_any_write_leaves_one_whole_model(garden, tmp_path, quick, monkeypatch):
    quick |= {"steps": 1}
    old, new = (tuli.train(garden, tmp_path / str(seed), seed=seed, **quick) for seed in (1, 2))
    expected, fsync, found = [tiny.outputs(each, garden) for each in (old, new)], os.fsync, []
    for failing in itertools.count(0, 2):
        folder, writes = shutil.copytree(old.folder, tmp_path / f"at-{failing}"), itertools.count()

        def filling(file, writes=writes, failing=failing):
            if next(writes) >= failing:
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(os, "fsync", filling)
        try:
            tuli.train(garden, folder, seed=2, overwrite=True, **quick)
            break
        except (TuliError, OSError) as error:
            assert "No space left" in str(error)
        found.append(expected.index(tiny.outputs(tuli.load(folder), garden)))
    monkeypatch.setattr(os, "fsync", fsync)
    assert (found == sorted(found), set(found)) == (True, {0, 1})
    for failing in (2 * found.index(1) - 2, 2 * found.index(1) + 2):
        tuli.train(garden, tmp_path / f"at-{failing}", seed=2, overwrite=True, resume=True, **quick)
        assert tiny.same_weights(tmp_path / f"at-{failing}", new.folder)


@pytest.mark.skipif(os.name == "nt", reason="it needs fork")
def test_kills_at_random_moments_lose_nothing(tiny_model, garden, networks, tmp_path):
    """TULI_KILLS sets how many."""
    context, chance, kills = multiprocessing.get_context("forkserver"), random.Random(0), 0
    modules = [
        "tuli.api.train.start",
        "timm",
        "torch._dynamo",
        "torch.utils.tensorboard",
        "transformers.models.distilbert",
    ]
    context.set_forkserver_preload(modules)
    kinds = itertools.cycle(itertools.pairwise([*tiny.KINDS, "default"]))
    for number, (before, painter) in enumerate(kinds):
        old, new = tiny_model(before), tiny_model(painter)
        folder = shutil.copytree(old.folder, tmp_path / f"model-{number}")
        (folder / "run" / "notes.txt").write_text("mine")
        options = tiny.options(painter, networks, steps=3, seed=5, overwrite=True, resume=True)
        given = {"garden": garden, "folder": folder, "options": options, "cache": str(tmp_path / f"cache-{number}")}
        while True:
            (child := context.Process(target=exec, args=(CHILD, given))).start()
            child.join(chance.uniform(0.1, 1 + new.training["seconds"]) if kills < KILLS else None)
            child.kill()
            child.join()
            assert tiny.outputs(tuli.load(folder), garden) in [tiny.outputs(each, garden) for each in (old, new)]
            if child.exitcode != -signal.SIGKILL:
                break
            kills += 1
        assert (child.exitcode, (folder / "run" / "notes.txt").read_text()) == (0, "mine")
        assert tiny.same_weights(folder, new.folder)
        if kills == KILLS:
            break


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signal")
def test_sigterm_saves_and_then_ends_the_process(garden, tmp_path, quick):
    given = {
        "garden": garden,
        "folder": tmp_path,
        "options": quick | {"steps": 10**6},
        "cache": os.environ["TULI_CACHE"],
    }
    code = CHILD.replace("= cache, 0", "= cache, 1000; tuli.training.loop.LOSS_RECORDS = 10**6")
    (child := multiprocessing.get_context("forkserver").Process(target=exec, args=(code, given))).start()
    history = tmp_path / "run" / "unfinished" / "run" / "history.jsonl"
    while child.is_alive() and not (history.exists() and history.stat().st_size):
        time.sleep(0.05)
    child.terminate()
    child.join()
    assert child.exitcode == -signal.SIGTERM
    assert (tmp_path / "run" / "unfinished" / "checkpoints" / "stage.safetensors").exists()
