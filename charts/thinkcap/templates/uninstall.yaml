{{- /*
A finalizer keeps each worker pod until the operator has counted its GPU time. With the operator
gone, this hook takes the finalizers off, so that pods and namespaces can still be deleted.

`lookup` finds nothing under `helm template`, whose output is applied with no regard to hooks.
*/ -}}
{{- if lookup "v1" "ServiceAccount" .Release.Namespace "" }}
{{- $name := printf "%s-release" (include "thinkcap.fullname" .) }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "thinkcap.labels" . | nindent 4 }}
  annotations: {{- toYaml $hook | nindent 4 }}
{{ include "thinkcap.grant" (dict "root" . "account" $name "name" (printf "%s-release" (include "thinkcap.clusterName" .)) "namespaces" .Values.namespaces "annotations" $hook "rules" `- {apiGroups: [""], resources: [pods], verbs: [list, patch]}`) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "thinkcap.labels" . | nindent 4 }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
    helm.sh/hook-weight: "1"
spec:
  activeDeadlineSeconds: 120
  template:
    spec:
      restartPolicy: OnFailure
      serviceAccountName: {{ $name }}
      {{- include "thinkcap.podSpec" . | nindent 6 }}
      containers:
        - {{ include "thinkcap.container" . | indent 10 | trim }}
          args: [release]
{{- end }}
