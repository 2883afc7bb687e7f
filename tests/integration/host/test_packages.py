"""A real apt and a real dnf, judged by their databases and by the files."""

import os

import pytest

from tests.lab.commands import CommandFailed
from tests.support.package_managers import system, throw_away

pytestmark = pytest.mark.exhaustive

OLD, NEW, NAMES = "1.33.1", "1.33.10", ["kubeadm", "kubelet"]
INSTALL = f"it.install({NAMES}, '{NEW}')"
KEEP, PUT_BACK = "it.keep('kubelet', kept)", "it.put_back('kubelet', kept)"
DNF = os.environ.get("CLEANJOIN_DNF", "trixie dnf dnf-plugins-core").split()  # or "sid dnf5"


@pytest.fixture(params=["apt", "dnf"])
def host(request, tmp_path):
    with throw_away(system(*DNF), tmp_path, request.param == "apt") as host:
        host.publish(OLD, *NAMES)
        host.sh("dpkg --install /srv/*.deb" if host.is_apt else "rpm --install /srv/*.rpm")
        host.publish(NEW, *NAMES)
        host.python("it.refresh()")
        yield host


def test_a_version_is_refused_until_the_repository_has_it(host):
    with pytest.raises(CommandFailed, match=r"Refusal: (apt|dnf) has no kubeadm 1\.33\.11\. "):
        host.python("it.download(['kubeadm'], '1.33.11')")
    host.publish("1.33.11", "kubeadm")
    host.python("it.refresh(); it.download(['kubeadm'], '1.33.11')")
    assert host.state("kubeadm") == (OLD, OLD)


def test_the_named_package_gets_the_named_version_though_another_repository_is_broken(host):
    host.publish("1.33.11", *NAMES)
    if host.is_apt:
        host.sh("echo 'deb [trusted=yes] copy:/gone ./' >> /etc/apt/sources.list")
    else:
        host.sh(r"printf '[gone]\nbaseurl=file:///gone\nskip_if_unavailable=False\n' > /etc/yum.repos.d/gone.repo")
    host.python(f"it.refresh(); it.download({NAMES}, '{NEW}'); it.install(['kubeadm'], '{NEW}')")
    assert [*map(host.state, NAMES)] == [(NEW, NEW), (OLD, OLD)]


def test_what_is_downloaded_is_installed_in_two_steps_with_no_repository(host):
    with host.serving():
        host.python(f"it.refresh(); it.download({NAMES}, '{NEW}')")
    for name in NAMES:
        host.python(f"it.install(['{name}'], '{NEW}')")
        assert host.state(name) == (NEW, NEW)


def test_a_held_package_is_installed_and_put_back_and_stays_held(host):
    host.sh("apt-mark hold kubelet" if host.is_apt else "dnf --setopt='disable_excludes=all,*' versionlock add kubelet")
    holds = "apt-mark showhold" if host.is_apt else "dnf --quiet versionlock list"
    before = host.sh(holds)
    assert "kubelet" in before
    for code, version in ((f"{KEEP}; it.download({NAMES}, '{NEW}'); {INSTALL}", NEW), (PUT_BACK, OLD)):
        host.python(f"held = it.held({NAMES}); {code}; it.hold(held)")
        assert (host.state("kubelet"), host.sh(holds)) == ((version, version), before)


def test_the_way_back_needs_no_repository_and_can_be_taken_twice(host):
    host.python(f"{KEEP}; {INSTALL}")
    host.sh("rm -r /srv/*")
    for _ in range(2):
        host.python(PUT_BACK)
        assert host.state("kubelet") == (OLD, OLD)


def test_only_apt_puts_back_a_package_that_the_repository_had_dropped(host):
    host.withdraw(OLD)
    host.python(f"{KEEP}; {INSTALL}")
    if host.is_apt:
        host.python(PUT_BACK)
    else:
        with pytest.raises(CommandFailed, match="Failure: no repository had the earlier package"):
            host.python(PUT_BACK)
    assert host.state("kubelet") == ((OLD, OLD) if host.is_apt else (NEW, NEW))


def test_the_way_back_waits_for_the_lock(host):
    host.python(f"{KEEP}; {INSTALL}")
    lock = "/var/lib/dpkg/lock-frontend" if host.is_apt else "/var/lib/rpm/.rpm.lock"
    take = f"import fcntl, threading; lock = open('{lock}', 'w'); fcntl.lockf(lock, fcntl.LOCK_EX)"
    host.python(f"{take}; threading.Timer(3, lock.close).start(); {PUT_BACK}")
    assert host.state("kubelet") == (OLD, OLD)


def test_a_program_that_was_put_back_alone_is_installed_again(host):
    host.python(INSTALL)
    host.sh(f"echo {OLD} > /usr/bin/kubelet")
    host.python(f"it.download({NAMES}, '{NEW}'); {INSTALL}")
    assert host.state("kubelet") == (NEW, NEW)


@pytest.mark.parametrize("settings", ["edited", f"as in {OLD}"])
def test_settings_stay_through_an_upgrade_its_revert_and_the_next(host, settings):
    host.sh(f"echo {settings} > /etc/kubelet")
    for code in (f"{KEEP}; {INSTALL}", PUT_BACK, INSTALL):
        host.python(code)
        assert host.sh("cat /etc/kubelet") == settings


def test_a_program_counts_as_installed_only_if_the_first_that_is_found_is_its_packages(host):
    host.sh("cd /usr/local/bin; cp /usr/bin/kubelet .; cp kubelet kubectl; ln -s /usr/bin/kubeadm")
    found = host.python("print(type(it).__name__, *map(has_installed, ['kubeadm', 'kubelet', 'kubectl']))")
    assert found == f"{'Apt' if host.is_apt else 'Dnf'} True False False"
    host.sh("dpkg --remove kubelet" if host.is_apt else "rpm --erase kubelet")
    with pytest.raises(CommandFailed, match="Refusal: Neither apt nor dnf has the package kubelet"):
        host.python("manager_of('kubelet')")
