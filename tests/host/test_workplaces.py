import os

import pytest

from runrig.host.launch import Account
from runrig.host.workplaces import Workplaces


def listed(workplaces, run):
    with workplaces.output(run) as folder:
        return folder and os.listdir(folder)  # noqa: PTH208


def test_outputs_last_through_a_move_that_is_cut_short(tmp_path, monkeypatch):
    workplaces = Workplaces(tmp_path, for_all_accounts=False)
    files = workplaces.make("fit")
    (files / "output" / "saved").touch()
    (files / "stale").touch()
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.chmod", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            workplaces.make("fit", again=True)
    assert (workplaces.names(), listed(workplaces, "fit")) == (["fit"], ["saved"])
    assert sorted(path.name for path in workplaces.make("fit", again=True).rglob("*")) == ["output", "saved"]
    workplaces.make("fit")
    assert listed(workplaces, "fit") is None


def test_a_link_in_place_of_the_outputs_is_not_carried_on(tmp_path):
    workplaces = Workplaces(tmp_path, for_all_accounts=False)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "private").touch()
    (output := workplaces.make("fit") / "output").rmdir()
    output.symlink_to(elsewhere)
    workplaces.make("fit", again=True)
    assert (output.is_symlink(), list(output.iterdir()), (elsewhere / "private").exists()) == (
        False,
        [],
        True,
    )


@pytest.mark.root
def test_earlier_outputs_are_not_handed_over_anew(tmp_path):
    workplaces, nobody = Workplaces(tmp_path, for_all_accounts=False), Account.of(65534)
    output = workplaces.make("fit") / "output"
    workplaces.hand_over("fit", nobody)
    (roots := tmp_path / "roots").touch()
    (output / "link").hardlink_to(roots)
    files = workplaces.make("fit", again=True)
    workplaces.hand_over("fit", nobody)
    assert [path.stat().st_uid for path in (files, output, roots)] == [nobody.uid, nobody.uid, 0]
