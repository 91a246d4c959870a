"""The operator's own CPU time and calls for each Workload of a burst: `python -m benchmarks.operator_cost`.

It runs against a mock that binds each pod at once, so it says nothing of the rate through a real API server.
"""

import asyncio
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
from lightkube.config.kubeconfig import KubeConfig

from benchmarks.kubernetes import BURST, CORES, NODES, binding_rate
from runrig.kube.api import POD, WORKLOAD, Api
from runrig.model.custom_resources import DevicesSpec
from tests.agent.bench import until
from tests.kube.mock import Living
from tests.operator.desk import NAMESPACE, Desk, merged
from tests.rig import certificate

PROJECT = "runrig-default"


class Binding(Living):
    def write(self, path, document):
        written = super().write(path, document)
        if document and document["kind"] == POD.name and "nodeName" not in document["spec"]:
            required = document["spec"]["affinity"]["nodeAffinity"]
            [term] = required["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
            super().write(path, merged(written, {"spec": {"nodeName": term["matchFields"][0]["values"][0]}}))
        return written


def bare(count):
    """The baseline's process: the same client makes bare pods, and follows them."""

    async def work():
        async with Api(KubeConfig.from_file(os.environ["KUBECONFIG"])) as api:
            began = time.process_time()
            await binding_rate(api, POD, PROJECT, count)
            print(time.process_time() - began)

    asyncio.run(work())


async def trial(folder, count):
    """The CPU seconds of bare pods and of the operator, and its calls, each for one of `count`."""
    desk, env = Desk(), os.environ | {"KUBECONFIG": str(folder / "config")}
    for number in range(NODES * count // BURST):
        desk.add_node(f"n{number}", DevicesSpec(), counts={"cpu": str(CORES), "pods": "250"})
    await asyncio.to_thread(desk.settle)

    async with Binding({}).serving(*certificate(folder)) as config:
        (folder / "config").write_text(json.dumps(config))
        command = sys.executable, "-c", f"from benchmarks.operator_cost import bare; bare({count})"
        client = await asyncio.create_subprocess_exec(*command, env=env, stdout=asyncio.subprocess.PIPE)
        baseline = float((await client.communicate())[0])

    mock = Binding(desk.by_path())
    async with mock.serving(*certificate(folder)) as config, Api(KubeConfig.from_dict(config)) as api:
        (folder / "config").write_text(json.dumps(config))
        options = "operator", f"--namespace={NAMESPACE}", "--pod=operator", "--image=runrig"
        operator = await asyncio.create_subprocess_exec(
            Path(sys.executable).with_name("runrig"), *options, env=env
        )
        try:
            await until(lambda: mock.calls["", "pods", "watch"], 120)
            calls, process = mock.calls.copy(), psutil.Process(operator.pid)
            began = sum(process.cpu_times()[:2])
            await binding_rate(api, WORKLOAD, PROJECT, count)
            ours = sum(process.cpu_times()[:2]) - began
            made = mock.calls - calls
        finally:
            operator.terminate()
            await operator.wait()
    for own in (("runrig.dev", "workloads", "create"), ("", "pods", "list"), ("", "pods", "watch")):
        del made[own]
    return baseline / count, ours / count, {call: number / count for call, number in made.items()}


def main():
    for count in (BURST, 4 * BURST):
        with tempfile.TemporaryDirectory() as folder:
            trials = [asyncio.run(trial(Path(folder), count)) for _ in range(3)]
        baseline, ours = (1000 * median(each[column] for each in trials) for column in (0, 1))
        calls = sorted(trials, key=lambda each: sum(each[2].values()))[1][2]
        print(f"each of {count}: {ours:.1f} ms of the operator's CPU; a bare pod's {baseline:.1f} ms")
        kinds = ", ".join(f"{verb} {what} {n:.2f}" for (_, what, verb), n in calls.items() if n >= 0.005)
        print(f"  {sum(calls.values()):.2f} calls: {kinds}", flush=True)


if __name__ == "__main__":
    main()
