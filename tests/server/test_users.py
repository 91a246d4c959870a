import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from argon2 import PasswordHasher

from runrig import Client, RunrigError
from runrig.model.errors import TooMany
from runrig.server.accounts import credentials, passwords
from runrig.server.accounts.records import attempts
from tests.git import one_database
from tests.rig import refusal, refused, unique

PASSWORD = "correct horse пароль"


def sign_in(rig, name, password=PASSWORD):
    return rig.client_with(Client.sign_in(rig.address["url"], name, password).token)


def test_a_password_buys_a_token_and_neither_is_stored(served):
    ann = served.person(password=PASSWORD)
    token = Client.sign_in(
        served.address["url"], f" {ann.name.upper()}", PASSWORD, name="laptop", expires="2d"
    )
    assert served.client_with(token.token).status().user == ann.name
    assert token.expires_at - token.created_at == timedelta(days=2)
    assert [(each.name, bool(each.used_at)) for each in ann.tokens()] == [("laptop", True), ("token", True)]
    stored = served.stored()
    assert "$argon2id$" in stored
    assert not any(secret in stored for secret in (PASSWORD, token.token, ann.token))


def test_a_password_is_the_same_however_its_letters_were_composed(served):
    ann = served.person(password="caf\u00e9 au lait")
    assert sign_in(served, ann.name, "cafe\u0301 au lait").status().user == ann.name


def test_a_wrong_name_and_a_wrong_password_read_alike(served):
    names = [served.person(password=PASSWORD).name, served.person().name, "ghost", "\0", "x" * 5000]
    assert len({refused(401, sign_in, served, name, "wrong") for name in names}) == 1


def test_guessing_is_cut_short_even_all_at_once(served):
    ann, bob = served.person(password=PASSWORD), served.person(password=PASSWORD)

    def guess(number):
        with pytest.raises(RunrigError) as caught:
            sign_in(served, ann.name, f"guess {number}")
        return caught.value.status

    with ThreadPoolExecutor(14) as pool:
        assert sorted(pool.map(guess, range(14))) == [401] * 10 + [429] * 4
    for spelling in (ann.name, ann.name.upper(), ann.name.ljust(100) + "z"):
        assert "15 minutes" in refused(429, sign_in, served, spelling)
    assert ann.status().user == ann.name
    assert sign_in(served, bob.name).status().user == bob.name
    with served.records() as connection:
        connection.execute(attempts.update().values(at=datetime.now(UTC) - timedelta(minutes=16)))
    assert sign_in(served, ann.name).status().user == ann.name


@pytest.mark.parametrize(("spread", "for_another"), [("user", 429), ("address", 401)])
def test_guesses_spread_over_names_or_addresses_are_cut_short_at_a_hundred(served, spread, for_another):
    ann = served.person(password=PASSWORD)
    guess = {"user": credentials.digest(ann.name), "address": "127.0.0.1", "at": datetime.now(UTC)}
    with served.records() as connection:
        connection.execute(attempts.delete())
        connection.execute(attempts.insert(), [guess | {spread: str(number)} for number in range(99)])
    try:
        refused(401, sign_in, served, ann.name, "the hundredth")
        refused(429, sign_in, served, ann.name)
        refused(for_another, sign_in, served, "nobody")
    finally:
        with served.records() as connection:
            connection.execute(attempts.delete())


def test_a_new_password_ends_a_lockout(served):
    ann = served.person()
    for status in [401] * 10 + [429]:
        refused(status, sign_in, served, ann.name)
    served.client.set_user(ann.name, password=PASSWORD)
    assert sign_in(served, ann.name).status().user == ann.name


def test_few_passwords_are_hashed_at_once_and_few_may_wait(monkeypatch):
    working, most, lock = set(), [0], threading.Lock()

    def slow(_, password):
        with lock:
            working.add(password)
            most[0] = max(most[0], len(working))
        time.sleep(0.005)
        working.remove(password)

    async def flood():
        hasher = passwords.Passwords()
        return await asyncio.gather(*(hasher.hash(str(n)) for n in range(40)), return_exceptions=True)

    monkeypatch.setattr(PasswordHasher, "hash", slow)
    assert sum(isinstance(outcome, TooMany) for outcome in asyncio.run(flood())) == 6
    assert most == [2]


def test_a_token_expires_and_can_be_revoked(served):
    ann = served.person()
    brief, other = ann.add_token(expires=0.01), ann.add_token("ci")
    time.sleep(0.02)
    assert "expired" in refused(401, served.client_with(brief.token).status)
    ann.revoke_token(other.id)
    assert "revoked" in refused(401, served.client_with(other.token).status)
    assert "366d" in refused(422, ann.add_token, expires="400d")


def test_a_user_has_a_limited_number_of_tokens(served):
    ann = served.person()
    for _ in range(99):
        ann.add_token()
    assert "the limit" in refused(409, ann.add_token)
    assert len(ann.tokens()) == 100


def test_revoking_a_token_cuts_the_streams_that_it_opened(served):
    ann = served.person()
    run = ann.run(["sh", "-c", "while echo tick; do sleep 0.1; done"], project=served.project(member=[ann]))
    stream = ann.logs(run.name, follow=True)
    assert next(stream).startswith(b"tick")
    served.client.revoke_token(ann.tokens()[0].id)
    refused(401, list, stream)


def test_a_disabled_or_removed_user_is_shut_out(served):
    ann = served.person(password=PASSWORD)
    served.client.set_user(ann.name, disabled=True)
    assert "disabled" in refused(401, ann.status)
    assert "disabled" in refused(401, sign_in, served, ann.name)
    served.client.set_user(ann.name, disabled=False)
    project = served.project(owner=[ann])
    ann.set_project(project, private=True)

    run = ann.run(["sleep", "600"])
    assert run.name in refused(409, served.client.remove_user, ann.name)
    ann.wait(ann.stop(run.name).name)

    served.client.remove_user(ann.name)
    served.client.add_user(ann.name, projects=[project])
    refused(401, ann.status)
    namesake = served.client_with(served.client.add_token(user=ann.name).token)
    assert namesake.runs(all=True) == namesake.audit() == []
    refused(404, namesake.get_run, run.name)
    assert [each.user for each in served.client.runs(all=True, project=project)] == [ann.name]


def test_a_user_changes_their_details_and_not_their_rights(served):
    ann, bob = served.person(password=PASSWORD), served.person()
    assert ann.set_user(ann.name, display_name="Анна", email="ann@example.org").display_name == "Анна"
    assert ann.set_user(ann.name, display_name="").display_name is None
    assert [user.name for user in ann.users()] == [ann.name]
    for change in ({"administrator": True}, {"account": "daemon"}):
        refused(403, ann.set_user, ann.name, **change)
    refused(404, ann.add_token, user=bob.name)
    refused(404, ann.tokens, user=bob.name)
    refused(403, bob.set_user, bob.name, email="colleague@example.org")  # It would invite them as him.
    assert "current password" in refused(422, ann.set_user, ann.name, password="another one")
    ann.set_user(ann.name, password="another one", current_password=PASSWORD)
    assert sign_in(served, ann.name, "another one").status().user == ann.name


def test_administrators_cannot_lock_the_server_out_or_learn_its_token(served):
    other, own = served.person(administrator=True), served.client.status().user
    assert (other.status().administrator, other.status().token) == (True, None)
    assert "server's own account" in refused(409, other.remove_user, own)
    assert "lock you out" in refused(409, other.set_user, other.name, administrator=False)
    served.client.set_user(other.name, administrator=False)
    refused(403, other.add_user, "anyone")


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ({"name": "a b"}, 422, "not a user's name"),
        ({"password": "short"}, 422, "8 to 1,024"),
        ({"email": "ann@example.org\r\nBcc: eve@example.org"}, 422, "not an email address"),
        ({"account": "daemon"}, 422, "--system"),
        ({"projects": ["ghost"]}, 404, "no project 'ghost'"),
    ],
)
def test_a_bad_user_is_refused_whole(served, options, status, cause):
    message = refused(status, served.client.add_user, **{"name": "newcomer"} | options)
    assert cause in message
    assert "short" not in message
    assert "newcomer" not in [user.name for user in served.client.users()]


@one_database
def test_a_newcomer_logs_in_works_and_logs_out(served, tmp_path):
    name, project, url = unique("ann"), unique("lab"), served.address["url"]
    password = served.ok("users", "add", name)
    served.ok("projects", "add", project, "--owner", name, "--cluster", "local", "--trusted")
    laptop = {"env": {"RUNRIG_HOME": str(tmp_path)}}
    assert "is wrong" in refusal(served.cli("login", url, "--user", name, typed="nonsense\n", **laptop))
    served.ok("login", url.removeprefix("http://"), typed=f"{name}\n{password}", **laptop)
    assert (tmp_path / "login.json").stat().st_mode & 0o077 == 0
    assert served.ok("run", "--", "echo", "hello", **laptop) == "hello\n"
    assert [(run["user"], run["project"]) for run in served.json("ps", "--all", **laptop)] == [
        (name, project)
    ]
    assert [each["role"] for each in served.json("projects", "members", project, **laptop)] == ["owner"]

    token = served.ok("tokens", "add", "ci", "--expires", "1d", **laptop).strip()
    assert served.json("status", env={"RUNRIG_TOKEN": token})["user"] == name
    served.ok("users", "password", typed=f"{password}a new password\n", **laptop)
    served.ok("logout", **laptop)
    assert [each["name"] for each in served.json("tokens", "--user", name)] == ["ci"]
    assert "no server is running" in refusal(served.cli("ps", **laptop))

    served.ok("login", url, "--with-token", typed=token, **laptop)
    assert "nothing was changed" in refusal(served.cli("tokens", "revoke", "ci", **laptop))
    served.ok("tokens", "revoke", "ci", "--yes", **laptop)
    assert "runrig login" in refusal(served.cli("ps", **laptop))
    assert "token.revoke" in served.ok("audit", "--user", name.upper())
    assert name in served.ok("users")


@one_database
def test_the_later_of_a_login_and_ones_own_server_counts(rig):
    ann = rig.up().person()
    rig.ok("login", rig.address["url"], "--with-token", typed=ann.token)
    assert rig.json("status")["user"] == ann.name
    rig.ok("down")
    assert rig.up().json("status")["administrator"]
