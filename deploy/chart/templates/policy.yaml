{{- $layouts := .Values.migManager.config }}
{{- $inline := printf "%s-mig-parted-config" .Release.Name }}
# `derive`, `drained`, `nfsVolumes`, `queue` and `computeDomains` are left to runrig's commands and to kubectl,
# so that an upgrade does not undo them.
apiVersion: runrig.dev/v1alpha1
kind: Policy
metadata:
  name: runrig
spec:
  agent: {enabled: {{ .Values.agent.enabled }}, nodes: {{ .Values.agent.nodes }}}
  defaultImage: {{ quote .Values.defaultImage }}
  {{- with .Values.buildSeccompProfile }}
  buildSeccompProfile: {{ quote . }}
  {{- end }}
  {{- with .Values.outputGrace }}
  outputGrace: {{ quote . }}
  {{- end }}
  nodeLostAfter: {{ quote .Values.nodeLostAfter }}
  {{- with .Values.storageClass }}
  storageClass: {{ quote . }}
  {{- end }}
  {{- with .Values.networkPolicies }}
  networkPolicies: {{ toJson . }}
  {{- end }}
  migManager:
    enabled: {{ .Values.migManager.enabled }}
    strategy: {{ .Values.migManager.strategy }}
    config:
      name: {{ $layouts.name | default (empty $layouts.data | ternary "default-mig-parted-config" $inline) | quote }}
      default: {{ quote $layouts.default }}
  driver:
    enabled: {{ .Values.driver.enabled }}
    version: {{ quote .Values.driver.version }}
    kernelModuleType: {{ .Values.driver.kernelModuleType }}
    {{- with .Values.driver.kernelModuleConfig.name }}
    kernelModuleConfig: {{ quote . }}
    {{- end }}
    {{- with .Values.driver.secretEnv }}
    secretEnv: {{ quote . }}
    {{- end }}
  toolkit: {enabled: {{ .Values.toolkit.enabled }}, version: {{ quote .Values.toolkit.version }}}
  dcgm: {enabled: {{ .Values.dcgm.enabled }}}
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
{{- if and $layouts.data (not $layouts.name) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $inline }}
data: {{ toJson $layouts.data }}
{{- end }}
