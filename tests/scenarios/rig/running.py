"""What runs on a host and from which files, to compare before and after a change."""

FILES = """
    find /etc/kubernetes /var/lib/kubelet/*.yaml /var/lib/kubelet/*.env /usr/bin/kube* -type f \\
        ! -path '/etc/kubernetes/tmp/*' -exec sha256sum {} + -exec stat -c '%n %a %U' {} + | sort
"""


def files(host):
    return host.sh(FILES).stdout.splitlines()


def processes(host):
    """The ID of the kubelet's and of each component's."""
    listed = host.sh("ps -eo comm=,pid=").stdout.splitlines()
    return dict(line.split() for line in listed if line.startswith(("kube-", "kubelet", "etcd ")))


def restarted(host, earlier):
    now = processes(host)
    assert now.keys() == earlier.keys()
    return {name for name in now if now[name] != earlier[name]}


def flags(host, program):
    return host.sh(f"tr '\\0' ' ' < /proc/{processes(host)[program]}/cmdline").stdout
