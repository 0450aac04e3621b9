from scanroom.tasks.hearing import Hearing


def test_an_idle_worker_beside_waiting_messages_is_deaf_at_the_second_check():
    hearing = Hearing(lambda: True)
    assert [hearing.is_deaf(), hearing.is_deaf()] == [False, True]


def test_a_worker_that_is_busy_or_took_a_task_meanwhile_is_not_deaf():
    hearing = Hearing(lambda: True)
    assert not hearing.is_deaf()
    with hearing.working():
        assert [hearing.is_deaf(), hearing.is_deaf()] == [False, False]
    assert not hearing.is_deaf()


def test_messages_that_come_and_go_prove_nothing():
    waiting = iter([True, False, True])
    hearing = Hearing(lambda: next(waiting))
    assert not any(hearing.is_deaf() for _ in range(3))
