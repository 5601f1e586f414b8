from tuli import clock
from tuli.progress import task


def test_the_time_left_ignores_setting_up_and_resumed_work(monkeypatch, capsys):
    monkeypatch.setattr(clock, "now", lambda: 0)
    with task("Learning") as update:
        for now, done in ((100, 0.8), (110, 0.85)):
            monkeypatch.setattr(clock, "now", lambda now=now: now)
            update(done)
    assert capsys.readouterr().err.splitlines() == ["Learning: 85%, 30 s left", "Learning: done in 1 min 50 s"]
