"""Walk the console's routes, with hostile text in whatever can hold any."""

import json
import re
from contextlib import ExitStack, suppress

import httpx2
import pytest
from playwright.sync_api import expect

from runrig import RunrigError
from runrig.model.instances import StorageOffer
from runrig.server.app import PAGES
from runrig.server.instances.records import offers
from tests import registry
from tests.console.tools import SERVE, npm_package, press, put_objects, ssh_key
from tests.git import Work
from tests.rig import Rig, eventually

HOSTILE = "\"'><img src=x onerror=alert(1)>{{7*7}}%(x)s\u202e</script>WWWWWWWWW"
FLEET = """nodes:
  - {name: a, cpu: 64, memory: 1Ti, cards: {model: NVIDIA L40S, count: 3}}
  - {name: x, cpu: 64, memory: 1Ti, cards: {model: A800, count: 8}, links: switch, faults: {2: xid-79}}
  - {name: b, cpu: 16, memory: 200Gi, cards: {model: NVIDIA H100 80GB HBM3, mig: true}}
  - {name: c, cpu: 16, memory: 200Gi}
"""
STREAMS = ("/live", "/log", "/log.txt", ".csv", ".zip", "/object", "/{port}")
ROUTES = sorted(
    {(method, route.path) for router in PAGES for route in router.routes for method in route.methods}
)


@pytest.fixture(scope="module", params=["plain", pytest.param("images", marks=pytest.mark.registry)])
def served(request, tmp_path_factory):
    with ExitStack() as stack:
        folder, images = tmp_path_factory.mktemp("rig"), None
        if request.param == "images":
            rig, images = stack.enter_context(registry.served(folder, fleet=FLEET))
        else:
            rig = stack.enter_context(Rig(folder)).up(fleet=FLEET)
        admin = rig.client
        admin.add_user("x", display_name=HOSTILE, email="o'x@example.org")
        admin.add_project("x", display_name=HOSTILE, owner="x", clusters=["local"], trusted=True)
        admin.add_type("x", flavor="l40s", cpu=1, memory="1Gi", display_name=HOSTILE)
        admin.add_notice_target("x", "http://127.0.0.1:1/")
        admin.set_cluster("local", derive=False)
        admin.drain_node("x", reason=HOSTILE)
        rig.token = admin.add_token(HOSTILE).id
        admin.wait(rig.run([HOSTILE]).name)
        rig.running(
            ["sh", "-c", 'printf "%s\\n\\ndata: \\377" "$0"; sleep 600', HOSTILE],
            name="x",
            project="x",
            type="x",
            slice=30,
        )
        rig.running(partition="1g.10gb")
        add_instances(rig)
        rig.run([HOSTILE], type="x", gpus=3)
        admin.set_project_quota("x", "l40s", guarantee=0.5, limit=3)
        admin.sweep(["sleep", "600"], "1-2%1", name="s", nodes=2, time="1h", retries=1, priority=-1)
        with suppress(RunrigError):
            rig.run(type=HOSTILE)
        if images:
            images.push(rig.address["token"], f"x/{'w' * 100}:{'W' * 128}")
        push_and_keep(rig)
        yield rig


def add_instances(rig):
    """Instance x is ready under an idle policy, and y has failed. The server's own account has a key."""
    admin, of_x = rig.client, {"project": "x"}
    contents = {"env": {"X": HOSTILE}, "ports": [{"port": 8080, "name": HOSTILE}], "volumes": [{"name": "x"}]}
    admin.add_volume("x", "1Gi", **of_x)
    admin.set_template("x", description=HOSTILE, command=[HOSTILE], **contents | of_x)
    admin.set_registry_login("x", HOSTILE, "unseen", **of_x)
    admin.set_idle_policy("1d", **of_x)
    admin.add_instance("x", type="x", slice=10, command=["sh", "-c", SERVE], shared=True, **contents | of_x)
    admin.add_instance("y", cpus=1, template="x", **contents | of_x)
    rig.key = admin.add_ssh_key(ssh_key(rig.folder).with_suffix(".pub").read_text(), name=HOSTILE).id
    with rig.records() as records:  # Only Kubernetes takes an offer, and this server has none.
        document = StorageOffer(name="x", cluster="local", nfs=f"{'w' * 100}:/x").model_dump_json()
        records.execute(offers.insert().values(cluster="local", name="x", document=document))
    assert [admin.wait_instance(name).phase for name in "xy"] == ["Ready", "Failed"]


def push_and_keep(rig):
    """Project x gets a repository, a pipeline that goes on, a model, a secret and objects."""
    admin = rig.client
    work = Work(rig.folder / "work", admin.add_repository("x", project="x").url, rig.address["token"])
    admin.set_secret("x", "unseen", project="x")
    put_objects(admin, "runrig-x", {HOSTILE.replace("/", ""): "", f"{HOSTILE}/x": ""})
    jobs = {
        "x": {
            "on": [
                {"push": {"branches": ["**", HOSTILE]}},
                {"cron": "@yearly"},
                {"object": {"suffix": HOSTILE[:31]}},
            ],
            "matrix": {"X": [HOSTILE, "日本語"]},
            "secrets": ["x"],
            "run": ["sh", "-c", 'mkdir -p "$RUNRIG_OUTPUT/$X"; echo "$X" | tee "$RUNRIG_OUTPUT/$X/x"'],
        },
        "fails": {"needs": ["x"], "run": "false"},
        "skipped": {"needs": ["fails"], "run": "true"},
        "lasts": {"needs": ["x"], "run": "sleep 600"},
    }
    first = work.commit({"runrig.yaml": json.dumps({"jobs": jobs})}, HOSTILE)
    work.push("HEAD")
    work.commit({"runrig.yaml": json.dumps({"jobs": {"x": {"run": "true"}}})})
    work.push("HEAD")
    work.commit({"runrig.yaml": json.dumps({"jobs": {"x": {HOSTILE: 1}}})})
    work.push("HEAD:refs/heads/<img/src=x>")
    admin.roll_back("x", first, project="x")
    [rig.pipeline] = [each.name for each in admin.pipelines()]
    steps = eventually(
        lambda: (
            "Skipped" in {step.state for step in admin.get_pipeline(rig.pipeline).steps}
            and admin.get_pipeline(rig.pipeline).steps
        )
    )
    rig.made, rig.fed = steps[0].runs[0], next(step.runs[0] for step in steps if step.job == "fails")
    admin.add_model("x", rig.made, note=HOSTILE, project="x")
    admin.promote_model("x", "x", project="x")


def address(served, path):
    return re.sub(
        r"{\w+}",
        "x",
        path.replace("{id}", served.token)
        .replace("clusters/{name}", "clusters/local")
        .replace("sweeps/{name}", "sweeps/s")
        .replace("{port}", "8080")
        .replace("{key}", served.key)
        .replace("{cluster}", "local")
        .replace("storage/{name}", "storage/runrig-x")
        .replace("pipelines/{name}", f"pipelines/{served.pipeline}"),
    )


def pages(served):
    return [
        address(served, path)
        for method, path in ROUTES
        if method == "GET" and not path.startswith("/sign-in") and not path.endswith(STREAMS)
    ]


def violations(page):
    page.evaluate((npm_package("axe-core") / "axe.min.js").read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations']}).then(results => results.violations)")
    return [(page.url, each["id"], each["nodes"][0]["html"][:200]) for each in found]


@pytest.mark.parametrize(
    "browsing",
    [
        {"locale": "en", "color_scheme": "light"},
        {
            "locale": "ru",
            "color_scheme": "dark",
            "viewport": {"width": 360, "height": 740},
            "is_mobile": True,
        },
        {"locale": "ja", "color_scheme": "dark", "viewport": {"width": 1240, "height": 740}},
    ],
    ids=lambda browsing: browsing["locale"],
)
@pytest.mark.timeout(360)
def test_every_page_is_accessible_fits_and_shows_text_as_text(served, visit, browsing):
    page, faults, shown = visit(served.client, **browsing), [], set()
    of_x = ["/images?project=x", "/models?project=x", f"/runs/{served.made}", f"/runs/{served.fed}"]
    of_x += ["/instances/y/change", "/projects/x/templates/-/set?like=x", "/runs/s-2", "/runs?sweep=s"]
    for path in pages(served) + of_x:
        response = page.goto(path)
        assert (path, response.status) == (path, 200)
        assert (
            "default-src 'none'; script-src 'self'; style-src 'self'"
            in response.headers["content-security-policy"]
        )
        assert page.locator("html").get_attribute("lang") == browsing["locale"]
        assert page.locator("img[src=x]").count() == 0
        # The many confirmations share a layout, and are checked in the hardest case alone.
        if browsing.get("is_mobile") or (browsing["locale"] == "en" and not page.locator("#confirm").count()):
            faults += violations(page)
        if page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]:
            faults.append((path, "is wider than the screen"))
        if HOSTILE[2:30] in page.locator("main").text_content():
            shown.add(path)
    page.goto("/tokens")
    page.locator("[data-confirm]").first.click()
    expect(page.get_by_role("dialog")).to_contain_text(HOSTILE)
    stranger = visit(**browsing)
    stranger.goto("/")
    assert faults + violations(page) + violations(stranger) == []
    assert shown >= {
        "/instance-types",
        "/runs",
        "/runs/x",
        "/notices",
        "/audit",
        "/users",
        "/projects/x",
        "/tokens",
        "/nodes",
        "/nodes/local/x",
        "/repositories/x/x",
        "/repositories/x/x/rollback",
        "/pipelines",
        f"/pipelines/{served.pipeline}",
        "/triggers",
        "/storage/runrig-x",
        "/models?project=x",
        f"/runs/{served.made}",
        "/instances/x",
        "/instances/y/change",
        "/projects/x/templates",
        "/projects/x/registry-logins",
        "/ssh-keys",
    }


@pytest.mark.parametrize("width", [1230, 1360])
@pytest.mark.parametrize(
    "path", ["/instance-types", "/runs", "/queue", "/instances", "/audit", "/triggers", "/models?project=x"]
)
def test_the_longest_words_fit_the_narrowest_tables(served, visit, path, width):
    page = visit(served.client, locale="ru", viewport={"width": width, "height": 740})
    page.goto(path)
    expect(page.locator("thead th").nth(2)).to_be_visible()
    assert page.locator("table").evaluate_all(
        "all => all.every(t => t.offsetWidth <= t.parentNode.clientWidth)"
    )


def test_a_log_and_a_query_stay_text(served, visit):
    page = visit(served.client)
    page.goto("/runs/x")
    expect(page.locator(".log")).to_have_text(f"{HOSTILE}\n\ndata: \ufffd")
    whole = page.goto("/runs/x/log.txt").headers
    assert (whole["content-type"][:10], whole["x-content-type-options"]) == ("text/plain", "nosniff")
    for path in (
        "/instance-types?search=",
        "/instance-types?cluster=",
        "/instance-types?page=",
        "/audit?user=",
        "/runs/",
        "/runs?project=",
        "/runs?sweep=",
        "/queue/quota?flavor=",
        "/sign-in?next=",
        "/instances?project=",
        "/projects/x/templates/-/set?like=",
        "/pipelines?repository=",
        "/models?model=",
        "/storage/runrig-x?prefix=",
        "/storage/runrig-x?start=",
    ):
        page.goto(path + HOSTILE)
        assert page.locator("img[src=x]").count() == 0


def test_no_page_opens_without_a_session_and_the_api_takes_no_cookie(served, visit):
    with httpx2.Client(base_url=served.address["url"], trust_env=False) as http:
        for method, path in ROUTES:
            if not path.startswith(("/sign-in", "/preferences")):
                response = http.request(method, address(served, path))
                assert (path, response.status_code, response.headers["location"][:8]) == (
                    path,
                    303,
                    "/sign-in",
                )
    page = visit(served.client)
    assert page.request.get("/api/v1/runs").status == 401
    assert {(cookie["httpOnly"], cookie["sameSite"]) for cookie in page.context.cookies()} == {(True, "Lax")}


def test_no_form_is_taken_without_its_own_sessions_token(served, visit):
    page, other = visit(served.client), visit(served.client)
    stolen, before = other.locator("[name=csrf]").first.input_value(), served.client.audit(limit=1)
    for path in (path for method, path in ROUTES if method == "POST"):
        for form in ({"name": "y"}, {"csrf": stolen}):
            response = page.request.post(address(served, path), form=form, max_redirects=0)
            assert (path, response.status, "out of date" in response.text()) == (path, 403, True)
    assert served.client.audit(limit=1) == before


def test_an_outsider_finds_nothing_on_any_page(served, visit):
    page = visit(served.person())
    csrf, before = page.locator("[name=csrf]").first.input_value(), served.client.audit(limit=1)
    for method, path in ROUTES:
        if "{" in path:
            response = page.request.fetch(
                address(served, path), method=method, form={"csrf": csrf} if method == "POST" else None
            )
            assert (path, response.status) == (path, 404)
        elif method == "GET" and path in pages(served):
            response = page.request.get(path)
            assert (path, response.status in (200, 403, 404)) == (path, True)
            assert not re.search("onerror|L40S|/local|runrig-x", response.text()), path
    for path in ("/images", "/models", "/pipelines", "/triggers", "/instances"):
        assert (path, page.request.get(f"{path}?project=x").status) == (path, 404)
    assert served.client.audit(limit=1) == before


def test_the_language_and_the_theme_can_be_chosen_on_a_phone(served, visit):
    page = visit(served.client, locale="de", viewport={"width": 360, "height": 740})
    page.goto("/runs?live=true")
    for menu, choice in [("Menu", "Dark"), ("Menu", "Русский")]:
        press(page, menu)
        press(page, choice)
    expect(page.get_by_role("heading", name="Запуски")).to_be_visible()
    expect(page.locator("tbody")).to_contain_text("3 целые карты")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    expect(page.locator(".preferences")).to_contain_text("Перевод выполнен моделью")
    assert page.url.endswith("/runs?live=true")
