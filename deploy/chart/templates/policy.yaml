# `derive` is left to `runrig clusters set`, so that an upgrade does not undo it.
apiVersion: runrig.dev/v1alpha1
kind: Policy
metadata:
  name: runrig
spec:
  agent: {enabled: {{ .Values.agent.enabled }}, nodes: {{ .Values.agent.nodes }}}
  defaultImage: {{ quote .Values.defaultImage }}
  nodeLostAfter: {{ quote .Values.nodeLostAfter }}
  nodeSelector:
    kubernetes.io/os: linux
    {{- range $key, $value := omit .Values.nodeSelector "kubernetes.io/os" }}
    {{ quote $key }}: {{ quote $value }}
    {{- end }}
  tolerations: {{ toJson .Values.tolerations }}
---
apiVersion: runrig.dev/v1alpha1
kind: Project
metadata:
  name: default
spec: {}
