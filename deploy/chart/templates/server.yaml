{{- with .Values.server }}
{{- if .enabled }}
{{- $name := printf "%s-server" $.Release.Name }}
{{- $host := required "server.host is not set: give the name at which people reach the server" .host }}
{{- $secret := required "server.secret is not set: name a Secret with RUNRIG_DATABASE_URL, RUNRIG_SECRET_KEY and RUNRIG_ADMIN_TOKEN" .secret }}
{{- $several := gt (int .replicas) 1 }}
{{- /* An upgrade with --reuse-values has none of these. */}}
{{- $data := .data | default dict }}
{{- $registry := $.Values.registry | default dict }}
{{- $ssh := merge (deepCopy (.ssh | default dict)) (dict "type" "ClusterIP" "port" 22) }}
{{- $web := .web | default dict }}
{{- if and $web.domain $web.url }}
{{- fail "server.web.domain and server.web.url are both set: keep one" }}
{{- end }}
{{- $webUrl := $web.url | default (and $web.domain (printf "https://p{port}.%s" $web.domain)) }}
{{- $webPorts := untilStep 7470 (add 7470 ($web.ports | default 30) | int) 1 }}
{{- /* Whoever made the logs' claim by hand may have no class from which to make another. */}}
{{- $withLogs := and .logs.existingClaim (not $data.existingClaim) (not $data.storageClassName) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "runrig.labels" "server" | nindent 4 }}
spec:
  replicas: {{ .replicas }}
  # One replica's volume may not attach to a second node.
  # Helm can take away only a rollingUpdate that it set, and none may stay beside Recreate.
  strategy: {{ ternary "{type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}" "{type: Recreate}" $several }}
  selector:
    matchLabels: {{- include "runrig.labels" "server" | nindent 6 }}
  template:
    metadata:
      labels: {{- include "runrig.labels" "server" | nindent 8 }}
    spec:
      # It reaches every cluster, this one too, by the credentials that `runrig clusters add` gave it.
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") .nodeSelector | toJson }}
      tolerations: {{ toJson .tolerations }}
      securityContext:
        runAsUser: 65534
        runAsNonRoot: true
        fsGroup: 65534
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "runrig.labels" "server" | nindent 14 }}
      containers:
        - name: server
          image: {{ include "runrig.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command: [runrig]
          args:
            - up
            - --no-local
            - --host=0.0.0.0
            - --port=7460
            - --url=https://{{ $host }}
            - --ssh-port=7462
            - --web-ports={{ if $webUrl }}7470-{{ last $webPorts }}{{ else }}off{{ end }}
          env:
            - {name: RUNRIG_HOME, value: /var/lib/runrig}
            - {name: RUNRIG_TRUSTED_PROXIES, value: {{ quote .trustedProxies }}}
            - {name: RUNRIG_OIDC_ISSUER, value: {{ quote .oidc.issuer }}}
            - {name: RUNRIG_OIDC_CLIENT_ID, value: {{ quote .oidc.clientId }}}
            - {name: RUNRIG_SSH_ADDRESS, value: "{{ $ssh.host | default $host }}:{{ int $ssh.port }}"}
            {{- with $webUrl }}
            - {name: RUNRIG_WEB_URL, value: {{ quote . }}}
            {{- end }}
            {{- with $registry.host }}
            - {name: RUNRIG_REGISTRY, value: {{ quote . }}}
            {{- end }}
            {{- if $registry.enabled }}
            - {name: RUNRIG_REGISTRY_URL, value: "http://{{ $.Release.Name }}-registry"}
            {{- end }}
            {{- with $registry.buildImage }}
            - {name: RUNRIG_BUILD_IMAGE, value: {{ quote . }}}
            {{- end }}
            # Named one by one, so that a pod does not start without them and keep its records in itself.
            {{- range list "RUNRIG_DATABASE_URL" "RUNRIG_SECRET_KEY" "RUNRIG_ADMIN_TOKEN" }}
            - {name: {{ . }}, valueFrom: {secretKeyRef: {name: {{ quote $secret }}, key: {{ . }}}}}
            {{- end }}
          envFrom: [{secretRef: {name: {{ quote $secret }}}}]
          ports: [{name: http, containerPort: 7460}, {name: ssh, containerPort: 7462}]
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, timeoutSeconds: 3}
          resources: {{ toJson .resources }}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: home, mountPath: /var/lib/runrig}
            - {name: logs, mountPath: /var/lib/runrig/logs}
            {{- if $withLogs }}
            - {name: logs, mountPath: /var/lib/runrig/data, subPath: data}
            {{- else }}
            - {name: data, mountPath: /var/lib/runrig/data}
            {{- end }}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {medium: Memory}}
        - {name: logs, persistentVolumeClaim: {claimName: {{ .logs.existingClaim | default (printf "%s-logs" $name) | quote }}}}
        {{- if not $withLogs }}
        - {name: data, persistentVolumeClaim: {claimName: {{ $data.existingClaim | default (printf "%s-data" $name) | quote }}}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
spec:
  selector: {{- include "runrig.labels" "server" | nindent 4 }}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $.Release.Name }}-ssh
  annotations: {{ $ssh.annotations | default dict | toJson }}
spec:
  type: {{ $ssh.type }}
  selector: {{- include "runrig.labels" "server" | nindent 4 }}
  ports:
    - name: ssh
      port: {{ int $ssh.port }}
      targetPort: ssh
      {{- if eq $ssh.type "NodePort" }}
      nodePort: {{ int $ssh.port }}
      {{- end }}
{{- if $webUrl }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $.Release.Name }}-web
spec:
  selector: {{- include "runrig.labels" "server" | nindent 4 }}
  ports:
    {{- range $webPorts }}
    - {name: http-{{ . }}, port: {{ . }}}
    {{- end }}
{{- end }}
{{- if $web.domain }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $.Release.Name }}-web
  annotations: {{ toJson .ingress.annotations }}
spec:
  {{- with .ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - secretName: {{ $web.tlsSecret | default (printf "%s-web-tls" $.Release.Name) | quote }}
      hosts:
        {{- range $webPorts }}
        - p{{ . }}.{{ $web.domain }}
        {{- end }}
  rules:
    {{- range $webPorts }}
    - host: p{{ . }}.{{ $web.domain }}
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: {{ $.Release.Name }}-web, port: {number: {{ . }}}}}}]
    {{- end }}
{{- end }}
{{- $mode := ternary "ReadWriteMany" "ReadWriteOnce" $several }}
{{- if not .logs.existingClaim }}
{{ include "runrig.claim" (list $ (printf "%s-logs" $name) $mode .logs.storageClassName .logs.size) }}
{{- end }}
{{- if not (or $withLogs $data.existingClaim) }}
{{ include "runrig.claim" (list $ (printf "%s-data" $name) $mode ($data.storageClassName | default .logs.storageClassName) ($data.size | default "100Gi")) }}
{{- end }}
{{- if .ingress.enabled }}
{{ include "runrig.ingress" (list $name $host .ingress.className .ingress) }}
{{- end }}
{{- end }}
{{- end }}
