"""Chromium, npm's accessibility checker and OpenID provider, and short ways to work a page."""

import fcntl
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from unittest.mock import patch

import boto3
from botocore.config import Config
from platformdirs import user_cache_path
from playwright.sync_api import sync_playwright

from tests.shared_data import lacking

PACKAGES = {"axe-core": "4.14.1", "oidc-provider": "9.16.1"}
SERVE = f"exec {sys.executable} -m http.server --bind 127.0.0.1 $RUNRIG_PORT"
# With no card, GL would be emulated.
_LEAN = ("--disable-gpu", "--disable-software-rasterizer")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"


def npm_package(name):
    if not shutil.which("npm"):
        lacking("Node.js and npm")
    prefix = user_cache_path("runrig-tests", ensure_exists=True) / f"{name}-{PACKAGES[name]}"
    with (prefix.parent / "npm.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            options = ["--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
            subprocess.run(["npm", "install", *options, f"{name}@{PACKAGES[name]}"], check=True)
            (prefix / "complete").touch()
    return prefix / "node_modules" / name


@contextmanager
def chromium():
    first = os.environ.get("CHROMIUM", "chromium-headless-shell")  # It has no windows of its own to draw.
    found = map(shutil.which, (first, "chromium", "chromium-browser", "google-chrome"))
    if not (program := next(filter(None, found), None)):
        lacking("Chromium on PATH, or named in CHROMIUM")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=program, args=[*_QUIET, *_LEAN, _LOOPBACK_ONLY]
        ) as browser,
    ):
        yield browser


def enter(page, client):
    """Sign in as a client's user."""
    page.goto(client.console_link().url)
    page.locator(".panel button").click()
    page.wait_for_selector("#sections", state="attached")
    return page


def put_objects(client, bucket, objects):
    keys = client.bucket_keys(bucket)
    with patch.dict(os.environ, AWS_EC2_METADATA_DISABLED="true"):
        s3 = boto3.Session().client(
            "s3",
            endpoint_url=keys.endpoint,
            aws_access_key_id=keys.access_key,
            aws_secret_access_key=keys.secret_key,
            region_name=keys.region,
            config=Config(proxies={}),
        )
    for key, text in objects.items():
        s3.put_object(Bucket=bucket, Key=key, Body=text.encode())


def ssh_key(folder):
    """A new private key's file, beside its public one."""
    key = folder / "key"
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-C", "laptop", "-f", key], check=True)
    return key


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("main").get_by_role("link", name=name, exact=True).first.click()


def fill(page, **typed):
    """Fields by their names, with `__` for a dot."""
    for name, value in typed.items():
        field = page.locator(f"main [name='{name.replace('__', '.')}']:not([type=hidden]):not(button)")
        if field.evaluate("field => field.tagName") == "SELECT":
            field.select_option(value)
        elif isinstance(value, bool):
            field.set_checked(value)
        else:
            field.fill(value)


def agree(page, action):
    page.get_by_role("dialog").get_by_role("button", name=action).click()


def problem_at(page, name):
    return page.locator(f"[name='{name}'][aria-invalid=true] + .problem")
