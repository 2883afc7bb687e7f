"""Three control planes behind a load balancer and two workers, with a Deployment that has a disruption budget."""

from tests.scenarios.rig import balancer, bare, workloads

NAMES = ("cp1", "cp2", "cp3", "w1", "w2")


def build(lab, controller, documents):
    """Returns the hosts, and a sixth that has the load balancer and an admin's kubeconfig."""
    *hosts, client = bare.blank_hosts(lab, 1, 2, 3, 11, 12, 21)
    balancer.start(client, **{it.name: it for it in hosts[:3]})
    documents["ClusterConfiguration"]["controlPlaneEndpoint"] = f"{client.address}:6443"
    controller.variables["cleanjoin_kubeadm_config"] = [*documents.values()]
    controller.inventory(*NAMES)
    for host in hosts:
        host.install_network_plugin()
    controller.play("cluster").expect(**dict.fromkeys(NAMES, "committed"))
    bare.make_an_admin(client, hosts[0])
    workloads.deploy(hosts[0], replicas=3, at_least=2)
    return hosts, client
