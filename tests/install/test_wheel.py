"""A wheel of this checkout, beside only the libraries that it declares. It needs no registry of Python's."""

import shutil
import sys

import pytest

from tests.install import jobs
from tests.install.installs import ROOT, Environment, run
from tests.shared_data import lacking


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    if not (shutil.which("cc") and shutil.which("npm")):
        lacking("a C compiler and npm")
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}", cwd=ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("environment")).install("--no-index", "--no-deps", wheel)


def test_it_holds_the_package_and_nothing_else(wheel):
    jobs.holds_the_package(wheel, ROOT)


def test_the_demo_runs_with_no_extra(installed):
    jobs.demo(installed.borrow())


def test_what_needs_an_extra_names_it(installed):
    jobs.without_extras(installed.borrow())


def test_the_archive_extra_reads_scenes(installed):
    jobs.archive(installed.borrow("archive"))


def test_the_kubernetes_extra_serves_cards(installed):
    jobs.kubernetes(installed.borrow("kubernetes"))


def test_the_postgresql_extra_keeps_records(installed, postgresql):
    jobs.postgresql(installed.borrow("postgresql"), postgresql)
