{{- /* It makes no object, and refuses an upgrade that would do harm before anything has changed. */}}

{{- /* Helm leaves CRDs as they are, and an API server drops the fields that they lack without a word. */}}
{{- define "runrig.checkSchema" }}
{{- $wanted := index . 0 }}
{{- $present := index . 1 }}
{{- $path := index . 2 }}
{{- if not $present }}
{{- fail (printf "the cluster's CRDs lack %s: first run `kubectl apply --server-side --force-conflicts -f deploy/chart/crds`" $path) }}
{{- end }}
{{- range $name, $field := $wanted.properties }}
{{- include "runrig.checkSchema" (list $field (get ($present.properties | default dict) $name) (printf "%s.%s" $path $name)) }}
{{- end }}
{{- range $key, $each := pick $wanted "items" "additionalProperties" }}
{{- include "runrig.checkSchema" (list $each (get $present $key) $path) }}
{{- end }}
{{- end }}

{{- range $file, $text := .Files.Glob "crds/*.yaml" }}
{{- $crd := toString $text | fromYaml }}
{{- with lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- $schemas := list (first $crd.spec.versions).schema.openAPIV3Schema (first .spec.versions).schema.openAPIV3Schema }}
{{- include "runrig.checkSchema" (append $schemas $crd.spec.names.kind) }}
{{- end }}
{{- end }}
