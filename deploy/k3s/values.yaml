# The chart on k3s, as docs/three-machines.md installs it. The server runs beside the cluster, not in it.
image:
  # No registry has this name: each node imports the image from a file.
  repository: localhost/runrig
  pullPolicy: IfNotPresent

storageClass: local-path

# k3s keeps the kubelet's sockets and CDI specs in the usual folders, and containerd's file in its own.
paths:
  containerdConfig: /var/lib/rancher/k3s/agent/etc/containerd/config.toml

metrics:
  dashboards: {enabled: false}  # There is no Grafana to find them.
