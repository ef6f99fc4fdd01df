"""Which GPU a sweep's run gets. There is none here, so torch's and Ray's answers are made up."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
import torch

from ludi_envs import LudiError
from ludi_train import training
from ludi_train.config import load_config
from ludi_train.sweeps import jobs


def config(device):
    return load_config({"env": "bistrio", "device": device}, {})


@pytest.mark.parametrize("device", ["cuda", "auto"])
def test_runs_that_go_at_once_share_out_the_gpus(monkeypatch, tmp_path, device):
    taken, together = [], threading.Barrier(4, timeout=60)
    cuda = {"is_available": lambda: True, "device_count": lambda: 2, "set_device": taken.append}
    for name, function in cuda.items():
        monkeypatch.setattr(torch.cuda, name, function)
    monkeypatch.setattr(training, "train", lambda *_, **__: together.wait())
    monkeypatch.setattr(jobs, "warnings", mock.MagicMock())  # threads must not share its filters
    process = mock.Mock(ask=lambda method, *arguments: jobs.RunProgram(None).train(*arguments))
    monkeypatch.setattr(jobs, "Process", lambda *_, **__: process)
    local, settings = jobs.LocalJobs(), config(device)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: local.run(settings, tmp_path), range(4)))
    assert sorted(taken) == [0, 0, 1, 1]
    monkeypatch.setattr(training, "train", mock.Mock())
    local.run(settings, tmp_path)
    local.run(config("cpu"), tmp_path)
    assert taken[4:] == [0]


@pytest.mark.parametrize(
    ("device", "there", "reserved"),
    [("cuda", 2, 1), ("auto", 2, 1), ("auto", 0, 0), ("cpu", 2, 0), ("cuda", 0, None)],
)
def test_on_ray_a_run_reserves_the_gpu_that_it_will_use(monkeypatch, device, there, reserved):
    resources = {"CPU": 8, "GPU": there}
    ray = mock.Mock(cluster_resources=lambda: resources)
    ray.nodes.return_value = [{"Alive": True, "Resources": resources}]
    monkeypatch.setattr(jobs.cluster, "connected", lambda _: contextlib.nullcontext(ray))
    if reserved is None:
        with pytest.raises(LudiError, match="no machine"), jobs.open_jobs("auto", config(device)):
            pass
    else:
        with jobs.open_jobs("auto", config(device)):
            assert ray.remote.call_args.kwargs["num_gpus"] == reserved
