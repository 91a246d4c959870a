{{- define "runrig.registrySettings" -}}
version: "0.1"
http: {addr: ":5000", relativeurls: true}
# No cache of descriptors: it would still promise blobs that garbage collection had removed.
storage:
  filesystem: {rootdirectory: /var/lib/registry}
  delete: {enabled: true}
  maintenance: {readonly: {enabled: {{ .Values.registry.readOnly }}}}
auth:
  token:
    realm: https://{{ .Values.server.host }}/api/v1/registry/token
    service: runrig-registry
    issuer: runrig
    rootcertbundle: /trust/runrig.pem
{{- end }}

{{- with .Values.registry }}
{{- if .enabled }}
{{- if not $.Values.server.enabled }}
{{- fail "registry.enabled needs the server, which is its token service: add --set server.enabled=true" }}
{{- end }}
{{- if not .image }}
{{- fail "registry.image is not set: upgrade with --reset-then-reuse-values, not --reuse-values" }}
{{- end }}
{{- $host := required "registry.host is not set: give the name at which people and nodes reach the registry" .host }}
{{- if or (not (regexMatch "^[a-z0-9-]+([.][a-z0-9-]+)+$" $host)) (eq $host $.Values.server.host) }}
{{- fail "registry.host must be a host's name, other than the server's: give one like images.example.org" }}
{{- end }}
{{- $name := printf "%s-registry" $.Release.Name }}
{{- $settings := include "runrig.registrySettings" $ }}
{{- $locked := "{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
data:
  config.yml: |
    {{- $settings | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "runrig.labels" "registry" | nindent 4 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "runrig.labels" "registry" | nindent 6 }}
  template:
    metadata:
      labels: {{- include "runrig.labels" "registry" | nindent 8 }}
      annotations: {checksum/settings: {{ sha256sum $settings | quote }}}
    spec:
      # For that account's pull secrets. Its token is not mounted.
      serviceAccountName: {{ $.Release.Name }}-server
      automountServiceAccountToken: false
      # Distribution would take a Service's REGISTRY_ variables for settings.
      enableServiceLinks: false
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") .nodeSelector | toJson }}
      tolerations: {{ toJson .tolerations }}
      securityContext:
        runAsUser: 65534
        runAsNonRoot: true
        fsGroup: 65534
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # It fails, and is started again, until the server answers.
        - name: certificate
          image: {{ include "runrig.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command: [sh, -c, "runrig images certificate >/trust/runrig.pem"]
          env: [{name: RUNRIG_URL, value: "http://{{ $.Release.Name }}-server"}]
          resources: {{ toJson .resources }}
          securityContext: {{ $locked }}
          volumeMounts: [{name: trust, mountPath: /trust}]
      containers:
        - name: registry
          image: {{ quote .image }}
          command: [registry, serve, /settings/config.yml]
          ports: [{name: http, containerPort: 5000}]
          readinessProbe: {httpGet: {path: /, port: http}, periodSeconds: 5, timeoutSeconds: 3}
          resources: {{ toJson .resources }}
          securityContext: {{ $locked }}
          volumeMounts:
            - {name: settings, mountPath: /settings, readOnly: true}
            - {name: trust, mountPath: /trust, readOnly: true}
            - {name: images, mountPath: /var/lib/registry}
      volumes:
        - {name: settings, configMap: {name: {{ $name }}}}
        - {name: trust, emptyDir: {}}
        - {name: images, persistentVolumeClaim: {claimName: {{ .storage.existingClaim | default $name | quote }}}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
spec:
  selector: {{- include "runrig.labels" "registry" | nindent 4 }}
  ports: [{name: http, port: 80, targetPort: http}]
{{- if not .storage.existingClaim }}
{{ include "runrig.claim" (list $ $name "ReadWriteOnce" .storage.storageClassName .storage.size) }}
{{- end }}
{{- if .ingress.enabled }}
{{ include "runrig.ingress" (list $name $host (.ingress.className | default $.Values.server.ingress.className) .ingress) }}
{{- end }}
{{- end }}
{{- end }}
