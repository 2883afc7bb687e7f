"""Which backups a new one deletes."""

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._backup.taking import surplus

OWN, OF_EARLIER_UPGRADES, OF_THIS_ONE = range(1, 7), range(11, 17), range(21, 24)


@pytest.mark.parametrize(
    ("ending", "days"), [("", [1, 2]), ("-before-1.34", [22, 23, 11, 12]), ("-before-1.35", [11, 12, 13, 14, 15])]
)
def test_an_upgrades_backups_and_the_operators_do_not_displace_each_other(tmp_path, ending, days):
    def backup(day, ending="", cluster="1a2b3c4d"):
        (path := tmp_path / f"cluster-{cluster}-202601{day:02}T000000Z{ending}.tar").touch()
        return path

    made = {day: backup(day) for day in OWN}
    made |= {day: backup(day, f"-before-1.{day}") for day in OF_EARLIER_UPGRADES}
    made |= {day: backup(day, "-before-1.34") for day in OF_THIS_ONE}
    backup(0, ending, cluster="another0")
    backup(0, "-renamed")

    assert surplus(backup(30, ending)) == [str(made[day]) for day in days]
