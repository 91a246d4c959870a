{{- $name := .Release.Name }}
{{- range $account := list "operator" "agent" "holder" "server" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}-{{ $account }}
{{- with $.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
---
{{- if ne $account "holder" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-{{ $account }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-{{ $account }}}
subjects: [{kind: ServiceAccount, namespace: {{ $.Release.Namespace }}, name: {{ $name }}-{{ $account }}}]
---
{{- end }}
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-agent
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [runrig.dev], resources: [devices], verbs: [list, watch, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-operator
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [services], verbs: [list, watch, create, delete]}
  - {apiGroups: [resource.nvidia.com], resources: [computedomains], verbs: [list, watch, create, delete]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch, create]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch, create]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create]}
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    resourceNames: [runrig-projects-apart]
    verbs: [list, watch, patch, delete]
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [list, watch, create]}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [{{ $name }}-project, {{ $name }}-instances]
    verbs: [bind]
  - {apiGroups: [runrig.dev], resources: [policies, devices, instancetypes, projects, workloads], verbs: [list, watch]}
  - {apiGroups: [runrig.dev], resources: [workloads], verbs: [get]}
  - {apiGroups: [runrig.dev], resources: [devices, instancetypes], verbs: [create]}
  - {apiGroups: [runrig.dev], resources: [devices, policies], verbs: [delete]}
  - apiGroups: [runrig.dev]
    resources: [policies/status, devices/status, instancetypes/status, projects/status, workloads/status]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-operator
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch, create, update]}
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [default-mig-parted-config], verbs: [patch]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch, create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-operator}
subjects: [{kind: ServiceAccount, namespace: {{ .Release.Namespace }}, name: {{ $name }}-operator}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-server
rules:
  - {apiGroups: [runrig.dev], resources: [policies, devices, instancetypes, workloads], verbs: [list, watch]}
  - {apiGroups: [runrig.dev], resources: [policies], verbs: [patch]}
  - {apiGroups: [runrig.dev], resources: [instancetypes], verbs: [create, patch, delete]}
  - {apiGroups: [runrig.dev], resources: [projects], verbs: [get, create]}
---
# The operator binds this to the server in each project's namespace. Bind it to people who use kubectl, too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-project
rules:
  - {apiGroups: [runrig.dev], resources: [workloads], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods, pods/log, events], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
---
# This too, but it is the server's alone: it gets into every pod of the project.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-instances
rules:
  # A WebSocket is a GET, for which newer API servers ask for both.
  - {apiGroups: [""], resources: [pods/exec, pods/portforward], verbs: [get, create]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, create, delete]}
---
# What `runrig clusters kubeconfig` reads. Delete it and upgrade the release to revoke the token.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: {{ $name }}-server
  labels: {{- include "runrig.labels" "server" | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: {{ $name }}-server
