import os
import threading

from gencuda.disk import leases


def test_threads_take_turns(tmp_path):
    inside, most = [], []

    def work():
        for _ in range(5):
            with leases.locked(f"{tmp_path}/new/lock"):
                inside.append(1)
                os.sched_yield()
                most.append(len(inside))
                inside.pop()

    threads = [threading.Thread(target=work) for _ in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert most == [1] * 20 and not os.listdir(tmp_path / "new")


def test_another_machines_lock_is_waited_for_until_it_falls_silent(tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "SILENCE_SECONDS", 0.5)
    os.symlink("elsewhere_1_0", path := f"{tmp_path}/lock")
    waited = []
    with leases.locked(path, lambda: waited.append(os.readlink(path))):
        assert waited == ["elsewhere_1_0"] != [os.readlink(path)]
