{{- define "thinkcap.rules" -}}
- {apiGroups: [thinkcap.dev], resources: [budgetcampaigns], verbs: [get, list, watch]}
- {apiGroups: [thinkcap.dev], resources: [budgetcampaigns/status], verbs: [update]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, delete]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch, patch, delete]}
- {apiGroups: [""], resources: [pods/status], verbs: [patch]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update]}
- {apiGroups: [""], resources: [events], verbs: [list, watch, create]}
# Only one release at a time runs a namespace's campaigns.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [thinkcap-campaigns], verbs: [get, update]}
# Some clusters ask for this before an object may block the deletion of its owner.
- {apiGroups: [thinkcap.dev], resources: [budgetcampaigns/finalizers], verbs: [update]}
{{- end }}
{{- define "thinkcap.leaseRules" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "thinkcap.fullname" . }}]
  verbs: [get, update, patch]
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ include "thinkcap.fullname" . }}-totals]
  verbs: [get, update]
{{- end }}
{{- $account := include "thinkcap.fullname" . }}
{{- $name := include "thinkcap.clusterName" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "thinkcap.labels" . | nindent 4 }}
{{ include "thinkcap.grant" (dict "root" . "account" $account "name" $name "namespaces" .Values.namespaces "rules" (include "thinkcap.rules" .)) }}
{{ include "thinkcap.grant" (dict "root" . "account" $account "name" (printf "%s-lease" $account) "namespaces" (list .Release.Namespace) "rules" (include "thinkcap.leaseRules" .)) }}
{{- if .Values.crd.install }}
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "create, update, patch, delete, deletecollection" }}
---
# Extends the built-in role. Neither role may write a campaign's status.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: thinkcap-{{ $role }}
  labels:
    {{- include "thinkcap.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - {apiGroups: [thinkcap.dev], resources: [budgetcampaigns], verbs: [{{ $verbs }}]}
{{- end }}
{{- end }}
