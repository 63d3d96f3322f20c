# Made by `make crd` from the types in crds/. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: budgetcampaigns.thinkcap.dev
spec:
  group: thinkcap.dev
  names:
    kind: BudgetCampaign
    plural: budgetcampaigns
    shortNames:
    - bc
    singular: budgetcampaign
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      priority: 0
      type: string
    - jsonPath: .status.progress
      name: Cells
      priority: 0
      type: string
    - jsonPath: .status.verdict
      name: Advice
      priority: 0
      type: string
    - jsonPath: .spec.purchase
      name: Purchase
      priority: 0
      type: string
    - jsonPath: .status.usage.gpuHours
      name: GPU-hours
      priority: 0
      type: number
    - jsonPath: .status.usage.cost
      name: Cost
      priority: 0
      type: number
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 0
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      priority: 0
      type: date
    - jsonPath: .spec.execution.maxGpuHours
      name: Limit
      priority: 1
      type: number
    - jsonPath: .status.freeze.sha256
      name: Freeze
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Runs a cheap probe of each model on each benchmark, freezes forecasts for the expensive
          thinking budgets, and then runs those that `purchase` allows.
        properties:
          spec:
            description: |-
              Runs a cheap probe of each model on each benchmark, freezes forecasts for the expensive
              thinking budgets, and then runs those that `purchase` allows.
            properties:
              approved:
                description: >-
                  Targets that are bought in full, whatever `purchase` says. It can be changed
                  later.
                items:
                  description: One target cell.
                  properties:
                    benchmark:
                      description: The name of one of `benchmarks`.
                      maxLength: 63
                      type: string
                    budget:
                      description: One of `budgets.targets`.
                      format: uint32
                      maximum: 1048576
                      minimum: 0
                      type: integer
                    model:
                      description: The name of one of `models`.
                      maxLength: 63
                      type: string
                  required:
                  - benchmark
                  - budget
                  - model
                  type: object
                maxItems: 1000
                minItems: 0
                type: array
              benchmarks:
                description: The benchmarks to measure them on.
                items:
                  description: A set of questions with checkable answers.
                  properties:
                    examples:
                      description: Questions with their answers, which are given as earlier turns before each item.
                      items:
                        description: A question and its answer, shown to the model as an earlier turn.
                        properties:
                          answer:
                            description: The whole reply, as the model should write one.
                            maxLength: 4096
                            type: string
                          question:
                            description: It is put in the prompt as an item's question is.
                            maxLength: 4096
                            type: string
                        required:
                        - answer
                        - question
                        type: object
                      maxItems: 16
                      minItems: 1
                      type: array
                    fields:
                      description: Which columns to read. Usual names are found by themselves.
                      nullable: true
                      properties:
                        answer:
                          description: The right answer, or for the `code` grader the tests.
                          nullable: true
                          type: string
                        answerForm:
                          description: >-
                            How `answer` names one of the `choices`. Needed only where the file could mean
                            either of two.
                          enum:
                          - Letter
                          - Text
                          - FromZero
                          - FromOne
                          - null
                          nullable: true
                          type: string
                        choices:
                          description: |-
                            Multiple choice: one column that lists the options, or a column for each. `[]` asks the
                            question without options.
                          items:
                            type: string
                          nullable: true
                          type: array
                        id:
                          description: >-
                            Names the item. By default an id column, or else the item's position, which
                            `""` asks for.
                          nullable: true
                          type: string
                        question:
                          description: The question.
                          nullable: true
                          type: string
                        wrongAnswers:
                          description: "Multiple choice, instead of `choices`: the wrong options, when `answer` is the right one's text."
                          items:
                            type: string
                          nullable: true
                          type: array
                      type: object
                    grader:
                      description: How answers are graded. By default the narrowest grader that fits every answer.
                      enum:
                      - integer
                      - math
                      - choice
                      - text
                      - code
                      - judge
                      - null
                      nullable: true
                      type: string
                    judge:
                      description: The model that the `judge` grader asks.
                      nullable: true
                      properties:
                        apiKey:
                          description: The endpoint's API key. `thinkcap run` reads `THINKCAP_JUDGE_API_KEY` instead.
                          nullable: true
                          properties:
                            key:
                              description: The key inside it.
                              type: string
                            name:
                              description: The Secret's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        endpoint:
                          description: The address of a server with OpenAI's chat API, such as `http://judge:8000/v1`.
                          maxLength: 4096
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: start it with http:// or https://
                            rule: self.matches('^https?://')
                          - message: credentials do not belong in an address; use apiKey
                            rule: "!self.contains('@')"
                        model:
                          description: The model's name at that server. Stored verdicts are reused under the same name.
                          maxLength: 4096
                          minLength: 1
                          type: string
                      required:
                      - endpoint
                      - model
                      type: object
                      x-kubernetes-validations:
                      - message: >-
                          model defines the experiment and cannot change; apply a new campaign, which
                          reuses the records
                        rule: "has(self.model) ? has(oldSelf.model) && self.model == oldSelf.model : !has(oldSelf.model)"
                    limit:
                      description: Uses only the first so many items.
                      format: uint32
                      maximum: 4294967295
                      minimum: 1
                      nullable: true
                      type: integer
                    name:
                      description: Names the benchmark in results.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-A-Za-z0-9._]*[A-Za-z0-9])?$
                      type: string
                    preset:
                      description: Fills in the fields that are left out.
                      enum:
                      - aime-2024
                      - aime-2025
                      - math-500
                      - gpqa-diamond
                      - gsm8k
                      - hmmt-feb-2025
                      - mmlu-pro
                      - olympiadbench
                      - bbh
                      - humaneval-plus
                      - mbpp-plus
                      - livecodebench-v6
                      - null
                      nullable: true
                      type: string
                    prompt:
                      description: |-
                        What the model is asked. `{question}`, `{choices}` and the name of any column in braces are
                        filled in. By default the grader's usual instruction is added to the question.
                      maxLength: 4096
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: put {question}, or a column's name in braces, in it
                        rule: self.matches('[{][\\pL_]')
                    seeds:
                      description: Samples of each item. By default the preset's, or 4.
                      format: uint32
                      maximum: 1024
                      minimum: 1
                      nullable: true
                      type: integer
                    source:
                      description: |-
                        A file, `hf://datasets/…` or an object store URL. A file is relative to the manifest, or on
                        a cluster to the store.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                    system:
                      description: A system message. It comes after the model's own.
                      maxLength: 4096
                      nullable: true
                      type: string
                    tolerance:
                      description: "How far a number may be from a gold that is rounded, as a share of the gold: 0.01 is 1%."
                      exclusiveMaximum: true
                      format: double
                      maximum: 1
                      minimum: 0
                      nullable: true
                      type: number
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: >-
                      preset defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.preset) ? has(oldSelf.preset) && self.preset == oldSelf.preset : !has(oldSelf.preset)"
                  - message: >-
                      source defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.source) ? has(oldSelf.source) && self.source == oldSelf.source : !has(oldSelf.source)"
                  - message: >-
                      fields defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.fields) ? has(oldSelf.fields) && self.fields == oldSelf.fields : !has(oldSelf.fields)"
                  - message: >-
                      grader defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.grader) ? has(oldSelf.grader) && self.grader == oldSelf.grader : !has(oldSelf.grader)"
                  - message: >-
                      tolerance defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.tolerance) ? has(oldSelf.tolerance) && self.tolerance == oldSelf.tolerance : !has(oldSelf.tolerance)"
                  - message: >-
                      prompt defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.prompt) ? has(oldSelf.prompt) && self.prompt == oldSelf.prompt : !has(oldSelf.prompt)"
                  - message: >-
                      system defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.system) ? has(oldSelf.system) && self.system == oldSelf.system : !has(oldSelf.system)"
                  - message: >-
                      examples defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.examples) ? has(oldSelf.examples) && self.examples == oldSelf.examples : !has(oldSelf.examples)"
                  - message: >-
                      seeds defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.seeds) ? has(oldSelf.seeds) && self.seeds == oldSelf.seeds : !has(oldSelf.seeds)"
                  - message: >-
                      limit defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.limit) ? has(oldSelf.limit) && self.limit == oldSelf.limit : !has(oldSelf.limit)"
                  - message: >-
                      judge defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: has(self.judge) == has(oldSelf.judge)
                  - message: "grader: judge needs a judge, and no other grader takes one"
                    rule: "!has(self.grader) || (self.grader == 'judge') == has(self.judge)"
                  - message: give a source or a preset
                    rule: has(self.source) || has(self.preset)
                maxItems: 20
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: >-
                    the list of benchmarks defines the experiment and cannot change; apply a new
                    campaign, which reuses the records
                  rule: self.map(item, item.name) == oldSelf.map(item, item.name)
              budgets:
                default:
                  answerTokens: 4096
                  probe:
                  - 0
                  - 512
                  - 1024
                  - 2048
                  - 4096
                  targets:
                  - 8192
                  - 16384
                  - 32768
                description: The thinking budgets, in tokens.
                properties:
                  answerTokens:
                    default: 4096
                    description: The most tokens that an answer may take once thinking has ended.
                    format: uint32
                    maximum: 1048576
                    minimum: 1
                    type: integer
                  probe:
                    default:
                    - 0
                    - 512
                    - 1024
                    - 2048
                    - 4096
                    description: The cheap budgets, rising. The last is the probe top.
                    items:
                      format: uint32
                      maximum: 1048576
                      minimum: 0
                      type: integer
                    maxItems: 12
                    minItems: 1
                    type: array
                    x-kubernetes-validations:
                    - message: list each budget once, in rising order
                      rule: self.isSorted() && self.all(a, self.exists_one(b, a == b))
                    - message: a curve needs at least two budgets above 0; four are usual
                      rule: self.filter(budget, budget > 0).size() >= 2
                  targets:
                    default:
                    - 8192
                    - 16384
                    - 32768
                    description: The expensive budgets that are forecast, rising, all above the probe top.
                    items:
                      format: uint32
                      maximum: 1048576
                      minimum: 0
                      type: integer
                    maxItems: 8
                    minItems: 1
                    type: array
                    x-kubernetes-validations:
                    - message: list each budget once, in rising order
                      rule: self.isSorted() && self.all(a, self.exists_one(b, a == b))
                type: object
                x-kubernetes-validations:
                - message: every target must be above the probe top
                  rule: self.targets.all(target, self.probe.all(budget, budget < target))
              execution:
                default:
                  parallelism: 8
                  shards: 1
                  suspend: false
                description: How the work is run. It can be changed later.
                properties:
                  affinity:
                    description: The affinity of the campaign's pods.
                    nullable: true
                    properties:
                      nodeAffinity:
                        description: Describes node affinity scheduling rules for the pod.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                              expressions specified by this field, but it may choose a node that violates one or
                              more of the expressions. The node that is most preferred is the one with the
                              greatest sum of weights, i.e. for each node that meets all of the scheduling
                              requirements (resource request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding "weight"
                              to the sum if the node matches the corresponding matchExpressions; the node(s)
                              with the highest sum are the most preferred.
                            items:
                              description: >-
                                An empty preferred scheduling term matches all objects with implicit weight 0
                                (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is
                                also a no-op).
                              properties:
                                preference:
                                  description: A node selector term, associated with the corresponding weight.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements by node's labels.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      description: A list of node selector requirements by node's fields.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                weight:
                                  description: >-
                                    Weight associated with matching the corresponding nodeSelectorTerm, in the
                                    range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the affinity requirements specified by this field are not met at scheduling
                              time, the pod will not be scheduled onto the node. If the affinity requirements
                              specified by this field cease to be met at some point during pod execution (e.g.
                              due to an update), the system may or may not try to eventually evict the pod from
                              its node.
                            properties:
                              nodeSelectorTerms:
                                description: Required. A list of node selector terms. The terms are ORed.
                                items:
                                  description: >-
                                    A null or empty node selector term matches no objects. The requirements of them
                                    are ANDed. The TopologySelectorTerm type implements a subset of the
                                    NodeSelectorTerm.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements by node's labels.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      description: A list of node selector requirements by node's fields.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                type: array
                            required:
                            - nodeSelectorTerms
                            type: object
                        type: object
                      podAffinity:
                        description: >-
                          Describes pod affinity scheduling rules (e.g. co-locate this pod in the same
                          node, zone, etc. as some other pod(s)).
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                              expressions specified by this field, but it may choose a node that violates one or
                              more of the expressions. The node that is most preferred is the one with the
                              greatest sum of weights, i.e. for each node that meets all of the scheduling
                              requirements (resource request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding "weight"
                              to the sum if the node has pods which matches the corresponding podAffinityTerm;
                              the node(s) with the highest sum are the most preferred.
                            items:
                              description: >-
                                The weights of all of the matched WeightedPodAffinityTerm fields are added
                                per-node to find the most preferred node(s)
                              properties:
                                podAffinityTerm:
                                  description: Required. A pod affinity term, associated with the corresponding weight.
                                  properties:
                                    labelSelector:
                                      description: >-
                                        A label query over a set of resources, in this case pods. If it's null, this
                                        PodAffinityTerm matches with no Pods.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      description: >-
                                        MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                        select the group of existing pods which pods will be taken into consideration for
                                        the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                        labels will be ignored. The default value is empty. The same key is forbidden to
                                        exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                        set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      description: >-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key notin
                                        (value)` to select the group of existing pods which pods will be taken into
                                        consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                        incoming pod labels will be ignored. The default value is empty. The same key is
                                        forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                        cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      description: >-
                                        A label query over the set of namespaces that the term applies to. The term is
                                        applied to the union of the namespaces selected by this field and the ones listed
                                        in the namespaces field. null selector and null or empty namespaces list means
                                        "this pod's namespace". An empty selector ({}) matches all namespaces.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    namespaces:
                                      description: >-
                                        namespaces specifies a static list of namespace names that the term applies to.
                                        The term is applied to the union of the namespaces listed in this field and the
                                        ones selected by namespaceSelector. null or empty namespaces list and null
                                        namespaceSelector means "this pod's namespace".
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      description: >-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                        the pods matching the labelSelector in the specified namespaces, where
                                        co-located is defined as running on a node whose value of the label with key topologyKey
                                        matches that of any node on which any of the selected pods is running. Empty
                                        topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: >-
                                    weight associated with matching the corresponding podAffinityTerm, in the range
                                    1-100.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the affinity requirements specified by this field are not met at scheduling
                              time, the pod will not be scheduled onto the node. If the affinity requirements
                              specified by this field cease to be met at some point during pod execution (e.g.
                              due to a pod label update), the system may or may not try to eventually evict the
                              pod from its node. When there are multiple elements, the lists of nodes
                              corresponding to each podAffinityTerm are intersected, i.e. all terms must be satisfied.
                            items:
                              description: >-
                                Defines a set of pods (namely those matching the labelSelector relative to the
                                given namespace(s)) that this pod should be co-located (affinity) or not
                                co-located (anti-affinity) with, where co-located is defined as running on a node whose
                                value of the label with key <topologyKey> matches that of any node on which a pod
                                of the set of pods is running
                              properties:
                                labelSelector:
                                  description: >-
                                    A label query over a set of resources, in this case pods. If it's null, this
                                    PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: >-
                                    MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                    select the group of existing pods which pods will be taken into consideration for
                                    the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                    labels will be ignored. The default value is empty. The same key is forbidden to
                                    exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                    set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: >-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key notin
                                    (value)` to select the group of existing pods which pods will be taken into
                                    consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                    incoming pod labels will be ignored. The default value is empty. The same key is
                                    forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                    cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: >-
                                    A label query over the set of namespaces that the term applies to. The term is
                                    applied to the union of the namespaces selected by this field and the ones listed
                                    in the namespaces field. null selector and null or empty namespaces list means
                                    "this pod's namespace". An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                namespaces:
                                  description: >-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field and the
                                    ones selected by namespaceSelector. null or empty namespaces list and null
                                    namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: >-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                    the pods matching the labelSelector in the specified namespaces, where
                                    co-located is defined as running on a node whose value of the label with key topologyKey
                                    matches that of any node on which any of the selected pods is running. Empty
                                    topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                      podAntiAffinity:
                        description: >-
                          Describes pod anti-affinity scheduling rules (e.g. avoid putting this pod in
                          the same node, zone, etc. as some other pod(s)).
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the
                              anti-affinity expressions specified by this field, but it may choose a node that violates
                              one or more of the expressions. The node that is most preferred is the one with
                              the greatest sum of weights, i.e. for each node that meets all of the scheduling
                              requirements (resource request, requiredDuringScheduling anti-affinity expressions,
                              etc.), compute a sum by iterating through the elements of this field and adding
                              "weight" to the sum if the node has pods which matches the corresponding
                              podAffinityTerm; the node(s) with the highest sum are the most preferred.
                            items:
                              description: >-
                                The weights of all of the matched WeightedPodAffinityTerm fields are added
                                per-node to find the most preferred node(s)
                              properties:
                                podAffinityTerm:
                                  description: Required. A pod affinity term, associated with the corresponding weight.
                                  properties:
                                    labelSelector:
                                      description: >-
                                        A label query over a set of resources, in this case pods. If it's null, this
                                        PodAffinityTerm matches with no Pods.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      description: >-
                                        MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                        select the group of existing pods which pods will be taken into consideration for
                                        the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                        labels will be ignored. The default value is empty. The same key is forbidden to
                                        exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                        set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      description: >-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key notin
                                        (value)` to select the group of existing pods which pods will be taken into
                                        consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                        incoming pod labels will be ignored. The default value is empty. The same key is
                                        forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                        cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      description: >-
                                        A label query over the set of namespaces that the term applies to. The term is
                                        applied to the union of the namespaces selected by this field and the ones listed
                                        in the namespaces field. null selector and null or empty namespaces list means
                                        "this pod's namespace". An empty selector ({}) matches all namespaces.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    namespaces:
                                      description: >-
                                        namespaces specifies a static list of namespace names that the term applies to.
                                        The term is applied to the union of the namespaces listed in this field and the
                                        ones selected by namespaceSelector. null or empty namespaces list and null
                                        namespaceSelector means "this pod's namespace".
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      description: >-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                        the pods matching the labelSelector in the specified namespaces, where
                                        co-located is defined as running on a node whose value of the label with key topologyKey
                                        matches that of any node on which any of the selected pods is running. Empty
                                        topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: >-
                                    weight associated with matching the corresponding podAffinityTerm, in the range
                                    1-100.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the anti-affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node. If the anti-affinity
                              requirements specified by this field cease to be met at some point during pod
                              execution (e.g. due to a pod label update), the system may or may not try to eventually
                              evict the pod from its node. When there are multiple elements, the lists of nodes
                              corresponding to each podAffinityTerm are intersected, i.e. all terms must be
                              satisfied.
                            items:
                              description: >-
                                Defines a set of pods (namely those matching the labelSelector relative to the
                                given namespace(s)) that this pod should be co-located (affinity) or not
                                co-located (anti-affinity) with, where co-located is defined as running on a node whose
                                value of the label with key <topologyKey> matches that of any node on which a pod
                                of the set of pods is running
                              properties:
                                labelSelector:
                                  description: >-
                                    A label query over a set of resources, in this case pods. If it's null, this
                                    PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: >-
                                    MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                    select the group of existing pods which pods will be taken into consideration for
                                    the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                    labels will be ignored. The default value is empty. The same key is forbidden to
                                    exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                    set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: >-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key notin
                                    (value)` to select the group of existing pods which pods will be taken into
                                    consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                    incoming pod labels will be ignored. The default value is empty. The same key is
                                    forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                    cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: >-
                                    A label query over the set of namespaces that the term applies to. The term is
                                    applied to the union of the namespaces selected by this field and the ones listed
                                    in the namespaces field. null selector and null or empty namespaces list means
                                    "this pod's namespace". An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                namespaces:
                                  description: >-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field and the
                                    ones selected by namespaceSelector. null or empty namespaces list and null
                                    namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: >-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                    the pods matching the labelSelector in the specified namespaces, where
                                    co-located is defined as running on a node whose value of the label with key topologyKey
                                    matches that of any node on which any of the selected pods is running. Empty
                                    topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                    type: object
                  cacheClaimName:
                    description: |-
                      A PersistentVolumeClaim that keeps downloaded models. By default they are kept on the store's
                      volume; with an object store, each pod downloads its own.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  gpuHourPrice:
                    description: What one GPU-hour costs, in any currency. Hours are then also shown as money.
                    format: double
                    minimum: 0
                    nullable: true
                    type: number
                  gpuResource:
                    description: The resource that stands for one GPU. By default `nvidia.com/gpu`.
                    nullable: true
                    pattern: ^[a-z0-9.-]+/[A-Za-z0-9._-]+$
                    type: string
                  hubToken:
                    description: The token for gated or private models and benchmarks on the hub.
                    nullable: true
                    properties:
                      key:
                        description: The key inside it.
                        type: string
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  imagePullSecrets:
                    description: Secrets for pulling the images, beside those in the chart's values.
                    items:
                      description: >-
                        LocalObjectReference contains enough information to let you locate the
                        referenced object inside the same namespace.
                      properties:
                        name:
                          description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  maxGpuHours:
                    description: Stops all work once this many GPU-hours are spent. Raising it resumes.
                    format: double
                    minimum: 0
                    nullable: true
                    type: number
                  maxThinkingTokens:
                    description: |-
                      Starts no work that could take the campaign past this many sampled thinking tokens. It also
                      holds on a CPU and behind an endpoint. Raising it resumes.
                    format: uint64
                    minimum: 0
                    nullable: true
                    type: integer
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: Labels that a node must have to run the campaign's pods.
                    type: object
                  packing:
                    description: >-
                      How much one Job does. By default `Cell` on a cluster and `Model` on one
                      machine.
                    enum:
                    - Cell
                    - Stage
                    - Model
                    - null
                    nullable: true
                    type: string
                  parallelism:
                    default: 8
                    description: The most Jobs that run at once.
                    format: uint32
                    maximum: 1000
                    minimum: 1
                    type: integer
                  podAnnotations:
                    additionalProperties:
                      type: string
                    description: Annotations to add to the campaign's pods.
                    type: object
                  podLabels:
                    additionalProperties:
                      type: string
                    description: Labels to add to the campaign's pods.
                    type: object
                  priorityClassName:
                    description: The PriorityClass of the campaign's pods.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  queueName:
                    description: A Kueue LocalQueue. Jobs are created suspended, for Kueue to admit.
                    maxLength: 63
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  runtimeClassName:
                    description: The RuntimeClass of the campaign's pods.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  shards:
                    default: 1
                    description: Spreads the items of each Job over this many pods.
                    format: uint32
                    maximum: 64
                    minimum: 1
                    type: integer
                  suspend:
                    default: false
                    description: Stops all work, keeping what is done.
                    type: boolean
                  tolerations:
                    description: Taints that the campaign's pods tolerate.
                    items:
                      description: >-
                        The pod this Toleration is attached to tolerates any taint that matches the
                        triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: >-
                            Effect indicates the taint effect to match. Empty means match all taint
                            effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: >-
                            Key is the taint key that the toleration applies to. Empty means match all
                            taint keys. If the key is empty, operator must be Exists; this combination means to
                            match all values and all keys.
                          type: string
                        operator:
                          description: >-
                            Operator represents a key's relationship to the value. Valid operators are
                            Exists and Equal. Defaults to Equal. Exists is equivalent to wildcard for value, so
                            that a pod can tolerate all taints of a particular category.
                          type: string
                        tolerationSeconds:
                          description: >-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By
                            default, it is not set, which means tolerate the taint forever (do not evict). Zero
                            and negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: >-
                            Value is the taint value the toleration matches to. If the operator is Exists,
                            the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    type: array
                type: object
              models:
                description: The models to measure. Each is paired with every benchmark.
                items:
                  description: A model, and how it is sampled.
                  properties:
                    apiKey:
                      description: The endpoint's API key. `thinkcap run` reads `THINKCAP_API_KEY_<MODEL>` instead.
                      nullable: true
                      properties:
                        key:
                          description: The key inside it.
                          type: string
                        name:
                          description: The Secret's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    ca:
                      description: >-
                        The endpoint's private CA, as PEM. `thinkcap run` reads the file
                        `THINKCAP_CA_FILE` instead.
                      nullable: true
                      properties:
                        key:
                          description: The key inside it.
                          type: string
                        name:
                          description: The Secret's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    contextLength:
                      description: |-
                        The context, in tokens, of the server that is started in the pod. By default just enough
                        for the longest prompt, the largest budget and `answerTokens`.
                      format: uint32
                      maximum: 4194304
                      minimum: 1
                      nullable: true
                      type: integer
                    endpoint:
                      description: The address of a running server, used instead of starting one in the pod.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: start it with http:// or https://
                        rule: self.matches('^https?://')
                      - message: credentials do not belong in an address; use apiKey
                        rule: "!self.contains('@')"
                    engine:
                      default: torch
                      description: What samples the tokens.
                      enum:
                      - torch
                      - vllm
                      - sglang
                      - llamacpp
                      type: string
                    gguf:
                      description: "For `llamacpp`: the GGUF file inside `source` that holds the weights."
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                    gpus:
                      description: |-
                        GPUs for each worker; 0 runs on the CPU. By default a pod asks for one, and `thinkcap run`
                        uses one if it sees one. With an `endpoint` no GPU is asked for.
                      format: uint32
                      maximum: 16
                      minimum: 0
                      nullable: true
                      type: integer
                    holdout:
                      description: >-
                        Scores this model's calls apart as well, as a model that the rule was not built
                        on.
                      type: boolean
                    name:
                      description: Names the model in results.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-A-Za-z0-9._]*[A-Za-z0-9])?$
                      type: string
                    resources:
                      description: |-
                        CPU and memory of the container that holds the model. By default they follow the size of its
                        weights.
                      nullable: true
                      properties:
                        claims:
                          description: |-
                            Claims lists the names of resources, defined in spec.resourceClaims, that are used by this container.

                            This is an alpha field and requires enabling the DynamicResourceAllocation feature gate.

                            This field is immutable. It can only be set for containers.
                          items:
                            description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                            properties:
                              name:
                                description: >-
                                  Name must match the name of one entry in pod.spec.resourceClaims of the Pod
                                  where this field is used. It makes that resource available inside a container.
                                type: string
                              request:
                                description: >-
                                  Request is the name chosen for a request in the referenced claim. If empty,
                                  everything from the claim is made available, otherwise only the result of this
                                  request.
                                type: string
                            required:
                            - name
                            type: object
                          type: array
                        limits:
                          additionalProperties:
                            description: |-
                              Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                              The serialization format is:

                              ``` <quantity>        ::= <signedNumber><suffix>

                              	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                              <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                              	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                              <decimalSI>       ::= m | "" | k | M | G | T | P | E

                              	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                              <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                              No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                              When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                              Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                              - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                              The sign will be omitted unless the number is negative.

                              Examples:

                              - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                              Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                              Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                              This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                            x-kubernetes-int-or-string: true
                          description: "Limits describes the maximum amount of compute resources allowed. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                          type: object
                        requests:
                          additionalProperties:
                            description: |-
                              Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                              The serialization format is:

                              ``` <quantity>        ::= <signedNumber><suffix>

                              	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                              <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                              	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                              <decimalSI>       ::= m | "" | k | M | G | T | P | E

                              	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                              <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                              No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                              When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                              Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                              - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                              The sign will be omitted unless the number is negative.

                              Examples:

                              - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                              Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                              Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                              This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                            x-kubernetes-int-or-string: true
                          description: "Requests describes the minimum amount of compute resources required. If Requests is omitted for a container, it defaults to Limits if that is explicitly specified, otherwise to an implementation-defined value. Requests cannot exceed Limits. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                          type: object
                      type: object
                    revision:
                      description: |-
                        The hub revision. It is resolved once and then pinned. By default `main`. With an `endpoint`
                        it is also part of the model's identity, and for a folder it may be any text.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                    sampling:
                      description: >-
                        How tokens are drawn. What is unset follows the model's
                        `generation_config.json`.
                      properties:
                        temperature:
                          description: Divides the logits. 0 always takes the likeliest token.
                          format: double
                          maximum: 10
                          minimum: 0
                          nullable: true
                          type: number
                        topK:
                          description: Keeps this many of the likeliest tokens. 0 keeps all.
                          format: uint32
                          maximum: 4294967295
                          minimum: 0
                          nullable: true
                          type: integer
                        topP:
                          description: Keeps the likeliest tokens that together have this probability. 1 keeps all.
                          exclusiveMinimum: true
                          format: double
                          maximum: 1
                          minimum: 0
                          nullable: true
                          type: number
                      type: object
                    source:
                      description: >-
                        A hub id, or a folder. A folder is relative to the manifest, or on a cluster to
                        the store.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    system:
                      description: The system message. By default there is none, or the chat template's own.
                      maxLength: 4096
                      nullable: true
                      type: string
                    templateArgs:
                      description: "Variables of the chat template, such as `reasoning_effort: high`."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    thinking:
                      default:
                        style: Native
                      description: How thinking opens and closes. By default it is found from the model's files.
                      properties:
                        close:
                          description: >-
                            The text that closes `Native` thinking, of one token or several. By default the
                            model's own.
                          maxLength: 256
                          minLength: 1
                          nullable: true
                          type: string
                        forcedClose:
                          description: |-
                            Inserted at the cap. It should lead straight to the answer, so that thinking cannot go on in
                            it. By default the closing marker and `The final answer is \boxed{`. For `Prompted` it starts
                            the reply to the question that follows the thinking.
                          maxLength: 4096
                          nullable: true
                          type: string
                        open:
                          description: |-
                            Opens the thinking, unless the chat template already has. By default the
                            model's own opener; for `Prompted`, nothing.
                          maxLength: 4096
                          nullable: true
                          type: string
                        style:
                          default: Native
                          description: Whether the model has thinking markers of its own.
                          enum:
                          - Native
                          - Prompted
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: "a Prompted model thinks until its turn ends; remove close, or set style: Native"
                        rule: self.style == 'Native' || !has(self.close)
                    tokenizer:
                      description: |-
                        A hub id or a folder with the tokenizer and the chat template, if `source` lacks them, as
                        repositories of GGUF files often do.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - name
                  - source
                  type: object
                  x-kubernetes-validations:
                  - message: >-
                      source defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.source) ? has(oldSelf.source) && self.source == oldSelf.source : !has(oldSelf.source)"
                  - message: >-
                      revision defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.revision) ? has(oldSelf.revision) && self.revision == oldSelf.revision : !has(oldSelf.revision)"
                  - message: >-
                      engine defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.engine) ? has(oldSelf.engine) && self.engine == oldSelf.engine : !has(oldSelf.engine)"
                  - message: >-
                      gguf defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.gguf) ? has(oldSelf.gguf) && self.gguf == oldSelf.gguf : !has(oldSelf.gguf)"
                  - message: >-
                      thinking defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.thinking) ? has(oldSelf.thinking) && self.thinking == oldSelf.thinking : !has(oldSelf.thinking)"
                  - message: >-
                      sampling defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.sampling) ? has(oldSelf.sampling) && self.sampling == oldSelf.sampling : !has(oldSelf.sampling)"
                  - message: >-
                      tokenizer defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.tokenizer) ? has(oldSelf.tokenizer) && self.tokenizer == oldSelf.tokenizer : !has(oldSelf.tokenizer)"
                  - message: >-
                      system defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: "has(self.system) ? has(oldSelf.system) && self.system == oldSelf.system : !has(oldSelf.system)"
                  - message: >-
                      templateArgs defines the experiment and cannot change; apply a new campaign,
                      which reuses the records
                    rule: "has(self.templateArgs) ? has(oldSelf.templateArgs) && self.templateArgs == oldSelf.templateArgs : !has(oldSelf.templateArgs)"
                  - message: >-
                      holdout defines the experiment and cannot change; apply a new campaign, which
                      reuses the records
                    rule: (has(self.holdout) && self.holdout) == (has(oldSelf.holdout) && oldSelf.holdout)
                  - message: >-
                      llamacpp needs gguf, the file inside source that holds the weights, or an
                      endpoint
                    rule: self.engine != 'llamacpp' || has(self.gguf) || has(self.endpoint)
                  - message: the torch engine has no endpoint; set engine to vllm, sglang or llamacpp
                    rule: self.engine != 'torch' || !has(self.endpoint)
                  - message: "the torch engine uses one GPU; set engine: vllm, or raise execution.shards"
                    rule: self.engine != 'torch' || !has(self.gpus) || self.gpus <= 1
                  - message: only llamacpp reads gguf; remove it
                    rule: self.engine == 'llamacpp' || !has(self.gguf)
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: >-
                    the list of models defines the experiment and cannot change; apply a new
                    campaign, which reuses the records
                  rule: self.map(item, item.name) == oldSelf.map(item, item.name)
              purchase:
                description: Which targets to run after the freeze. It can be changed later.
                enum:
                - None
                - Rule
                - Scout
                - Estimate
                - All
                type: string
              rule:
                default:
                  deltas:
                  - 0.02
                  - 0.05
                  saturation: 0.9
                description: The thresholds of the buy rule.
                properties:
                  deltas:
                    default:
                    - 0.02
                    - 0.05
                    description: "The gains worth paying for, as fractions: 0.02 is two points. Purchases follow the first."
                    items:
                      exclusiveMinimum: true
                      format: double
                      maximum: 1
                      minimum: 0
                      type: number
                    maxItems: 3
                    minItems: 1
                    type: array
                    x-kubernetes-validations:
                    - message: list each delta once
                      rule: self.all(a, self.exists_one(b, a == b))
                  precision:
                    description: |-
                      Half the width of the 90% interval that `purchase: Estimate` aims for. By default 0.03, which
                      is three points.
                    exclusiveMinimum: true
                    format: double
                    maximum: 1
                    minimum: 0
                    nullable: true
                    type: number
                  saturation:
                    default: 0.9
                    description: >-
                      A pair is Hungry when its mean thinking at the probe top is at least this share
                      of that budget.
                    exclusiveMinimum: true
                    format: double
                    maximum: 1
                    minimum: 0
                    type: number
                type: object
              seed:
                default: 0
                description: Seeds all sampling, and the order of multiple-choice options.
                format: uint32
                maximum: 4294967295
                minimum: 0
                type: integer
              store:
                description: Where records are kept. Needed on a cluster; `thinkcap run` has `--store`.
                nullable: true
                properties:
                  claimName:
                    description: >-
                      A PersistentVolumeClaim, which must be ReadWriteMany if pods run on several
                      nodes.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  secretName:
                    description: |-
                      A Secret whose keys are the store's settings, such as `AWS_ACCESS_KEY_ID`. Without it the
                      pod's service account is used.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  url:
                    description: "An object store: `s3://bucket/prefix`, `gs://…` or `az://…`."
                    maxLength: 4096
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: >-
                        give s3://, gs:// or az:// with a bucket and a prefix; credentials go in
                        secretName
                      rule: self.matches('^(s3|gs|az)://[^@?]+$')
                type: object
                x-kubernetes-validations:
                - message: give either claimName or url
                  rule: has(self.claimName) != has(self.url)
                - message: >-
                    claimName defines the experiment and cannot change; apply a new campaign, which
                    reuses the records
                  rule: "has(self.claimName) ? has(oldSelf.claimName) && self.claimName == oldSelf.claimName : !has(oldSelf.claimName)"
                - message: >-
                    url defines the experiment and cannot change; apply a new campaign, which
                    reuses the records
                  rule: "has(self.url) ? has(oldSelf.url) && self.url == oldSelf.url : !has(oldSelf.url)"
              traces:
                default: Shared
                description: Whether the budgets of a pair share their thinking.
                enum:
                - Shared
                - Independent
                type: string
            required:
            - benchmarks
            - models
            - purchase
            - store
            type: object
            x-kubernetes-validations:
            - message: a campaign holds at most 1000 cells; split it
              rule: >-
                self.models.size() * self.benchmarks.size() * (self.budgets.probe.size() +
                self.budgets.targets.size()) <= 1000
            - message: >-
                the calls on so many targets would not fit the status; give fewer deltas, or
                split it
              rule: >-
                self.models.size() * self.benchmarks.size() * self.budgets.targets.size() *
                self.rule.deltas.size() <= 1600
            - message: "purchase: Scout and Estimate continue the probe's traces, so each needs traces: Shared"
              rule: "!(self.purchase in ['Scout', 'Estimate']) || self.traces == 'Shared'"
            - message: >-
                each of approved must name one of the models, one of the benchmarks and one of
                the targets
              rule: "!has(self.approved) || self.approved.all(cell, cell.budget in self.budgets.targets && self.models.exists(model, model.name == cell.model) && self.benchmarks.exists(benchmark, benchmark.name == cell.benchmark))"
            - message: >-
                budgets defines the experiment and cannot change; apply a new campaign, which
                reuses the records
              rule: "has(self.budgets) ? has(oldSelf.budgets) && self.budgets == oldSelf.budgets : !has(oldSelf.budgets)"
            - message: >-
                seed defines the experiment and cannot change; apply a new campaign, which
                reuses the records
              rule: "has(self.seed) ? has(oldSelf.seed) && self.seed == oldSelf.seed : !has(oldSelf.seed)"
            - message: >-
                traces defines the experiment and cannot change; apply a new campaign, which
                reuses the records
              rule: "has(self.traces) ? has(oldSelf.traces) && self.traces == oldSelf.traces : !has(oldSelf.traces)"
            - message: >-
                rule defines the experiment and cannot change; apply a new campaign, which
                reuses the records
              rule: "has(self.rule) ? has(oldSelf.rule) && self.rule == oldSelf.rule : !has(oldSelf.rule)"
          status:
            description: How far a campaign has come, and what it has found.
            nullable: true
            properties:
              blindScorecard:
                description: >-
                  The scorecard without the pairs that were not blind. Absent when all were, or
                  none.
                items:
                  description: How one rule's calls at one delta turned out.
                  properties:
                    buys:
                      description: Calls to buy.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    correct:
                      description: Calls that were right.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    decisions:
                      description: Calls made.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    delta:
                      description: The gain that is worth paying for.
                      format: double
                      type: number
                    largestMissedGain:
                      description: The largest measured gain among the under-promises.
                      format: double
                      nullable: true
                      type: number
                    overPromiseBound:
                      description: |-
                        The rule of three: a 95% upper bound on the rate of over-promises, given when every Buy is
                        scored and none was one.
                      format: double
                      nullable: true
                      type: number
                    overPromises:
                      description: Buys that gained less than delta.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    rule:
                      description: What made the calls.
                      enum:
                      - Rule
                      - CurveOnly
                      - Survival
                      - Scout
                      type: string
                    underPromises:
                      description: Skips that would have gained at least delta.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    unscored:
                      description: Calls whose outcome is not known.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    wilsonHigh:
                      description: The high end of that interval.
                      format: double
                      nullable: true
                      type: number
                    wilsonLow:
                      description: |-
                        The low end of the Wilson 95% interval of the share of right calls. Absent while any call is
                        unscored, because scoring only what was bought would flatter the rule.
                      format: double
                      nullable: true
                      type: number
                  required:
                  - buys
                  - correct
                  - decisions
                  - delta
                  - overPromises
                  - rule
                  - underPromises
                  - unscored
                  type: object
                type: array
              cells:
                default: []
                description: Each pair at each budget.
                items:
                  description: >-
                    One model on one benchmark at one thinking budget. The figures are absent until
                    it is measured.
                  properties:
                    accuracy:
                      description: The share of responses that are right.
                      format: double
                      nullable: true
                      type: number
                    benchmark:
                      description: The benchmark's name.
                      type: string
                    budget:
                      description: The thinking budget, in tokens.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    capFidelity:
                      description: The share of responses whose stored ids show that the cap was exact.
                      format: double
                      nullable: true
                      type: number
                    capHitRate:
                      description: The share of responses whose close was forced.
                      format: double
                      nullable: true
                      type: number
                    cutOffRate:
                      description: The share of answers that were cut off at `answerTokens`.
                      format: double
                      nullable: true
                      type: number
                    gpuHours:
                      description: GPU-hours spent on this cell.
                      format: double
                      nullable: true
                      type: number
                    meanThinkingTokens:
                      description: The mean number of thinking tokens that were really sampled.
                      format: double
                      nullable: true
                      type: number
                    model:
                      description: The model's name.
                      type: string
                    noAnswerRate:
                      description: The share of responses in which the grader found no answer.
                      format: double
                      nullable: true
                      type: number
                    responses:
                      description: Items times seeds.
                      format: uint64
                      minimum: 0.0
                      nullable: true
                      type: integer
                    state:
                      description: How far the cell has come.
                      enum:
                      - Pending
                      - Running
                      - Complete
                      - Skipped
                      - Partial
                      - Failed
                      type: string
                    stderr:
                      description: The standard error of the accuracy, with an item's seeds counted as one cluster.
                      format: double
                      nullable: true
                      type: number
                    unclosedRate:
                      description: The share of responses whose turn ended while they were still thinking.
                      format: double
                      nullable: true
                      type: number
                  required:
                  - benchmark
                  - budget
                  - model
                  - state
                  type: object
                type: array
              conditions:
                default: []
                description: >-
                  ProbeComplete, ForecastFrozen, Decided, Ready, Reconciling, Stalled and
                  AwaitingApproval.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              costs:
                description: "What is paid, left to pay and saved: first for all models, then for each."
                items:
                  description: |-
                    Where the cost of measuring every cell goes. The first two parts are measured, and the others
                    are forecast.
                  properties:
                    model:
                      description: The model's name. Absent in the entry for all models.
                      nullable: true
                      type: string
                    probe:
                      description: The probe.
                      properties:
                        gpuHours:
                          description: In GPU-hours. Absent where a probe used no GPU.
                          format: double
                          nullable: true
                          type: number
                        thinkingTokens:
                          description: In thinking tokens. A shared trace counts once.
                          format: uint64
                          minimum: 0.0
                          type: integer
                      required:
                      - thinkingTokens
                      type: object
                    saved:
                      description: What is left in the other pairs, and the Skips therefore save.
                      properties:
                        gpuHours:
                          description: In GPU-hours. Absent where a probe used no GPU.
                          format: double
                          nullable: true
                          type: number
                        thinkingTokens:
                          description: In thinking tokens. A shared trace counts once.
                          format: uint64
                          minimum: 0.0
                          type: integer
                      required:
                      - thinkingTokens
                      type: object
                    targets:
                      description: The whole cells and the samples beyond the probe top.
                      properties:
                        gpuHours:
                          description: In GPU-hours. Absent where a probe used no GPU.
                          format: double
                          nullable: true
                          type: number
                        thinkingTokens:
                          description: In thinking tokens. A shared trace counts once.
                          format: uint64
                          minimum: 0.0
                          type: integer
                      required:
                      - thinkingTokens
                      type: object
                    toBuy:
                      description: What is left to pay to measure every Buy.
                      properties:
                        gpuHours:
                          description: In GPU-hours. Absent where a probe used no GPU.
                          format: double
                          nullable: true
                          type: number
                        thinkingTokens:
                          description: In thinking tokens. A shared trace counts once.
                          format: uint64
                          minimum: 0.0
                          type: integer
                      required:
                      - thinkingTokens
                      type: object
                    toSettle:
                      description: What is left beyond that in the pairs that have an Unsure.
                      properties:
                        gpuHours:
                          description: In GPU-hours. Absent where a probe used no GPU.
                          format: double
                          nullable: true
                          type: number
                        thinkingTokens:
                          description: In thinking tokens. A shared trace counts once.
                          format: uint64
                          minimum: 0.0
                          type: integer
                      required:
                      - thinkingTokens
                      type: object
                  required:
                  - probe
                  - saved
                  - targets
                  - toBuy
                  - toSettle
                  type: object
                type: array
              decisions:
                default: []
                description: One for each pair and target, from the freeze on.
                items:
                  description: Whether one target budget is worth buying for one pair.
                  properties:
                    advice:
                      description: What to do about it. Absent in a status that an earlier release saved.
                      nullable: true
                      properties:
                        basis:
                          description: The weakest evidence that the call needs. For `Unsure`, the evidence at hand.
                          enum:
                          - Measured
                          - Ceiling
                          - Scout
                          - Estimate
                          - Forecast
                          type: string
                        call:
                          description: "`Unsure` when the evidence at hand cannot tell."
                          enum:
                          - Buy
                          - Skip
                          - Unsure
                          type: string
                        costToSettle:
                          description: |-
                            For `Unsure`: the forecast cost of measuring the pair's other targets, beyond its Buys. That
                            settles every `Unsure` of the pair, and a sample may do so for less.
                          nullable: true
                          properties:
                            gpuHours:
                              description: In GPU-hours. Absent where a probe used no GPU.
                              format: double
                              nullable: true
                              type: number
                            thinkingTokens:
                              description: In thinking tokens. A shared trace counts once.
                              format: uint64
                              minimum: 0.0
                              type: integer
                          required:
                          - thinkingTokens
                          type: object
                      required:
                      - basis
                      - call
                      type: object
                    benchmark:
                      description: The benchmark's name.
                      type: string
                    blind:
                      description: |-
                        No token beyond the probe top was in the store before the freeze. Absent for records that do
                        not say.
                      nullable: true
                      type: boolean
                    budget:
                      description: The target budget, in tokens.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    calls:
                      description: "Each rule's call at each delta, on the study's question: the gain over the probe top."
                      items:
                        description: One rule's call at one delta.
                        properties:
                          call:
                            description: Whether to buy.
                            enum:
                            - Buy
                            - Skip
                            type: string
                          delta:
                            description: The gain that is worth paying for.
                            format: double
                            type: number
                          outcome:
                            description: How the call turned out, once that is known.
                            enum:
                            - CorrectBuy
                            - OverPromise
                            - CorrectSkip
                            - UnderPromise
                            - null
                            nullable: true
                            type: string
                          rule:
                            description: What made the call.
                            enum:
                            - Rule
                            - CurveOnly
                            - Survival
                            - Scout
                            type: string
                        required:
                        - call
                        - delta
                        - rule
                        type: object
                      type: array
                    ceiling:
                      description: |-
                        The share of responses that hit the cap at the probe top and were wrong. No gain can exceed
                        it. Absent with independent traces.
                      format: double
                      nullable: true
                      type: number
                    cost:
                      description: What buying this target alone was forecast to cost, from the probe.
                      nullable: true
                      properties:
                        gpuHours:
                          description: GPU-hours, at the probe's own speed. Absent where the probe used no GPU.
                          format: double
                          nullable: true
                          type: number
                        high:
                          description: The high end of the GPU-hours' 90% interval.
                          format: double
                          nullable: true
                          type: number
                        low:
                          description: The low end of the GPU-hours' 90% interval.
                          format: double
                          nullable: true
                          type: number
                        thinkingTokens:
                          description: The thinking tokens to be sampled.
                          format: uint64
                          minimum: 0.0
                          type: integer
                      required:
                      - thinkingTokens
                      type: object
                    curve:
                      description: The frozen curve at this budget.
                      properties:
                        accuracy:
                          description: The forecast accuracy.
                          format: double
                          type: number
                        gain:
                          description: The forecast accuracy less the measured accuracy at the probe top.
                          format: double
                          type: number
                        high:
                          description: The high end of the accuracy's 90% prediction interval.
                          format: double
                          type: number
                        low:
                          description: The low end of the accuracy's 90% prediction interval.
                          format: double
                          type: number
                        shape:
                          description: The shape that held-out validation chose.
                          enum:
                          - LogLinear
                          - Logistic
                          - PowerLaw
                          - Hyperbolic
                          - Flat
                          type: string
                      required:
                      - accuracy
                      - gain
                      - high
                      - low
                      - shape
                      type: object
                    estimate:
                      description: "What `purchase: Estimate` has found so far."
                      nullable: true
                      properties:
                        accuracy:
                          description: The estimated accuracy.
                          format: double
                          type: number
                        high:
                          description: The high end of its 90% interval.
                          format: double
                          type: number
                        low:
                          description: The low end of its 90% interval.
                          format: double
                          type: number
                        thinkingTokens:
                          description: Tokens that were sampled beyond the probe top, up to this budget.
                          format: uint64
                          minimum: 0.0
                          type: integer
                        traces:
                          description: |-
                            The capped traces that were continued to this budget as a sample. With none, the cell is
                            whole, or so few traces are capped that the interval is certain.
                          format: uint64
                          minimum: 0.0
                          type: integer
                      required:
                      - accuracy
                      - high
                      - low
                      - thinkingTokens
                      - traces
                      type: object
                    expected:
                      description: Its accuracy by the strongest evidence.
                      nullable: true
                      properties:
                        accuracy:
                          description: The accuracy of the whole cell.
                          format: double
                          type: number
                        basis:
                          description: Where it comes from. Absent when it is measured.
                          enum:
                          - Measured
                          - Estimate
                          - Scout
                          - Survival
                          - Curve
                          type: string
                        gain:
                          description: That less the accuracy at the probe top.
                          format: double
                          type: number
                        high:
                          description: The high end of the accuracy's 90% interval.
                          format: double
                          nullable: true
                          type: number
                        low:
                          description: The low end of the accuracy's 90% interval. Absent where there is no doubt.
                          format: double
                          nullable: true
                          type: number
                      required:
                      - accuracy
                      - gain
                      type: object
                    measuredCost:
                      description: What it did cost beyond the probe, once the whole cell is measured.
                      nullable: true
                      properties:
                        gpuHours:
                          description: In GPU-hours. Absent where a probe used no GPU.
                          format: double
                          nullable: true
                          type: number
                        thinkingTokens:
                          description: In thinking tokens. A shared trace counts once.
                          format: uint64
                          minimum: 0.0
                          type: integer
                      required:
                      - thinkingTokens
                      type: object
                    measuredGain:
                      description: The gain in accuracy over the probe top, once the whole cell is measured.
                      format: double
                      nullable: true
                      type: number
                    measuredHigh:
                      description: The high end of that range.
                      format: double
                      nullable: true
                      type: number
                    measuredLow:
                      description: |-
                        The low end of where that gain would lie, 9 times in 10, on other items like these. Absent
                        with one item.
                      format: double
                      nullable: true
                      type: number
                    model:
                      description: The model's name.
                      type: string
                    remainingCost:
                      description: Until then, the forecast of what is left to pay for it.
                      nullable: true
                      properties:
                        gpuHours:
                          description: In GPU-hours. Absent where a probe used no GPU.
                          format: double
                          nullable: true
                          type: number
                        thinkingTokens:
                          description: In thinking tokens. A shared trace counts once.
                          format: uint64
                          minimum: 0.0
                          type: integer
                      required:
                      - thinkingTokens
                      type: object
                    saturation:
                      description: Mean thinking tokens at the probe top, over that budget.
                      format: double
                      type: number
                    scout:
                      description: What the scout has found so far.
                      nullable: true
                      properties:
                        gain:
                          description: The estimated gain over the probe top.
                          format: double
                          type: number
                        high:
                          description: The high end of the gain's 90% interval.
                          format: double
                          type: number
                        low:
                          description: The low end of the gain's 90% interval.
                          format: double
                          type: number
                        thinkingTokens:
                          description: Tokens that the scout sampled beyond the probe top, up to this budget.
                          format: uint64
                          minimum: 0.0
                          type: integer
                        traces:
                          description: |-
                            The capped traces that it continued. With none, the ceiling settled the call, and the gain
                            is the survival forecast.
                          format: uint64
                          minimum: 0.0
                          type: integer
                      required:
                      - gain
                      - high
                      - low
                      - thinkingTokens
                      - traces
                      type: object
                    screen:
                      description: Whether the pair used up its allowance at the probe top.
                      enum:
                      - Hungry
                      - Indifferent
                      type: string
                    survival:
                      description: The frozen survival forecast. Absent with independent traces.
                      nullable: true
                      properties:
                        gain:
                          description: The forecast gain over the probe top.
                          format: double
                          type: number
                        high:
                          description: The high end of the gain's 90% interval.
                          format: double
                          type: number
                        low:
                          description: The low end of the gain's 90% interval.
                          format: double
                          type: number
                      required:
                      - gain
                      - high
                      - low
                      type: object
                  required:
                  - benchmark
                  - budget
                  - calls
                  - curve
                  - model
                  - saturation
                  - screen
                  type: object
                type: array
              forecastGates:
                description: How near the frozen forecasts came to the measured targets.
                items:
                  description: |-
                    How near one frozen forecast came to the measured targets. A miss is the measured accuracy less
                    the forecast, so a positive miss is a forecast that was too low.
                  properties:
                    above:
                      description: Cells that measured above their forecast.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    below:
                      description: Cells that measured below their forecast.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    cells:
                      description: The measured target cells that are counted.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    coverage:
                      description: The share that fell inside the 90% interval.
                      format: double
                      type: number
                    forecast:
                      description: "`Curve` or `Survival`."
                      enum:
                      - Measured
                      - Estimate
                      - Scout
                      - Survival
                      - Curve
                      type: string
                    largestMiss:
                      description: The largest miss, with its sign.
                      format: double
                      type: number
                    meanMiss:
                      description: The mean size of a miss.
                      format: double
                      type: number
                    meanSignedMiss:
                      description: The mean miss, with its sign.
                      format: double
                      type: number
                    scope:
                      description: Which pairs are counted.
                      enum:
                      - All
                      - Hungry
                      - Indifferent
                      - Holdout
                      - Blind
                      type: string
                    withinNoise:
                      description: The share whose miss is at most twice the cell's standard error.
                      format: double
                      type: number
                  required:
                  - above
                  - below
                  - cells
                  - coverage
                  - forecast
                  - largestMiss
                  - meanMiss
                  - meanSignedMiss
                  - scope
                  - withinNoise
                  type: object
                type: array
              freeze:
                description: The frozen forecasts. Once set, it never changes.
                nullable: true
                properties:
                  configMap:
                    description: The immutable ConfigMap that holds the document.
                    nullable: true
                    type: string
                  frozenAt:
                    description: When it was frozen.
                    format: date-time
                    nullable: true
                    type: string
                  sha256:
                    description: The SHA-256 of the freeze document.
                    type: string
                required:
                - sha256
                type: object
                x-kubernetes-validations:
                - message: status.freeze is written once, and cannot be changed or removed
                  rule: self == oldSelf
              holdoutScorecard:
                description: The scorecard of the holdout models alone. Absent when there are none.
                items:
                  description: How one rule's calls at one delta turned out.
                  properties:
                    buys:
                      description: Calls to buy.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    correct:
                      description: Calls that were right.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    decisions:
                      description: Calls made.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    delta:
                      description: The gain that is worth paying for.
                      format: double
                      type: number
                    largestMissedGain:
                      description: The largest measured gain among the under-promises.
                      format: double
                      nullable: true
                      type: number
                    overPromiseBound:
                      description: |-
                        The rule of three: a 95% upper bound on the rate of over-promises, given when every Buy is
                        scored and none was one.
                      format: double
                      nullable: true
                      type: number
                    overPromises:
                      description: Buys that gained less than delta.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    rule:
                      description: What made the calls.
                      enum:
                      - Rule
                      - CurveOnly
                      - Survival
                      - Scout
                      type: string
                    underPromises:
                      description: Skips that would have gained at least delta.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    unscored:
                      description: Calls whose outcome is not known.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    wilsonHigh:
                      description: The high end of that interval.
                      format: double
                      nullable: true
                      type: number
                    wilsonLow:
                      description: |-
                        The low end of the Wilson 95% interval of the share of right calls. Absent while any call is
                        unscored, because scoring only what was bought would flatter the rule.
                      format: double
                      nullable: true
                      type: number
                  required:
                  - buys
                  - correct
                  - decisions
                  - delta
                  - overPromises
                  - rule
                  - underPromises
                  - unscored
                  type: object
                type: array
              models:
                description: The models that have been prepared, in the order of the spec.
                items:
                  description: Exactly which model was measured, and how it was sampled.
                  properties:
                    engine:
                      description: What sampled it.
                      enum:
                      - torch
                      - vllm
                      - sglang
                      - llamacpp
                      type: string
                    name:
                      description: Its name in the spec.
                      type: string
                    revision:
                      description: The hub commit that the campaign is pinned to. A folder has none.
                      nullable: true
                      type: string
                    sampling:
                      description: The settings that were used, wherever they came from.
                      properties:
                        temperature:
                          description: What the logits were divided by.
                          format: double
                          type: number
                        topK:
                          description: How many of the likeliest tokens were kept. 0 kept all.
                          format: uint32
                          minimum: 0.0
                          type: integer
                        topP:
                          description: The probability of the likeliest tokens that were kept.
                          format: double
                          type: number
                      required:
                      - temperature
                      - topK
                      - topP
                      type: object
                    source:
                      description: Its hub id or its folder.
                      type: string
                    weights:
                      description: The digest of its weights.
                      type: string
                  required:
                  - engine
                  - name
                  - sampling
                  - source
                  - weights
                  type: object
                type: array
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                nullable: true
                type: integer
              pairs:
                description: Each pair's frozen curve, warnings and best budget.
                items:
                  description: What holds for one model on one benchmark, across its budgets.
                  properties:
                    benchmark:
                      description: The benchmark's name.
                      type: string
                    bestBudget:
                      description: The smallest budget whose accuracy is within a point of the best one's.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    bestBudgetBasis:
                      description: The weakest evidence that the best budget rests on.
                      enum:
                      - Measured
                      - Estimate
                      - Scout
                      - Survival
                      - Curve
                      type: string
                    curve:
                      description: The frozen curve and its 90% band.
                      properties:
                        accuracy:
                          description: The curve's accuracy at each.
                          items:
                            format: double
                            type: number
                          type: array
                        high:
                          description: The high end of the 90% prediction interval at each.
                          items:
                            format: double
                            type: number
                          type: array
                        low:
                          description: The low end of the 90% prediction interval at each.
                          items:
                            format: double
                            type: number
                          type: array
                        shape:
                          description: The shape that held-out validation chose.
                          enum:
                          - LogLinear
                          - Logistic
                          - PowerLaw
                          - Hyperbolic
                          - Flat
                          type: string
                        tokens:
                          description: Thinking tokens, rising, evenly spaced on a logarithmic axis.
                          items:
                            format: uint32
                            minimum: 0.0
                            type: integer
                          type: array
                      required:
                      - accuracy
                      - high
                      - low
                      - shape
                      - tokens
                      type: object
                    flags:
                      description: Reasons to read this pair's screen or curve with care.
                      items:
                        description: |-
                          `UntestedMargin`: saturation is between 86.4% and 92.8%, where the screen has not been tested.
                          `StillCapped`: the pair is Indifferent, but at least a fifth of its responses hit the cap at the
                          probe top. `AllWrong`, `AllCorrect`, `FlatProbe` and `TokensBarelyDiffer` say why the curve is
                          flat. `FallingProbe`: accuracy falls with thinking. `Unvalidated`: too few distinct probe cells
                          to hold one out.
                        enum:
                        - UntestedMargin
                        - StillCapped
                        - AllWrong
                        - AllCorrect
                        - FlatProbe
                        - TokensBarelyDiffer
                        - FallingProbe
                        - Unvalidated
                        type: string
                      type: array
                    holdout:
                      description: The model is a holdout.
                      type: boolean
                    model:
                      description: The model's name.
                      type: string
                    probeTop:
                      description: The highest probe budget.
                      format: uint32
                      minimum: 0.0
                      type: integer
                  required:
                  - benchmark
                  - bestBudget
                  - bestBudgetBasis
                  - curve
                  - model
                  - probeTop
                  type: object
                type: array
              phase:
                description: The campaign's state in one word.
                enum:
                - Probing
                - Scouting
                - Buying
                - Complete
                - Suspended
                - Stalled
                type: string
              probeCosts:
                description: "The probe's cost against the targets': first for all models, then for each."
                items:
                  description: >-
                    The probe's cost against the targets', over the pairs whose targets are all
                    measured.
                  properties:
                    gpuHours:
                      description: In GPU-hours. Absent where the targets used none.
                      nullable: true
                      properties:
                        probe:
                          description: What the probe cost.
                          format: double
                          type: number
                        share:
                          description: The first over the second.
                          format: double
                          type: number
                        targets:
                          description: What the targets cost.
                          format: double
                          type: number
                        withinBar:
                          description: The share is at most 20%, the bar for a cheap probe.
                          type: boolean
                      required:
                      - probe
                      - share
                      - targets
                      - withinBar
                      type: object
                    model:
                      description: The model's name. Absent in the entry for all models.
                      nullable: true
                      type: string
                    sharedThinkingTokens:
                      description: >-
                        In thinking tokens, with each shared trace counted once. Absent with
                        independent traces.
                      nullable: true
                      properties:
                        probe:
                          description: What the probe cost.
                          format: double
                          type: number
                        share:
                          description: The first over the second.
                          format: double
                          type: number
                        targets:
                          description: What the targets cost.
                          format: double
                          type: number
                        withinBar:
                          description: The share is at most 20%, the bar for a cheap probe.
                          type: boolean
                      required:
                      - probe
                      - share
                      - targets
                      - withinBar
                      type: object
                    thinkingTokens:
                      description: >-
                        In thinking tokens, with every cell counted in full, as if each were a run of
                        its own.
                      nullable: true
                      properties:
                        probe:
                          description: What the probe cost.
                          format: double
                          type: number
                        share:
                          description: The first over the second.
                          format: double
                          type: number
                        targets:
                          description: What the targets cost.
                          format: double
                          type: number
                        withinBar:
                          description: The share is at most 20%, the bar for a cheap probe.
                          type: boolean
                      required:
                      - probe
                      - share
                      - targets
                      - withinBar
                      type: object
                  type: object
                type: array
              progress:
                default: ""
                description: Measured cells out of those that the campaign means to run, such as `12/20`.
                type: string
              saturationLine:
                description: The saturation from which the screen calls a pair Hungry.
                format: double
                nullable: true
                type: number
              scorecard:
                default: []
                description: How each rule's calls turned out, at each delta.
                items:
                  description: How one rule's calls at one delta turned out.
                  properties:
                    buys:
                      description: Calls to buy.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    correct:
                      description: Calls that were right.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    decisions:
                      description: Calls made.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    delta:
                      description: The gain that is worth paying for.
                      format: double
                      type: number
                    largestMissedGain:
                      description: The largest measured gain among the under-promises.
                      format: double
                      nullable: true
                      type: number
                    overPromiseBound:
                      description: |-
                        The rule of three: a 95% upper bound on the rate of over-promises, given when every Buy is
                        scored and none was one.
                      format: double
                      nullable: true
                      type: number
                    overPromises:
                      description: Buys that gained less than delta.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    rule:
                      description: What made the calls.
                      enum:
                      - Rule
                      - CurveOnly
                      - Survival
                      - Scout
                      type: string
                    underPromises:
                      description: Skips that would have gained at least delta.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    unscored:
                      description: Calls whose outcome is not known.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    wilsonHigh:
                      description: The high end of that interval.
                      format: double
                      nullable: true
                      type: number
                    wilsonLow:
                      description: |-
                        The low end of the Wilson 95% interval of the share of right calls. Absent while any call is
                        unscored, because scoring only what was bought would flatter the rule.
                      format: double
                      nullable: true
                      type: number
                  required:
                  - buys
                  - correct
                  - decisions
                  - delta
                  - overPromises
                  - rule
                  - underPromises
                  - unscored
                  type: object
                type: array
              usage:
                default:
                  acceptedDraftTokens: 0
                  generatedThinkingTokens: 0
                  gpuHours: 0.0
                  reusedThinkingTokens: 0
                description: What this campaign really sampled. Reused records count for nothing.
                properties:
                  acceptedDraftTokens:
                    default: 0
                    description: >-
                      Tokens that the embedded engine drafted and kept, and so took no step of their
                      own.
                    format: uint64
                    minimum: 0.0
                    type: integer
                  cost:
                    description: The GPU-hours at that price.
                    format: double
                    nullable: true
                    type: number
                  generatedThinkingTokens:
                    default: 0
                    description: Thinking tokens that this campaign sampled.
                    format: uint64
                    minimum: 0.0
                    type: integer
                  gpuHourPrice:
                    description: "`execution.gpuHourPrice`."
                    format: double
                    nullable: true
                    type: number
                  gpuHours:
                    default: 0.0
                    description: GPU-hours of every attempt, failed and preempted ones too.
                    format: double
                    type: number
                  reusedThinkingTokens:
                    default: 0
                    description: >-
                      Thinking tokens of measured cells that came from a lower budget or an earlier
                      campaign.
                    format: uint64
                    minimum: 0.0
                    type: integer
                type: object
              verdict:
                description: How many targets have each advice, such as `3 Buy, 2 Skip, 1 Unsure`.
                nullable: true
                type: string
            required:
            - phase
            type: object
        required:
        - spec
        title: BudgetCampaign
        type: object
        x-kubernetes-validations:
        - message: shorten the name to 63 characters
          rule: self.metadata.name.size() <= 63
        - message: status.freeze is written once, and cannot be changed or removed
          rule: "!has(oldSelf.status) || !has(oldSelf.status.freeze) || (has(self.status) && has(self.status.freeze))"
    served: true
    storage: true
    subresources:
      status: {}
