"""The list of instance types, and changes to them, over two clusters."""

from datetime import UTC, datetime

import httpx2
import pytest

from runrig import Client
from tests.estate import TOKEN, estate
from tests.rig import CPU, FOREVER, H100, L40S, eventually, refused

LABELS = {
    "a": "Zebra",
    "b": "ÉCLAIR 100%",
    "c": "Видеокарта",
    "d": "Straße_2",
    "e": "ΟΔΟΣ",
    "f": "\uff27\uff30\uff35\\x",
    "g": "İzmir",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory, new_database):
    with estate(tmp_path_factory.mktemp("estate"), new_database()) as made:
        client = made.serve().client
        made.add_cluster(client, "east")
        made.add_cluster(client, "west", projects=[])
        for name, label in LABELS.items():
            client.add_type(
                f"t-{name}", cluster="east", flavor="l40s", cpu=1, memory="1Gi", display_name=label
            )
        yield made


@pytest.fixture
def admin(site):
    yield site.replicas[-1].client
    site.stop_runs()


def listed(site, **query):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    return httpx2.get(
        f"{site.replicas[-1].url}/api/v1/instance-types", params=query, headers=headers, trust_env=False
    )


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("éclair", "b"),
        ("E\u0301CLAIR", "b"),
        ("вИДЕО", "c"),
        ("STRASSE", "d"),
        ("οδος", "e"),
        ("gpu", "f"),
        ("izmir", "g"),
        ("%", "b"),
        ("_", "d"),
        ("\\", "f"),
        (" T-A ", "a"),
        ("z%a", ""),
        ("' OR 1=1 --", ""),
    ],
)
def test_search_ignores_case_in_any_script_and_has_no_wildcards(admin, search, found):
    assert [kind.name for kind in admin.types(search=search)] == [f"t-{name}" for name in found]


def test_sorting_follows_the_label_and_pages_start_at_one(site, admin):
    labels = [CPU, "ÉCLAIR 100%", LABELS["f"], "İzmir", H100, L40S, "Straße_2", "Zebra", "ΟΔΟΣ", "Видеокарта"]
    assert [kind.label for kind in admin.types(cluster="east")] == labels
    everything = [(kind.cluster, kind.name) for kind in admin.types()]
    pages = [
        listed(site, sort="-name", page=page, perPage=4, search="", cluster="").json() for page in range(1, 6)
    ]
    assert [(kind["cluster"], kind["name"]) for page in pages for kind in page["items"]] == everything[::-1]
    assert {page["total"] for page in pages} == {13}
    for query in ({"sort": "flavor"}, {"page": 0}, {"search": "x" * 201}, {"search": "\0"}):
        assert listed(site, **query).status_code == 422
    assert listed(site, cluster="north").status_code == 404


def test_a_change_acts_on_its_own_cluster(admin):
    assert "east and west each have" in refused(409, admin.deactivate_type, L40S)
    admin.deactivate_type(L40S, cluster="west")
    assert [(kind.cluster, kind.state) for kind in admin.types(search="l40s")] == [
        ("east", "Active"),
        ("west", "Inactive"),
    ]
    admin.activate_type(L40S, cluster="west")
    size = {"flavor": "l40s", "cpu": 1, "memory": "1Gi"}
    assert "t-a exists already" in refused(409, admin.add_type, "t-a", cluster="east", **size)
    admin.add_type("t-a", cluster="west", **size)
    admin.delete_type("t-a", cluster="west")
    assert admin.get_type("t-a").display_name == "Zebra"


def test_a_user_sees_their_projects_clusters_alone(site, admin):
    admin.add_user("ann", projects=["default"])
    with Client(site.replicas[-1].url, admin.add_token(user="ann").token) as ann:
        assert {kind.cluster for kind in ann.types()} == {node.cluster for node in ann.nodes()} == {"east"}
        assert ann.get_type(L40S).cluster == "east"
        assert refused(404, ann.get_cluster, "west").endswith("choose from east")


def test_an_unreachable_cluster_keeps_its_last_values_with_their_age(site, admin):
    run = admin.run(FOREVER, type="nvidia-l40s")
    eventually(lambda: admin.get_run(run.name).phase == "Running")
    admin.add_project("both", clusters=["east", "west"])
    waiting = admin.run(FOREVER, type="nvidia-l40s")
    assert "add --cluster" in refused(422, admin.set_project_quota, "both", "l40s", limit=1)
    admin.set_project_quota("both", "l40s", cluster="east", limit=1)
    before, cut_at = admin.types(), datetime.now(UTC)
    site.cut("east")
    as_of = eventually(lambda: admin.get_cluster("east").as_of)
    assert cut_at <= as_of <= datetime.now(UTC)
    assert admin.types() == [kind.but(as_of=as_of) if kind.cluster == "east" else kind for kind in before]
    assert [(place.name, place.no_estimate) for place in admin.queue()] == [
        (waiting.name, "its cluster is unreachable"),
        (run.name, None),
    ]
    assert [(quota.limit, quota.used) for quota in admin.quotas(project="both")] == [(1, None)]
    for write in (
        lambda: admin.set_project_quota("both", "l40s", cluster="east", limit=2),
        lambda: admin.add_type("new", cluster="east", flavor="l40s", cpu=1, memory="1Gi"),
        lambda: admin.deactivate_type("t-a"),
        lambda: admin.delete_type("t-a"),
        lambda: admin.set_cluster("east", derive=False),
        lambda: admin.run(["true"]),
        lambda: admin.stop(run.name),
    ):
        assert "cluster east is unreachable" in refused(503, write)
    assert admin.set_cluster("west", derive=True).reachable

    site.replicas[-1].end()
    admin = site.serve().client
    assert admin.get_type("t-a").as_of <= as_of
    site.mend("east")
    eventually(lambda: admin.get_type("t-a").as_of is None)
    assert admin.get_run(run.name).phase == "Running"


def test_a_removed_cluster_takes_its_grants_with_it(site, admin):
    site.add_cluster(admin, "south")
    assert admin.get_project("default").clusters == ("east", "south")
    admin.remove_cluster("south")
    assert admin.get_project("default").clusters == ("east",)
    assert [entry.action for entry in admin.audit(limit=2)] == ["cluster.remove", "cluster.add"]
    assert "south" not in {kind.cluster for kind in admin.types()}
