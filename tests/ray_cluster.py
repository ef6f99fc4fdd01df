"""A Ray cluster of two one-core nodes, bound to the loopback address, for tests.

`from ray_cluster import ray_cluster` gives a test the fixture. Commands that the test starts
inherit the environment that keeps their own Ray client on the loopback address too.
"""

import os
import secrets
import subprocess
import sys
import tempfile

import pytest

LOOPBACK = "127.0.0.1"
ENVIRONMENT = {
    # Otherwise Ray finds its address by opening a socket towards a public name server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_enable_metrics_collection": "0",
    "RAY_memory_monitor_refresh_ms": "0",
}


class LocalCluster:
    def __init__(self, process):
        self._process = process
        self.address = self._reply()

    def lose_a_node(self):
        """Kill the second node, with its workers."""
        print("lose", file=self._process.stdin, flush=True)
        assert self._reply() == "lost"

    def _reply(self):
        for line in self._process.stdout:
            if line.startswith("reply "):
                return line.split()[1]
        raise RuntimeError("the test cluster ended")


@pytest.fixture
def ray_cluster(monkeypatch):
    pytest.importorskip("ray")
    # Not tmp_path: Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        # A token of its own, or Ray would write one in the home folder.
        own = {"RAY_TMPDIR": folder, "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        for name, value in (ENVIRONMENT | own).items():
            monkeypatch.setenv(name, value)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        place = {"cwd": folder, "env": os.environ | {"TMPDIR": folder}}
        with subprocess.Popen([sys.executable, __file__], **place, **pipes) as process:
            yield LocalCluster(process)


def _serve():
    """Run the cluster until standard input ends, as it does however the test ends."""
    assert os.environ.items() >= ENVIRONMENT.items()
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    # Even with the dashboard and usage statistics off, this server asks the cloud providers'
    # metadata addresses where it runs, and reports that statistics are off.
    assert hasattr(Node, "start_api_server")
    Node.start_api_server = lambda *arguments, **options: None
    node = {"num_cpus": 1, "node_ip_address": LOOPBACK, "object_store_memory": 80 * 2**20}
    node["resources"] = {"TPU": 0}  # looking for one may ask a metadata address
    cluster = Cluster()
    try:
        cluster.add_node(**node, include_dashboard=False, no_monitor=True)
        second = cluster.add_node(**node)
        print("reply", cluster.address, flush=True)
        for _ in sys.stdin:
            cluster.remove_node(second, allow_graceful=False)
            print("reply lost", flush=True)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    _serve()
