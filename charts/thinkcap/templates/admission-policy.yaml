{{- if .Values.admissionPolicy.enabled }}
{{- /* An expression can afford two authorization checks and a policy 28, so each has its own. */}}
{{- $mostSecrets := 20 }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "thinkcap.clusterName" . }}
  labels: {{- include "thinkcap.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  # Defaults are spelled out, since a server-side apply would otherwise conflict with them.
  matchConstraints:
    matchPolicy: Equivalent
    objectSelector: {}
    resourceRules:
      - apiGroups: [thinkcap.dev]
        apiVersions: ["*"]
        resources: [budgetcampaigns]
        operations: [CREATE, UPDATE]
        scope: "*"
    {{- with .Values.namespaces }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
    {{- else }}
    namespaceSelector: {}
    {{- end }}
  matchConditions:
    # Whoever approves a purchase, raises the limit or suspends a campaign needs none of its Secrets.
    - name: names-or-redirects-something
      expression: >-
        oldObject == null || object.spec.models != oldObject.spec.models ||
        object.spec.benchmarks != oldObject.spec.benchmarks || object.spec.store != oldObject.spec.store
        {{- range list "hubToken" "imagePullSecrets" "cacheClaimName" "podLabels" "podAnnotations" }} ||
        object.spec.execution.?{{ . }} != oldObject.spec.execution.?{{ . }}
        {{- end }}
  variables:
    - name: execution
      expression: object.spec.execution
    - name: named
      expression: >-
        (object.spec.models.map(m, m.?apiKey.name.orValue('')) +
        object.spec.models.map(m, m.?ca.name.orValue('')) +
        object.spec.benchmarks.map(b, b.?judge.apiKey.name.orValue('')) +
        variables.execution.?imagePullSecrets.orValue([]).map(s, s.name) +
        [variables.execution.?hubToken.name.orValue(''), object.spec.store.?secretName.orValue('')])
        .filter(name, name != '').map(name, string(name))
    - name: secrets
      expression: variables.named.transformList(i, name, variables.named.indexOf(name) == i, name)
    - name: claims
      expression: >-
        [object.spec.store.?claimName.orValue(''), variables.execution.?cacheClaimName.orValue('')]
        .filter(name, name != '')
    - name: forbidden
      expression: >-
        (variables.execution.?podLabels.orValue({}).map(key, key) +
        variables.execution.?podAnnotations.orValue({}).map(key, key))
        .filter(key, {{ concat (list "thinkcap.dev/") .Values.admissionPolicy.forbiddenPodMetadata | toJson }}.exists(start, key.startsWith(start)))
  validations:
    - expression: size(variables.forbidden) == 0
      messageExpression: >-
        'a campaign may not set ' + string(variables.forbidden[0]) + ' on its pods; remove it'
      reason: Forbidden
    - expression: >-
        size(variables.secrets) <= {{ $mostSecrets }} ||
        authorizer.group('').resource('secrets').namespace(request.namespace).check('get').allowed()
      message: only someone who may get every Secret of the namespace may name more than {{ $mostSecrets }}
      reason: Forbidden
    {{- range $kind := list (list "secrets" "secrets" "Secret" $mostSecrets) (list "claims" "persistentvolumeclaims" "claim" 2) }}
    {{- $list := printf "variables.%s" (first $kind) }}
    {{- range $i := until (last $kind) }}
    - expression: >-
        size({{ $list }}) <= {{ $i }} ||
        authorizer.group('').resource('{{ index $kind 1 }}').namespace(request.namespace)
        .name({{ $list }}[{{ $i }}]).check('get').allowed()
      messageExpression: >-
        'you may not get the {{ index $kind 2 }} ' + string({{ $list }}[{{ $i }}]) + ', so your campaign may not use it'
      reason: Forbidden
    {{- end }}
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "thinkcap.clusterName" . }}
  labels: {{- include "thinkcap.labels" . | nindent 4 }}
spec:
  policyName: {{ include "thinkcap.clusterName" . }}
  validationActions: [Deny]
{{- end }}
