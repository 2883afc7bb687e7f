from ansible_collections.cleanjoin.k8s.plugins.module_utils._host.virtual_addresses import fixed_among

LISTING = r"""1: lo    inet 127.0.0.1/8 scope host lo\       valid_lft forever preferred_lft forever
1: lo    inet 10.0.0.103/32 scope global lo\       valid_lft forever preferred_lft forever
2: eth0    inet 10.0.0.100/32 scope global eth0\       valid_lft forever preferred_lft forever
2: eth0    inet 10.0.0.2/24 brd 10.0.0.255 scope global dynamic eth0\       valid_lft 60sec preferred_lft 60sec
2: eth0    inet 10.9.0.100/24 scope global eth0\       valid_lft forever preferred_lft forever
2: eth0    inet 10.0.0.101/24 scope global secondary eth0\       valid_lft forever preferred_lft forever
2: eth0    inet6 fd00::100/64 scope global nodad deprecated \       valid_lft forever preferred_lft 0sec
2: eth0    inet6 fd00::2/64 scope global \       valid_lft forever preferred_lft forever
2: eth0    inet6 fe80::2/64 scope link \       valid_lft forever preferred_lft forever
3: eth1    inet 192.0.2.2/32 scope global eth1\       valid_lft forever preferred_lft forever
3: eth1    inet 192.0.2.100/32 scope global eth1\       valid_lft forever preferred_lft forever
3: eth1    inet6 fd01::100/64 scope global \       valid_lft forever preferred_lft forever
3: eth1    inet6 fd01::2/64 scope global \       valid_lft forever preferred_lft forever
4: vrrp.51    inet 10.0.0.102/24 scope global vrrp.51\       valid_lft forever preferred_lft forever
"""


def test_only_an_interfaces_own_address_stays_with_the_host():
    virtual = ("10.0.0.100", "10.0.0.101", "10.0.0.102", "10.0.0.103", "10.9.0.100", "192.0.2.100", "fd00::100")
    fixed = ("10.0.0.2", "192.0.2.2", "fd00::2")
    assert fixed_among(LISTING) == dict.fromkeys(virtual, False) | dict.fromkeys(fixed, True)
