"""HAProxy as the controlPlaneEndpoint."""

import shutil

from tests.support.debian_programs import haproxy_files

_CONFIG = """
defaults
  mode tcp
  timeout connect 2s
  timeout client 1h
  timeout server 1h
  option redispatch
listen statistics
  bind :8404
  mode http
  stats uri /
listen api
  bind :6443
  balance first
  option httpchk GET /healthz
  default-server check check-ssl verify none inter 2s rise 1 maxconn 1000
"""


def start(host, **servers):
    """It prefers the first that works."""
    shutil.copytree(haproxy_files(), host.outside("/opt/haproxy"))
    lines = (f"  server {name} {server.address}:6443\n" for name, server in servers.items())
    host.write("/etc/haproxy.cfg", _CONFIG + "".join(lines))
    host.sh("cd /opt/haproxy/usr; LD_LIBRARY_PATH=$(echo $PWD/lib/*-linux-gnu) sbin/haproxy -D -f /etc/haproxy.cfg")
