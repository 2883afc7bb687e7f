# What kubeadm needs on the lab's hosts, with either cgroup version. Host n1 is the control-plane endpoint.
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
nodeRegistration:
  imagePullPolicy: Never
  ignorePreflightErrors: [SystemVerification]  # A host has no /boot and no kernel modules to inspect.
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
nodeRegistration:
  imagePullPolicy: Never
  ignorePreflightErrors: [SystemVerification]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
controlPlaneEndpoint: 10.77.0.1:6443
etcd:
  local:
    imageTag: 3.5.16-0
# The lab has no images for these two.
proxy:
  disabled: true
dns:
  disabled: true
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
# A host may not lower an OOM score or raise a limit.
oomScoreAdj: 0
featureGates:
  KubeletInUserNamespace: true
# The disk is the real machine's, however full, and a collected image could not be pulled again.
evictionHard:
  nodefs.available: "0%"
  imagefs.available: "0%"
imageGCHighThresholdPercent: 100
