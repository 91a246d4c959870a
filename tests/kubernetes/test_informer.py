import asyncio
import logging

import pytest
from lightkube.config.kubeconfig import KubeConfig

from runrig.kube.api import NAMESPACE, Api, key_of
from runrig.kube.informer import Informer


@pytest.mark.cluster
def test_an_expired_watch_is_told_apart_and_a_new_list_has_what_it_missed(lab, caplog):
    cluster = lab.stand_in
    caplog.set_level(logging.INFO, "runrig")

    async def scenario():
        async with Api(KubeConfig.from_file(cluster.kubeconfig)) as api:
            informer = Informer(api, NAMESPACE, key_of, lambda: None)
            await informer._list()
            lab.kubectl("create", "namespace", "missed")
            cluster.compact()
            assert not await informer._watch()
            running = asyncio.create_task(informer.run())
            await informer.shows(await api.create(NAMESPACE, NAMESPACE.new({"name": "new"})))
            running.cancel()
            return informer.items

    assert {("", "missed"), ("", "new")} <= asyncio.run(scenario()).keys()
    assert "has expired" in caplog.text
