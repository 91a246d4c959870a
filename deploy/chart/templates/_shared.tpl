{{- define "runrig.image" -}}
{{ required "image.repository is not set: build deploy/Containerfile, push it, and add --set image.repository=REGISTRY/runrig" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "runrig.labels" -}}
app.kubernetes.io/name: runrig
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* What each of our containers starts with. It ends in `env`, so that a container can add to that. */}}
{{- define "runrig.container" -}}
image: {{ include "runrig.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
command: [runrig]
env:
  - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
  - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
{{- end }}

{{- define "runrig.scraped" -}}
{{- if and .Values.metrics.enabled .Values.metrics.annotations -}}
{prometheus.io/scrape: "true", prometheus.io/port: "{{ .Values.metrics.port }}"}
{{- else -}}
{}
{{- end }}
{{- end }}

{{/* The last of a container's arguments, and its port. */}}
{{- define "runrig.metrics" -}}
{{- if .Values.metrics.enabled }}
  - "--metrics={{ .Values.metrics.host }}:{{ .Values.metrics.port }}"
ports: [{name: metrics, containerPort: {{ .Values.metrics.port }}}]
{{- end }}
{{- end }}

{{- define "runrig.counters" -}}
{{ .Values.metrics.counters.name | default (printf "%s-counters" .Release.Name) }}
{{- end }}

{{/* The pod of the operator, or of its last task. It takes the chart and more arguments. */}}
{{- define "runrig.operatorPod" -}}
{{- $chart := first . -}}
serviceAccountName: {{ $chart.Release.Name }}-operator
priorityClassName: {{ $chart.Values.operator.priorityClassName | quote }}
nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") $chart.Values.operator.nodeSelector | toJson }}
tolerations: {{ toJson $chart.Values.operator.tolerations }}
securityContext: {runAsUser: 65534, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
containers:
  - name: operator
    {{- include "runrig.container" $chart | nindent 4 }}
    args:
      - operator
      - --name={{ $chart.Release.Name }}
      - --namespace={{ $chart.Release.Namespace }}
      - --pod=$(POD)
      - --image={{ include "runrig.image" $chart }}
      - {{ printf "--driver-image=%s/%s" $chart.Values.driver.repository $chart.Values.driver.image | quote }}
      - {{ printf "--toolkit-image=%s/%s" $chart.Values.toolkit.repository $chart.Values.toolkit.image | quote }}
      {{- range rest . }}
      - {{ . }}
      {{- else }}
      {{- include "runrig.metrics" $chart | indent 4 }}
      {{- end }}
    resources: {{ toJson $chart.Values.operator.resources }}
    securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- end }}

{{/*
A volume that outlives the release. It takes the chart, a name, an access mode, a class and a size.
The mode and class of one that exists cannot change, and Kubernetes would say so only midway through an upgrade.
*/}}
{{- define "runrig.claim" -}}
{{- $name := index . 1 }}
{{- $modes := list (index . 2) }}
{{- $class := index . 3 }}
{{- with (lookup "v1" "PersistentVolumeClaim" (first .).Release.Namespace $name).spec }}
{{- $cure := "copy its files to a new claim, and name that as the existingClaim" }}
{{- if and (has "ReadWriteMany" $modes) (not (has "ReadWriteMany" .accessModes)) }}
{{- fail (printf "the claim %s serves one node alone: keep server.replicas=1, or %s" $name $cure) }}
{{- end }}
{{- if and $class (ne $class (toString .storageClassName)) }}
{{- fail (printf "the claim %s cannot move to the class %s: set its class back, or %s" $name $class $cure) }}
{{- end }}
{{- $modes = .accessModes }}
{{- $class = .storageClassName }}
{{- end -}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: {{ toJson $modes }}
  {{- with $class }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources: {requests: {storage: {{ index . 4 | quote }}}}
{{- end }}

{{/* TLS in front of a Service. It takes the Service's name, a host, a class and the `ingress` values. */}}
{{- define "runrig.ingress" -}}
{{- $name := index . 0 }}
{{- $host := index . 1 }}
{{- $ingress := index . 3 -}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  annotations: {{ toJson $ingress.annotations }}
spec:
  {{- with index . 2 }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls: [{hosts: [{{ quote $host }}], secretName: {{ $ingress.tlsSecret | default (printf "%s-tls" $name) | quote }}}]
  rules:
    - host: {{ quote $host }}
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: {{ $name }}, port: {name: http}}}}]
{{- end }}
