"""Two processes, started as two machines that share neither a cache nor a folder."""

import os
import pickle
import socket
import subprocess
import sys

import pytest
import tiny
import torch

import tuli
from tuli.training.log import read_history

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="torchrun is not tested on Windows")]

JOB = """
import pickle, signal, sys, torch, tuli
from pathlib import Path
from tuli.api.caption import caption
from tuli.training.learner import Learner

garden, runs = pickle.loads(Path(sys.argv[1]).read_bytes())
learn, gradients, leads = Learner.learn, {}, tuli.team.os.environ.get("RANK", "0") == "0"

def noting(learner, step, rate):
    terms = learn(learner, step, rate)
    if (learner.stage.title, step) == ("Learning to caption", 0):
        gradients[name] = torch.cat([weight.grad.flatten() for weight in learner.weights[0]])
    if (name, step, leads) == ("stopped", 1, False):
        signal.raise_signal(signal.SIGINT)
    return terms

Learner.learn = noting
for name, options in runs.items():
    try:
        model = tuli.train(garden, name, **options)
        torch.save([weight.data for part in model.parts.values() for weight in part.parameters()], f"{name}.pt")
    except KeyboardInterrupt:
        pass
torch.save(gradients, "gradients.pt")
list(caption(sys.argv[2], garden, "captions.csv"))
"""


@pytest.fixture(scope="module")
def nodes(garden, networks, tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    runs = {painter: tiny.options(painter, networks, steps=3, seed=5) for painter in tiny.KINDS}
    for painter in ("canvasgan", "gan-int-cls"):
        runs[painter]["settings"] |= {"captioner.dropout": 0, "captioner.word_dropout": 0}
    runs["stopped"] = runs["gan-int-cls"]
    (folder / "job.py").write_text(JOB)
    (folder / "runs").write_bytes(pickle.dumps((garden, runs)))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1", *address]
    job, nodes, processes = [folder / "job.py", folder / "runs", tiny_model("default").folder], [], []
    for rank in range(2):
        nodes.append(node := tmp_path_factory.mktemp(f"node-{rank}"))
        environment = os.environ | {"TULI_CACHE": str(node / "cache"), "OMP_NUM_THREADS": "1"}
        processes.append(subprocess.Popen([*launch, f"--node-rank={rank}", *job], cwd=node, env=environment))
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.terminate()
    return nodes, runs


@pytest.mark.parametrize("painter", tiny.KINDS)
def test_both_end_with_the_same_weights_and_one_writes(nodes, painter):
    (leader, other), _ = nodes
    ours, theirs = (torch.load(node / f"{painter}.pt") for node in (leader, other))
    assert all(map(torch.equal, ours, theirs, strict=True))
    assert tuli.load(leader / painter).draw("red flower")
    assert not (other / painter).exists()


@pytest.mark.parametrize("painter", ["default", "canvasgan", "gan-int-cls"])
def test_a_captioners_step_has_the_gradients_of_one_process(nodes, garden, painter, tmp_path, monkeypatch):
    (leader, _), runs = nodes
    found, clip = [], torch.nn.utils.clip_grad_norm_

    def noting(weights, *arguments, **keywords):
        clip(weights, *arguments, **keywords)
        found.append(torch.cat([weight.grad.flatten() for weight in weights]))

    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", noting)
    tuli.train(garden, tmp_path, **runs[painter] | {"steps": 1})
    torch.testing.assert_close(
        torch.load(leader / "gradients.pt")[painter], found[0], rtol=0, atol=found[0].abs().max().item() / 100
    )


def test_a_stopped_team_is_resumed_by_one_process(nodes, garden, capsys):
    folder = tuli.train(garden, nodes[0][0] / "stopped", resume=True).folder
    assert "carrying on from step 2" in capsys.readouterr().err
    assert [line["step"] for line in read_history(folder / "run") if "ended" in line] == [3] * 4


def test_captioning_is_shared_out_and_written_once(nodes, tiny_model, garden):
    (leader, other), _ = nodes
    rows = (leader / "captions.csv").read_text(encoding="utf-8").splitlines()[1:]
    alone = dict(tiny_model("default").caption_files(garden))
    assert [row.partition(",")[0] for row in rows] == list(alone)
    assert all(caption.text in row for caption, row in zip(alone.values(), rows, strict=True))
    assert not (other / "captions.csv").exists()
