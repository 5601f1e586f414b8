import math
import time
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from tuli import TuliError, clock
from tuli.training.batches import Batches, Ragged
from tuli.training.budget import Budget
from tuli.training.checkpoints import Checkpoints
from tuli.training.course import PARTS, Course
from tuli.training.log import Log, read_history
from tuli.training.muon import orthogonalise
from tuli.training.stage import Stage

CPU = torch.device("cpu")


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now


class Climb(Stage):
    """One weight that rises by 1 a step, each of which takes a second on the clock."""

    title, share, averaged = "Climbing", 1, 0

    def __init__(self, clock=None, **attributes):
        self.clock, self.network = clock or Clock(), nn.ParameterList([torch.zeros(())])
        vars(self).update(attributes)

    def prepare(self):
        return [[torch.optim.SGD(self.network.parameters(), lr=1)]]

    def rate(self, done):
        return 1

    def losses(self, step):
        self.clock.now += 1
        yield {"loss": -self.network[0]}

    @property
    def weight(self):
        return self.network[0].item()


def run(stages, budget, folder, reserve=0, resumed=None):
    parts = nn.ModuleList(stage.network for stage in stages)
    course = Course(parts, budget, CPU, 0, Log(folder), Checkpoints(folder))
    course.run([("part", stage) for stage in stages], reserve, resumed)
    return [(line["step"], line["ended"]) for line in read_history(folder) if "ended" in line]


@pytest.fixture
def ticking(monkeypatch):
    monkeypatch.setattr(clock, "now", (fake := Clock()).monotonic)
    return fake


def test_time_is_shared_out_and_what_one_stage_leaves_goes_to_the_next(tmp_path, ticking):
    stages = [Climb(ticking, enough=10), Climb(ticking), Climb(ticking, share=3)]
    assert run(stages, Budget(minutes=2), tmp_path, reserve=10) == [(10, "enough"), (25, "time"), (75, "time")]


def test_a_crash_loses_under_a_minute_and_resuming_spends_the_rest_of_the_budget(tmp_path, ticking):
    stages = [Climb(ticking, enough=10), Climb(ticking), Climb(ticking)]
    stages[1].rate = lambda done: 1 / (ticking.now < 130)
    with pytest.raises(ZeroDivisionError):
        run(stages, Budget(minutes=10), tmp_path)
    ticking.now, stages[1] = 5000, Climb(ticking)
    ended = run(stages, Budget(minutes=10), tmp_path, resumed=Checkpoints(tmp_path).read(PARTS).facts)
    assert (ended, stages[1].weight) == ([(10, "enough"), (295, "time"), (295, "time")], 295)
    assert 0 <= (ticking.now - 5000) - (600 - 130) < 60


def test_sleep_does_not_count_and_a_long_busy_call_does(monkeypatch):
    times = SimpleNamespace(wall=0, busy=0)
    monkeypatch.setattr(
        clock, "time", SimpleNamespace(monotonic=lambda: times.wall, process_time=lambda: times.busy, sleep=time.sleep)
    )
    monkeypatch.setattr(clock._clock(), "read", lambda: None)
    own, readings = clock._Clock(), []
    for times.wall, times.busy in [(1, 0), (3601, 0), (3611, 10)]:
        readings.append(own.read())
    assert readings == [1, 1, 11]


def test_the_weights_that_validate_best_are_kept(tmp_path):
    stage = Climb()
    stage.validate = lambda: {"score": -abs(stage.weight - 30)}
    assert run([stage], Budget(steps=60), tmp_path) == [(60, "steps")]
    assert stage.weight == 30


def test_the_kept_weights_are_an_average(tmp_path):
    stage = Climb(averaged=1)
    run([stage], Budget(steps=9), tmp_path)
    assert stage.weight == pytest.approx(5)


def test_a_loss_that_is_not_a_number_is_rolled_back_at_half_the_rate(tmp_path, capsys):
    stage = Climb()
    stage.losses = lambda step: iter([{"loss": -stage.network[0] * (math.nan if stage.weight == step == 25 else 1)}])
    assert run([stage], Budget(steps=60), tmp_path) == [(60, "steps")]
    assert stage.weight == 20 + 40 / 2
    assert "diverged at step 26: its loss is not a number. Going back to step 20" in capsys.readouterr().err


def test_a_collapse_that_keeps_coming_back_leaves_the_last_sound_weights(tmp_path):
    stage = Climb()
    stage.validate = lambda: {"variety": 0.4 if stage.weight <= 20 else 0.01}
    assert run([stage], Budget(steps=60), tmp_path) == [(20, "diverged")]
    assert stage.weight == 20


def test_a_stage_that_is_never_sound_stops_training(tmp_path):
    stage = Climb()
    stage.losses = lambda step: iter([{"loss": stage.network[0] * math.nan}])
    with pytest.raises(TuliError, match="diverged"):
        run([stage], Budget(steps=5), tmp_path)


@pytest.mark.parametrize("given_", [{"minutes": 0}, {"minutes": math.nan}, {"steps": -1}, {"minutes": 1, "steps": 1}])
def test_an_impossible_budget_is_refused(given_):
    with pytest.raises(TuliError, match=r"--minutes|--steps"):
        Budget(**given_)


@given(st.lists(st.integers(1, 500), min_size=1, max_size=60), st.integers(1, 2000))
def test_an_epoch_holds_every_item_once(costs, budget):
    batches = Batches(np.array(costs), budget, seed=1)
    assert set(np.concatenate([batches[step] for step in range(batches.per_epoch)])) == set(range(len(costs)))
    assert sum(map(len, batches.epoch(0))) == len(costs)


@given(st.lists(st.lists(st.integers(0, 9), max_size=4), min_size=1, max_size=6), st.randoms())
def test_ragged_lists_come_back_in_the_order_asked_for(lists, random):
    index = random.choices(range(len(lists)), k=5)
    assert Ragged(lists).take(np.array(index))[0].tolist() == [value for i in index for value in lists[i]]


def test_muon_brings_singular_values_near_one():
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalise(torch.randn(2, 16, 48) * 50).float())
    assert 0.6 < values.min() < values.max() < 1.3
