from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description:
      - Path of a kubeconfig on the host that runs the module. The other connection options override what it says.
      - On a control plane the default is C(/etc/kubernetes/admin.conf). Unless O(host) is given, the module
        then addresses that host's own API server, with no proxy, since the C(controlPlaneEndpoint) may be down.
      - Elsewhere, or with O(context), the default is E(KUBECONFIG) or C(~/.kube/config).
        With O(host) and credentials, and no O(context), none is needed or looked for.
      - Can also be set with E(K8S_AUTH_KUBECONFIG).
    type: path
  context:
    description:
      - The kubeconfig's context, if not its current one.
      - Can also be set with E(K8S_AUTH_CONTEXT).
    type: str
  host:
    description:
      - The API server's C(https://) URL.
      - Can also be set with E(K8S_AUTH_HOST).
    type: str
  api_key:
    description:
      - A bearer token, used in place of the kubeconfig's user.
      - Can also be set with E(K8S_AUTH_API_KEY).
    type: str
  ca_cert:
    description:
      - Path of the CA certificate that the API server is verified against.
      - Can also be set with E(K8S_AUTH_CA_CERT) or E(K8S_AUTH_SSL_CA_CERT).
    type: path
    aliases: [ssl_ca_cert]
  client_cert:
    description:
      - Path of a client certificate, used in place of the kubeconfig's user. Requires O(client_key).
      - Can also be set with E(K8S_AUTH_CLIENT_CERT) or E(K8S_AUTH_CERT_FILE).
    type: path
    aliases: [cert_file]
  client_key:
    description:
      - Path of the key for O(client_cert).
      - Can also be set with E(K8S_AUTH_CLIENT_KEY) or E(K8S_AUTH_KEY_FILE).
    type: path
    aliases: [key_file]
  validate_certs:
    description:
      - Whether to verify the API server's certificate. It is verified unless this option or the kubeconfig says no.
      - Can also be set with E(K8S_AUTH_VALIDATE_CERTS) or E(K8S_AUTH_VERIFY_SSL).
    type: bool
    aliases: [verify_ssl]
  transport:
    description: How to reach the API server.
    type: str
    choices:
      auto: V(kubectl) where that program is present, otherwise V(kubernetes). A control plane needs neither.
      kubectl: The C(kubectl) program.
      kubernetes: The Python library C(kubernetes).
    default: auto
requirements:
  - kubectl, or the Python library kubernetes
"""
