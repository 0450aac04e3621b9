import pytest

from scanroom.errors import ScanroomError
from scanroom.grading import runners
from scanroom.tasks.crew import Post, plan_posts


def test_each_gpu_gets_one_process_that_sees_only_it(settings, monkeypatch):
    monkeypatch.setattr(runners, "gpu_ready", lambda: True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,2")
    posts = plan_posts(settings.model_copy(update={"workers": 2}), ["cpu", "gpu"])
    assert posts == [Post("cpu"), Post("cpu"), Post("gpu", "0"), Post("gpu", "2")]
    assert [post.environment()["CUDA_VISIBLE_DEVICES"] for post in posts] == ["", "", "0", "2"]


def test_without_a_gpu_the_cpu_serves_its_queue_unless_one_was_demanded(settings, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert [post.device for post in plan_posts(settings, ["gpu"])] == ["CPU"]
    with pytest.raises(ScanroomError, match="none is usable"):
        plan_posts(settings.model_copy(update={"device": "gpu"}), ["gpu"])
