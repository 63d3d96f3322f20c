{{- define "thinkcap.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-thinkcap" .Release.Name) (contains "thinkcap" .Release.Name) -}}
{{- $name | replace "." "-" | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{/* For objects outside the release's namespace, so that two releases never share one. */}}
{{- define "thinkcap.clusterName" -}}
{{ include "thinkcap.fullname" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "thinkcap.selectorLabels" -}}
app.kubernetes.io/name: thinkcap
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: operator
{{- end }}

{{- define "thinkcap.labels" -}}
{{ include "thinkcap.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* What the operator reads at its start. */}}
{{- define "thinkcap.settings" -}}
{{ dict "worker" .Values.worker "engines" .Values.engines "jobHistory" .Values.operator.jobHistory "hangSeconds" .Values.operator.hangSeconds "campaignLabels" (default list .Values.campaignLabels) | toPrettyJson }}
{{- end }}

{{/* The part of a pod's spec that the operator and its uninstall hook share. */}}
{{- define "thinkcap.podSpec" -}}
securityContext:
  {{- dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") | merge (deepCopy (default dict .Values.operator.podSecurityContext)) | toYaml | nindent 2 }}
{{- $spec := pick .Values.operator "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- range $key, $value := set $spec "imagePullSecrets" .Values.imagePullSecrets }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "thinkcap.container" -}}
name: operator
image: {{ .Values.operator.image | quote }}
imagePullPolicy: {{ .Values.operator.imagePullPolicy }}
command: [/usr/local/bin/thinkcap-operator]
env:
  - {name: RUST_LOG, value: {{ .Values.operator.logLevel | quote }}}
  {{- with .Values.namespaces }}
  - {name: THINKCAP_NAMESPACES, value: {{ join "," . | quote }}}
  {{- end }}
  - name: POD_NAME
    valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}
resources: {{- toYaml .Values.operator.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/*
Grants .rules to the service account .account: in each of .namespaces, or in the whole cluster when
there are none.
*/}}
{{- define "thinkcap.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespaces) }}
{{- range $namespace := default (list "") .namespaces | uniq }}
{{- $metadata := dict "name" $.name "labels" (include "thinkcap.labels" $.root | fromYaml) }}
{{- with $namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
{{- with $.annotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- $.rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.account }}, namespace: {{ $.root.Release.Namespace | quote }}}
{{- end }}
{{- end }}
