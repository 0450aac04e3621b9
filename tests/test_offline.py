import os
import re
import shutil
import signal
import urllib.request

import pytest

from benchmarks.instance import Instance
from scanroom.slides.synthetic import write_slide


def test_a_whole_run_opens_no_connection_beyond_loopback(tmp_path):
    """Traced at the kernel, so that native libraries are watched too."""
    if not shutil.which("strace"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("strace is not installed")
    trace = tmp_path / "trace"
    tracer = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-o",
        trace,
        "-e",
        "connect,sendto,sendmsg,sendmmsg,accept4",
    ]
    with Instance(tmp_path, settle_s=0.3) as instance:
        write_slide(instance.inbox / "a.tiff", seed=1)
        instance.launch(under=tracer)
        try:
            instance.wait_for_states({"a.tiff": "done"})
            urllib.request.urlopen(instance.address).close()
        finally:
            instance.processes()[0].children()[0].send_signal(signal.SIGTERM)
            instance.supervisors[0].wait(60)

    addresses = set(re.findall(r'inet_(?:addr|pton)\([^"]*"([^"]+)"', trace.read_text()))
    assert addresses == {"127.0.0.1"}
    assert "htons(53)" not in trace.read_text()
