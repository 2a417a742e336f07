# Made by `npm run generate` from src/model/resource*.ts. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: smokerollouts.smokegate.dev
  annotations:
    smokegate.dev/schema: sha256:1bba54ec
spec:
  group: smokegate.dev
  scope: Namespaced
  names:
    kind: SmokeRollout
    listKind: SmokeRolloutList
    plural: smokerollouts
    singular: smokerollout
    shortNames:
      - sro
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.selector
      additionalPrinterColumns:
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Stable
          type: string
          jsonPath: .status.stableRevision
        - name: Candidate
          type: string
          jsonPath: .status.candidateRevision
        - name: Step
          type: integer
          jsonPath: .status.step
        - name: Weight
          type: integer
          jsonPath: .status.weight
        - name: Ready
          type: integer
          jsonPath: .status.readyReplicas
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.message
          priority: 1
      schema:
        openAPIV3Schema:
          description: Releases an agent step by step, runs a suite at each step, and rolls back on any result but a pass.
          type: object
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 45
                  pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
            spec:
              type: object
              required:
                - template
                - smoke
              properties:
                replicas:
                  default: 1
                  description: Pods of the stable revision.
                  type: integer
                  minimum: 0
                  maximum: 10000
                template:
                  type: object
                  description: A pod template, as in a Deployment.
                  x-kubernetes-preserve-unknown-fields: true
                  required:
                    - spec
                  properties:
                    spec:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      required:
                        - containers
                      properties:
                        containers:
                          type: array
                          minItems: 1
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                liveConfigMaps:
                  default: []
                  description: ConfigMaps whose edits reach running pods and start no rollout.
                  maxItems: 100
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 253
                service:
                  default: {}
                  type: object
                  properties:
                    port:
                      default: 80
                      description: The Services' port.
                      type: integer
                      minimum: 1
                      maximum: 65535
                    targetPort:
                      description: The pods' port, by number or name; by default the same as `port`. It applies to new revisions.
                      x-kubernetes-int-or-string: true
                      maxLength: 15
                      x-kubernetes-validations:
                        - rule: "type(self) == int ? self >= 1 && self <= 65535 : size(self) > 0"
                          message: must be a port's name, or a number from 1 to 65535
                    appProtocol:
                      description: The port's protocol, as in a Service.
                      type: string
                      minLength: 1
                      maxLength: 316
                    extraPorts:
                      description: More ports, such as one for metrics.
                      maxItems: 20
                      type: array
                      items:
                        type: object
                        required:
                          - name
                          - port
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 63
                            description: The port's name. The main port is named http.
                          port:
                            type: integer
                            minimum: 1
                            maximum: 65535
                            description: Its number on the Services.
                          targetPort:
                            description: The pods' port, by number or name; by default the same as `port`.
                            x-kubernetes-int-or-string: true
                          protocol:
                            description: By default TCP.
                            type: string
                            enum:
                              - TCP
                              - UDP
                              - SCTP
                          appProtocol:
                            description: The port's protocol, as in a Service.
                            type: string
                            minLength: 1
                            maxLength: 316
                    labels:
                      description: Labels for all of its Services.
                      type: object
                      additionalProperties:
                        type: string
                    annotations:
                      description: Annotations for all of its Services.
                      type: object
                      additionalProperties:
                        type: string
                    sessionAffinity:
                      description: As in a Service.
                      type: string
                      enum:
                        - None
                        - ClientIP
                traffic:
                  default: {}
                  type: object
                  properties:
                    route:
                      description: The HTTPRoute that the controller makes, under the rollout's name.
                      type: object
                      required:
                        - parentRefs
                      properties:
                        parentRefs:
                          minItems: 1
                          maxItems: 32
                          type: array
                          description: The gateways to attach to, as in an HTTPRoute.
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        hostnames:
                          description: As in an HTTPRoute.
                          maxItems: 16
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 253
                        rules:
                          description: HTTPRoute rules without backendRefs; by default one for all paths.
                          maxItems: 16
                          type: array
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        labels:
                          description: Labels for the HTTPRoute.
                          type: object
                          additionalProperties:
                            type: string
                        annotations:
                          description: Annotations for the HTTPRoute.
                          type: object
                          additionalProperties:
                            type: string
                    httpRoute:
                      description: An HTTPRoute of yours to weight. With neither the rollout is blue/green.
                      type: string
                      minLength: 1
                      maxLength: 253
                    affinity:
                      description: Keeps a conversation on one revision. It needs `route`.
                      type: object
                      properties:
                        cookie:
                          description: The cookie that keeps a browser on its revision.
                          type: string
                          maxLength: 64
                          pattern: ^[A-Za-z0-9][-A-Za-z0-9_]*$
                        header:
                          description: The response header that a client sends back to stay on its revision.
                          type: string
                          maxLength: 64
                          pattern: ^[A-Za-z0-9][-A-Za-z0-9_]*$
                      x-kubernetes-validations:
                        - rule: has(self.cookie) != has(self.header)
                          message: give either cookie or header
                    propagation:
                      default: 3s
                      description: How long traffic may lag behind an accepted route.
                      type: string
                      maxLength: 40
                      pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                    drain:
                      description: "How long pods stay after their traffic has gone: 30s, or with `affinity` 5m."
                      type: string
                      maxLength: 40
                      pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                  x-kubernetes-validations:
                    - rule: "!has(self.route) || !has(self.httpRoute)"
                      message: give route or httpRoute, not both
                    - rule: "!has(self.affinity) || has(self.route)"
                      message: affinity needs route
                smoke:
                  type: object
                  required:
                    - suite
                  properties:
                    suite:
                      type: object
                      required:
                        - configMap
                      properties:
                        configMap:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: A ConfigMap whose key smoke.yaml is the suite.
                    excludeTags:
                      default: []
                      description: Leave out cases with these tags.
                      maxItems: 50
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 200
                    retryInconclusive:
                      default: 0
                      description: How often to try again after a rollback in which nothing failed outright.
                      type: integer
                      minimum: 0
                      maximum: 10
                    diagnose:
                      default: true
                      description: After a rollback, run the failed cases against stable.
                      type: boolean
                    deadline:
                      default: 10m
                      description: How long one Job may take.
                      type: string
                      maxLength: 40
                      pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                    every:
                      description: Run the suite against stable this often. It may not be less than `deadline`.
                      type: string
                      maxLength: 40
                      pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                    image:
                      description: The Job's image; by default the controller's own.
                      type: string
                      minLength: 1
                    env:
                      description: Variables for the Job, as in a container.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    envFrom:
                      description: Sources of variables for the Job, as in a container.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    serviceAccountName:
                      description: The Job's account. Its API token is never mounted.
                      type: string
                      minLength: 1
                      maxLength: 253
                    resources:
                      description: The Job's requests and limits, as in a container.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    labels:
                      description: Labels for the Job's pod.
                      type: object
                      additionalProperties:
                        type: string
                    annotations:
                      description: Annotations for the Job's pod.
                      type: object
                      additionalProperties:
                        type: string
                    nodeSelector:
                      description: The nodes that the Job may run on, as in a pod.
                      type: object
                      additionalProperties:
                        type: string
                    tolerations:
                      description: The Job's tolerations, as in a pod.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    affinity:
                      description: The Job's scheduling affinity, as in a pod.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    volumes:
                      description: Volumes for the Job, as in a pod.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    volumeMounts:
                      description: Where the Job mounts them, as in a container.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    allowCommands:
                      description: Let the suite run commands in the Job.
                      type: boolean
                watch:
                  description: Judges customers' conversations, during releases and between them.
                  type: object
                  properties:
                    minConversations:
                      default: 10
                      description: A step does not end until this many more of the candidate's conversations have been judged.
                      type: integer
                      minimum: 0
                      maximum: 1000000
                    maxWait:
                      default: 10m
                      description: How long a step waits for them after its run has passed.
                      type: string
                      maxLength: 40
                      pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                    whenQuiet:
                      default: pause
                      description: What follows maxWait. `proceed` goes on when there is too little traffic, and never skips missing traces.
                      type: string
                      enum:
                        - pause
                        - proceed
                        - rollBack
                    metrics:
                      default: []
                      description: Prometheus queries that must stay within bounds.
                      maxItems: 20
                      type: array
                      items:
                        type: object
                        required:
                          - name
                          - prometheus
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 63
                            description: What the status calls it.
                          prometheus:
                            type: object
                            required:
                              - url
                              - query
                            properties:
                              url:
                                type: string
                                maxLength: 2000
                                pattern: ^https?:\/\/[^\s@]+$
                                description: The server, without /api/v1/query.
                              query:
                                type: string
                                minLength: 1
                                maxLength: 4000
                                description: PromQL, in which ${revision} is the candidate's revision.
                              tokenSecret:
                                description: A bearer token for the server.
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    description: A Secret in the rollout's namespace.
                                  key:
                                    default: token
                                    description: The key in it.
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                              basicAuthSecret:
                                description: Basic authentication, from the keys username and password.
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    description: A Secret in the rollout's namespace.
                              headers:
                                description: Headers to send.
                                maxItems: 10
                                type: array
                                items:
                                  type: object
                                  required:
                                    - name
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 100
                                      pattern: ^[A-Za-z0-9_-]+$
                                      description: Such as X-Scope-OrgID.
                                    value:
                                      description: Its value, unless that is a secret.
                                      type: string
                                      maxLength: 2000
                                    valueSecret:
                                      description: Where its value is.
                                      type: object
                                      required:
                                        - name
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          maxLength: 253
                                          description: A Secret in the rollout's namespace.
                                        key:
                                          default: value
                                          description: The key in it.
                                          type: string
                                          minLength: 1
                                          maxLength: 253
                          max:
                            description: A value above this rolls the candidate back.
                            type: number
                          min:
                            description: A value below this rolls the candidate back.
                            type: number
                          interval:
                            default: 30s
                            description: How often to ask.
                            type: string
                            maxLength: 40
                            pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                          whenEmpty:
                            default: wait
                            description: What an empty result or NaN counts as.
                            type: string
                            enum:
                              - wait
                              - pass
                              - fail
                    bake:
                      default: 1h
                      description: How long after its promotion a revision that does harm is undone. 0s turns it off.
                      type: string
                      maxLength: 40
                      pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                steps:
                  default: []
                  description: Up to 20, with weights that never fall. A last step of 100 is implied.
                  maxItems: 20
                  type: array
                  items:
                    type: object
                    required:
                      - weight
                    properties:
                      weight:
                        type: integer
                        minimum: 1
                        maximum: 100
                        description: The candidate's share of requests, in percent.
                      hold:
                        description: How long to stay at this step after its pass.
                        type: string
                        maxLength: 40
                        pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                      approval:
                        description: Wait for `smoke rollout promote` after this step's pass.
                        type: boolean
                  x-kubernetes-validations:
                    - rule: self.map(step, step.weight).isSorted()
                      message: weights must not fall
                debounce:
                  default: 5s
                  description: How long the template, its ConfigMaps and the suite must be unchanged before a rollout starts.
                  type: string
                  maxLength: 40
                  pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                progressDeadline:
                  default: 10m
                  description: The longest wait for pods to be ready, a route to be accepted or a Job to start.
                  type: string
                  maxLength: 40
                  pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                rollbackWindow:
                  default: 0
                  description: A spec that returns to one of this many earlier stable revisions skips the steps and the suite.
                  type: integer
                  minimum: 0
                  maximum: 20
                historyLimit:
                  default: 5
                  description: Attempts to keep, with their Jobs and revisions.
                  type: integer
                  minimum: 1
                  maximum: 20
              x-kubernetes-validations:
                - rule: has(self.traffic.httpRoute) || has(self.traffic.route) || self.steps.all(step, step.weight == 100)
                  message: a weight below 100 needs spec.traffic.httpRoute or spec.traffic.route; without a route the rollout is
                    blue/green
                  fieldPath: .steps
            status:
              type: object
              properties:
                phase:
                  type: string
                  enum:
                    - Healthy
                    - Progressing
                    - Paused
                    - RollingBack
                    - RolledBack
                    - Degraded
                message:
                  type: string
                observedGeneration:
                  type: integer
                  minimum: 0
                stableRevision:
                  type: string
                stableTargetPort:
                  description: The port that stable passed its runs on.
                  x-kubernetes-int-or-string: true
                stableImages:
                  description: The images of the revision's containers.
                  type: array
                  items:
                    type: string
                stableSuite:
                  description: The hash of the suite that stable was released with.
                  type: string
                stableRun:
                  description: The latest run of stable since its promotion.
                  type: object
                  required:
                    - purpose
                    - at
                    - verdict
                  properties:
                    job:
                      type: string
                    purpose:
                      type: string
                      enum:
                        - step
                        - diagnosis
                        - request
                        - schedule
                        - restart
                    at:
                      type: string
                    verdict:
                      type: string
                      enum:
                        - passed
                        - failed
                        - inconclusive
                    message:
                      type: string
                    reruns:
                      description: Runs in a row that the relay or an eviction has spoilt.
                      type: integer
                      minimum: 0
                bake:
                  description: While stable is undone if it does harm.
                  type: object
                  required:
                    - attempt
                    - replaces
                    - since
                    - until
                    - excused
                  properties:
                    attempt:
                      type: integer
                      minimum: 0
                      description: The attempt that promoted stable.
                    replaces:
                      type: string
                      description: The revision that an undo would bring back.
                    since:
                      type: string
                    until:
                      type: string
                    excused:
                      type: array
                      description: Tools and signals of which that revision is not known to be innocent.
                      items:
                        type: string
                    isNew:
                      description: Nothing has been read since the promotion was written.
                      type: boolean
                    failure:
                      description: Why stable is about to be undone.
                      type: string
                alarm:
                  description: While stable is failing.
                  type: object
                  required:
                    - since
                    - causes
                  properties:
                    since:
                      type: string
                    causes:
                      type: array
                      items:
                        type: object
                        required:
                          - key
                          - reason
                          - message
                        properties:
                          key:
                            type: string
                            description: "`run`, or the signal or kind of finding, as the record names it."
                          reason:
                            type: string
                            enum:
                              - RunFailed
                              - LiveFinding
                              - LiveRegression
                          message:
                            type: string
                          calm:
                            description: The latest turns. It ends when `needed` of them are as usual.
                            type: object
                            required:
                              - turns
                              - events
                              - usual
                              - since
                              - needed
                            properties:
                              turns:
                                type: integer
                                minimum: 0
                              events:
                                type: integer
                                minimum: 0
                              usual:
                                type: object
                                required:
                                  - turns
                                  - events
                                description: What the record had when it began.
                                properties:
                                  turns:
                                    type: integer
                                    minimum: 0
                                  events:
                                    type: integer
                                    minimum: 0
                              since:
                                type: string
                              needed:
                                type: integer
                                minimum: 0
                recoveredAt:
                  description: When the last alarm ended.
                  type: string
                watch:
                  description: The watch over the serving revision.
                  type: object
                  required:
                    - job
                    - revisions
                    - suite
                    - since
                  properties:
                    job:
                      type: string
                      description: The Job that runs `smoke watch`.
                    revisions:
                      type: array
                      description: "Those that it judges: stable when it was made, and perhaps a candidate."
                      items:
                        type: string
                    suite:
                      type: string
                    since:
                      type: string
                      description: When it was first wanted.
                    uid:
                      description: The Job that is being read, which for a while is the one before.
                      type: string
                    readSince:
                      type: string
                    countedAt:
                      description: When that Job's counts were last taken into the status.
                      type: string
                    counted:
                      description: What they stood at, by revision.
                      type: object
                      additionalProperties:
                        type: object
                        required:
                          - conversations
                          - turns
                          - counts
                        properties:
                          conversations:
                            type: integer
                            minimum: 0
                            description: Stable's, without those that a candidate had a hand in.
                          turns:
                            type: integer
                            minimum: 0
                          counts:
                            type: object
                            description: Those with each signal, each kind of finding and each tool.
                            additionalProperties:
                              type: integer
                              minimum: 0
                          uncounted:
                            description: For a tool or signal whose rules were edited, the turns from before that.
                            type: object
                            additionalProperties:
                              type: integer
                              minimum: 0
                    trends:
                      description: Rates that have left the record, though not clearly.
                      type: object
                      additionalProperties:
                        type: object
                        required:
                          - turns
                          - events
                          - usual
                        properties:
                          turns:
                            type: integer
                            minimum: 0
                          events:
                            type: integer
                            minimum: 0
                          usual:
                            type: object
                            required:
                              - turns
                              - events
                            description: What the record had when it began.
                            properties:
                              turns:
                                type: integer
                                minimum: 0
                              events:
                                type: integer
                                minimum: 0
                    periods:
                      description: Stable's conversations over the last day, oldest first.
                      type: array
                      items:
                        type: object
                        required:
                          - until
                          - conversations
                          - harmed
                          - possiblyHarmed
                          - errors
                        properties:
                          until:
                            type: string
                          conversations:
                            type: integer
                            minimum: 0
                          harmed:
                            type: integer
                            minimum: 0
                          possiblyHarmed:
                            type: integer
                            minimum: 0
                          errors:
                            type: integer
                            minimum: 0
                    downSince:
                      type: string
                    silence:
                      description: "What has been down for a minute or more: the watch, the relay or a live ledger."
                      type: object
                      required:
                        - reason
                        - message
                      properties:
                        reason:
                          type: string
                          enum:
                            - NoTraffic
                            - NoSpans
                            - NoRevision
                            - NotJudged
                            - PartlyJudged
                            - NoBaseline
                            - WatchDown
                            - RelayDown
                            - PossibleDuplicate
                            - LooksWorse
                            - MetricEmpty
                            - MetricError
                        message:
                          type: string
                record:
                  description: "Stable's record: about the last 10,000 conversations."
                  type: object
                  required:
                    - rules
                    - parts
                  properties:
                    rules:
                      type: object
                      description: A hash of the rules that each tool and signal was counted under.
                      additionalProperties:
                        type: string
                    parts:
                      type: array
                      description: Newest first. The record is their sum.
                      items:
                        type: object
                        required:
                          - conversations
                          - turns
                          - counts
                        properties:
                          conversations:
                            type: integer
                            minimum: 0
                            description: Stable's, without those that a candidate had a hand in.
                          turns:
                            type: integer
                            minimum: 0
                          counts:
                            type: object
                            description: Those with each signal, each kind of finding and each tool.
                            additionalProperties:
                              type: integer
                              minimum: 0
                          uncounted:
                            description: For a tool or signal whose rules were edited, the turns from before that.
                            type: object
                            additionalProperties:
                              type: integer
                              minimum: 0
                          revision:
                            type: string
                stableStoodIn:
                  description: It took a dead stable's place without passing its steps.
                  type: boolean
                formerStable:
                  description: What can be brought back, newest first.
                  type: array
                  items:
                    type: object
                    required:
                      - revision
                    properties:
                      revision:
                        type: string
                      targetPort:
                        x-kubernetes-int-or-string: true
                      images:
                        description: The images of the revision's containers.
                        type: array
                        items:
                          type: string
                      suite:
                        description: The hash of the suite that it was released with.
                        type: string
                      undone:
                        description: An undo took it down, so it comes back untested only if an order names it.
                        type: boolean
                      stoodIn:
                        description: It never passed its steps, so the same holds.
                        type: boolean
                restart:
                  description: The latest `smoke rollout restart`.
                  type: object
                  required:
                    - revision
                    - at
                  properties:
                    revision:
                      type: string
                    at:
                      type: string
                    trial:
                      description: The copy of the revision, with one new pod, that has yet to pass the suite.
                      type: string
                    job:
                      type: string
                    reruns:
                      description: Runs in a row that the relay or an eviction has spoilt.
                      type: integer
                      minimum: 0
                    reason:
                      description: Why it was not tested, in the words of whoever did it.
                      type: string
                    failure:
                      description: Why the old pods stay.
                      type: object
                      required:
                        - reason
                        - verdict
                        - message
                        - findings
                      properties:
                        reason:
                          type: string
                        verdict:
                          type: string
                          enum:
                            - failed
                            - inconclusive
                        message:
                          type: string
                        findings:
                          type: array
                          items:
                            type: object
                            required:
                              - case
                              - check
                              - verdict
                              - message
                            properties:
                              case:
                                type: string
                              check:
                                type: string
                              verdict:
                                type: string
                                enum:
                                  - failed
                                  - inconclusive
                              message:
                                type: string
                    finishedAt:
                      type: string
                candidateRevision:
                  type: string
                desiredRevision:
                  description: What the template and its ConfigMaps last came to.
                  type: string
                failedRevision:
                  description: Not tried again until the revision changes or is retried.
                  type: string
                release:
                  description: The smokegate.dev/release annotation, as last seen.
                  type: string
                weight:
                  type: integer
                  minimum: 0
                step:
                  type: integer
                  minimum: 0
                replicas:
                  type: integer
                  minimum: 0
                readyReplicas:
                  type: integer
                  minimum: 0
                selector:
                  type: string
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                      observedGeneration:
                        type: integer
                        minimum: 0
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                runCount:
                  description: Jobs so far. It never resets.
                  type: integer
                  minimum: 0
                run:
                  description: The one Job that may be running.
                  type: object
                  required:
                    - job
                    - jobUid
                    - purpose
                    - revision
                    - attempt
                    - step
                    - startedAt
                  properties:
                    job:
                      type: string
                      description: The Job's name, which is also the run's id.
                    jobUid:
                      type: string
                    purpose:
                      type: string
                      enum:
                        - step
                        - diagnosis
                        - request
                        - schedule
                        - restart
                    revision:
                      type: string
                    attempt:
                      type: integer
                      minimum: 0
                    step:
                      type: integer
                      minimum: 0
                    startedAt:
                      type: string
                    clockRestarted:
                      description: The deadline has begun again once, as after an outage.
                      type: boolean
                    stuckSince:
                      description: When its pod was first seen unable to start.
                      type: string
                    finishedAt:
                      type: string
                    verdict:
                      type: string
                      enum:
                        - passed
                        - failed
                        - inconclusive
                request:
                  description: The answer to the latest `smoke run --rollout`.
                  type: object
                  required:
                    - id
                  properties:
                    id:
                      type: string
                    job:
                      type: string
                    revision:
                      type: string
                    verdict:
                      description: Set once the run is over, or was refused.
                      type: string
                      enum:
                        - passed
                        - failed
                        - inconclusive
                    reason:
                      type: string
                    message:
                      type: string
                    findings:
                      type: array
                      items:
                        type: object
                        required:
                          - case
                          - check
                          - verdict
                          - message
                        properties:
                          case:
                            type: string
                          check:
                            type: string
                          verdict:
                            type: string
                            enum:
                              - failed
                              - inconclusive
                          message:
                            type: string
                order:
                  description: The answer to the latest undo, forced promotion or restart.
                  type: object
                  required:
                    - id
                  properties:
                    id:
                      type: string
                    attempt:
                      description: The attempt that carries it out.
                      type: integer
                      minimum: 0
                    refused:
                      description: Why nothing was done.
                      type: string
                live:
                  description: Customers' conversations during the latest attempt, if it was watched.
                  type: object
                  required:
                    - attempt
                    - job
                    - updatedAt
                    - conversations
                    - notJudged
                    - stable
                    - candidate
                    - stableToo
                    - metrics
                  properties:
                    attempt:
                      type: integer
                      minimum: 0
                    job:
                      type: string
                      description: The Job that runs `smoke watch`.
                    updatedAt:
                      type: string
                      description: When the counts were taken.
                    conversations:
                      type: integer
                      minimum: 0
                      description: Judged, of both revisions, since the watch last started.
                    notJudged:
                      type: object
                      description: Turns that could not be judged, by reason.
                      additionalProperties:
                        type: integer
                        minimum: 0
                    stable:
                      type: object
                      required:
                        - revision
                        - conversations
                        - harmed
                        - signals
                        - tools
                      properties:
                        revision:
                          type: string
                        conversations:
                          type: integer
                          minimum: 0
                          description: Judged.
                        harmed:
                          type: integer
                          minimum: 0
                          description: Conversations with a certain finding.
                        possiblyHarmed:
                          description: Conversations with a possible finding, and no certain one.
                          type: integer
                          minimum: 0
                        signals:
                          type: object
                          description: Conversations with each signal.
                          additionalProperties:
                            type: integer
                            minimum: 0
                        tools:
                          type: object
                          description: Conversations that used each tool.
                          additionalProperties:
                            type: integer
                            minimum: 0
                    candidate:
                      type: object
                      required:
                        - revision
                        - conversations
                        - harmed
                        - signals
                        - tools
                      properties:
                        revision:
                          type: string
                        conversations:
                          type: integer
                          minimum: 0
                          description: Judged.
                        harmed:
                          type: integer
                          minimum: 0
                          description: Conversations with a certain finding.
                        possiblyHarmed:
                          description: Conversations with a possible finding, and no certain one.
                          type: integer
                          minimum: 0
                        signals:
                          type: object
                          description: Conversations with each signal.
                          additionalProperties:
                            type: integer
                            minimum: 0
                        tools:
                          type: object
                          description: Conversations that used each tool.
                          additionalProperties:
                            type: integer
                            minimum: 0
                    stableToo:
                      type: array
                      description: Rules that stable breaks too, and that are therefore judged as a rate.
                      items:
                        type: object
                        required:
                          - rule
                          - tool
                        properties:
                          rule:
                            type: string
                          tool:
                            type: string
                    metrics:
                      type: array
                      description: Each query's latest result.
                      items:
                        type: object
                        required:
                          - name
                          - result
                        properties:
                          name:
                            type: string
                          result:
                            type: string
                    silence:
                      description: Why the watch cannot vouch for this step.
                      type: object
                      required:
                        - reason
                        - message
                      properties:
                        reason:
                          type: string
                          enum:
                            - NoTraffic
                            - NoSpans
                            - NoRevision
                            - NotJudged
                            - PartlyJudged
                            - NoBaseline
                            - WatchDown
                            - RelayDown
                            - PossibleDuplicate
                            - LooksWorse
                            - MetricEmpty
                            - MetricError
                        message:
                          type: string
                    traceIds:
                      description: The traces that show the harm.
                      type: array
                      items:
                        type: string
                pending:
                  description: A change that is being debounced.
                  type: object
                  required:
                    - inputs
                    - since
                  properties:
                    inputs:
                      type: string
                    since:
                      type: string
                draining:
                  type: array
                  items:
                    type: object
                    required:
                      - revision
                      - until
                    properties:
                      revision:
                        type: string
                      until:
                        type: string
                      pinned:
                        description: Requests with its stamp still reach it.
                        type: boolean
                routed:
                  description: A gateway has accepted its route, now or before.
                  type: boolean
                history:
                  description: Attempts, newest first. The first may be under way.
                  type: array
                  items:
                    type: object
                    required:
                      - number
                      - revision
                      - suite
                      - excludeTags
                      - steps
                      - step
                      - stage
                      - since
                      - startedAt
                      - retries
                      - runs
                    properties:
                      number:
                        type: integer
                        minimum: 0
                      revision:
                        type: string
                      release:
                        type: string
                      images:
                        description: The images of the revision's containers.
                        type: array
                        items:
                          type: string
                      replaces:
                        description: The revision that was stable when it began.
                        type: string
                      changes:
                        description: What differs from that revision, with no variable's value.
                        type: array
                        items:
                          type: string
                      bypass:
                        description: Why it takes no more steps and no more runs.
                        type: object
                        required:
                          - by
                        properties:
                          by:
                            type: string
                            enum:
                              - undo
                              - rollbackWindow
                              - force
                              - outage
                            description: "`outage`: superseded while it alone had ready pods."
                          reason:
                            description: Why it was forced, or the finding for which the controller began this undo.
                            type: string
                      route:
                        type: string
                      targetPort:
                        description: Frozen before the first run.
                        x-kubernetes-int-or-string: true
                      suite:
                        type: string
                        description: The hash of the suite as it was frozen.
                      excludeTags:
                        type: array
                        items:
                          type: string
                      steps:
                        type: array
                        description: Frozen when the attempt began. A first revision has none.
                        items:
                          type: object
                          required:
                            - weight
                          properties:
                            weight:
                              type: integer
                              minimum: 1
                              maximum: 100
                              description: The candidate's share of requests, in percent.
                            hold:
                              description: How long to stay at this step after its pass.
                              type: string
                              maxLength: 40
                              pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                            approval:
                              description: Wait for `smoke rollout promote` after this step's pass.
                              type: boolean
                      step:
                        type: integer
                        minimum: 0
                        description: 0 is the run before any traffic; 1 is the first of `steps`.
                      stage:
                        type: string
                        enum:
                          - sizing
                          - shifting
                          - propagating
                          - testing
                          - waiting
                          - promoting
                          - switching
                          - resetting
                          - rolling-back
                          - done
                      since:
                        type: string
                        description: When the stage began.
                      clockRestarted:
                        description: The deadline has begun again once, as after an outage.
                        type: boolean
                      startedAt:
                        type: string
                      finishedAt:
                        type: string
                      retries:
                        type: integer
                        minimum: 0
                        description: Inconclusive attempts that led straight to this one.
                      runs:
                        type: array
                        description: The runs of its steps. A step may have several.
                        items:
                          type: object
                          required:
                            - job
                            - jobUid
                            - purpose
                            - revision
                            - attempt
                            - step
                            - startedAt
                          properties:
                            job:
                              type: string
                              description: The Job's name, which is also the run's id.
                            jobUid:
                              type: string
                            purpose:
                              type: string
                              enum:
                                - step
                                - diagnosis
                                - request
                                - schedule
                                - restart
                            revision:
                              type: string
                            attempt:
                              type: integer
                              minimum: 0
                            step:
                              type: integer
                              minimum: 0
                            startedAt:
                              type: string
                            clockRestarted:
                              description: The deadline has begun again once, as after an outage.
                              type: boolean
                            stuckSince:
                              description: When its pod was first seen unable to start.
                              type: string
                            finishedAt:
                              type: string
                            verdict:
                              type: string
                              enum:
                                - passed
                                - failed
                                - inconclusive
                      watch:
                        description: What `spec.watch` saw of it.
                        type: object
                        required:
                          - conversations
                          - harmed
                          - notJudged
                          - startedAt
                          - restarts
                          - stretch
                        properties:
                          conversations:
                            type: integer
                            minimum: 0
                            description: The candidate's that were judged.
                          harmed:
                            type: integer
                            minimum: 0
                            description: Of those, the ones with a certain finding.
                          possiblyHarmed:
                            description: The ones with a possible finding, and no certain one.
                            type: integer
                            minimum: 0
                          notJudged:
                            type: integer
                            minimum: 0
                            description: Turns that could not be judged.
                          finding:
                            description: The first certain finding.
                            type: string
                          beforeRestart:
                            description: What its earlier Jobs had counted.
                            type: object
                            required:
                              - conversations
                              - harmed
                              - possiblyHarmed
                            properties:
                              conversations:
                                type: integer
                                minimum: 0
                                description: Judged.
                              harmed:
                                type: integer
                                minimum: 0
                                description: Of those, the ones with a certain finding.
                              possiblyHarmed:
                                type: integer
                                minimum: 0
                                description: The ones with a possible finding, and no certain one.
                              finding:
                                description: The first certain finding.
                                type: string
                              doubt:
                                description: The first check that it failed while it had traffic.
                                type: string
                          jobUid:
                            type: string
                          startedAt:
                            type: string
                            description: When its present Job was first seen.
                          restarts:
                            type: integer
                            minimum: 0
                          sawCandidate:
                            description: Spans have come that were known to be the candidate's.
                            type: boolean
                          doubt:
                            description: Why the candidate looks worse than stable, or could not be cleared.
                            type: string
                          doubtKept:
                            description: The Job that had the doubt is gone, so only a `promote` ends it.
                            type: boolean
                          doubtDismissed:
                            description: The doubt that a `promote` was given for.
                            type: string
                          order:
                            description: The `promote` that was last seen.
                            type: string
                          asking:
                            description: It is paused for want of evidence, and the next `promote` ends the step.
                            type: boolean
                          waived:
                            description: The step that such a `promote` was given for.
                            type: integer
                            minimum: 0
                          dueAt:
                            description: When the step would have ended, but for the spans in flight.
                            type: string
                          stretch:
                            type: object
                            required:
                              - step
                              - since
                              - gaps
                              - conversations
                              - notJudged
                            description: The time since the step began or spans were last lost. Only what was judged in it ends the step.
                            properties:
                              step:
                                type: integer
                                minimum: 0
                              since:
                                type: string
                              after:
                                description: What ended the stretch before it, in the same step.
                                type: string
                                enum:
                                  - restart
                                  - gap
                              gaps:
                                type: integer
                                minimum: 0
                              conversations:
                                type: integer
                                minimum: 0
                                description: The candidate's that had been judged when it began.
                              notJudged:
                                type: integer
                                minimum: 0
                              coverage:
                                description: The candidate's turns when it began.
                                type: object
                                required:
                                  - turns
                                  - notJudged
                                  - sideEffectTurns
                                  - sideEffectsNotJudged
                                properties:
                                  turns:
                                    type: integer
                                    minimum: 0
                                  notJudged:
                                    type: integer
                                    minimum: 0
                                  sideEffectTurns:
                                    type: integer
                                    minimum: 0
                                  sideEffectsNotJudged:
                                    type: integer
                                    minimum: 0
                      live:
                        description: "`status.live` as it stood when the next attempt began, without tools."
                        type: object
                        required:
                          - attempt
                          - job
                          - updatedAt
                          - conversations
                          - notJudged
                          - stable
                          - candidate
                          - stableToo
                          - metrics
                        properties:
                          attempt:
                            type: integer
                            minimum: 0
                          job:
                            type: string
                            description: The Job that runs `smoke watch`.
                          updatedAt:
                            type: string
                            description: When the counts were taken.
                          conversations:
                            type: integer
                            minimum: 0
                            description: Judged, of both revisions, since the watch last started.
                          notJudged:
                            type: object
                            description: Turns that could not be judged, by reason.
                            additionalProperties:
                              type: integer
                              minimum: 0
                          stable:
                            type: object
                            required:
                              - revision
                              - conversations
                              - harmed
                              - signals
                              - tools
                            properties:
                              revision:
                                type: string
                              conversations:
                                type: integer
                                minimum: 0
                                description: Judged.
                              harmed:
                                type: integer
                                minimum: 0
                                description: Conversations with a certain finding.
                              possiblyHarmed:
                                description: Conversations with a possible finding, and no certain one.
                                type: integer
                                minimum: 0
                              signals:
                                type: object
                                description: Conversations with each signal.
                                additionalProperties:
                                  type: integer
                                  minimum: 0
                              tools:
                                type: object
                                description: Conversations that used each tool.
                                additionalProperties:
                                  type: integer
                                  minimum: 0
                          candidate:
                            type: object
                            required:
                              - revision
                              - conversations
                              - harmed
                              - signals
                              - tools
                            properties:
                              revision:
                                type: string
                              conversations:
                                type: integer
                                minimum: 0
                                description: Judged.
                              harmed:
                                type: integer
                                minimum: 0
                                description: Conversations with a certain finding.
                              possiblyHarmed:
                                description: Conversations with a possible finding, and no certain one.
                                type: integer
                                minimum: 0
                              signals:
                                type: object
                                description: Conversations with each signal.
                                additionalProperties:
                                  type: integer
                                  minimum: 0
                              tools:
                                type: object
                                description: Conversations that used each tool.
                                additionalProperties:
                                  type: integer
                                  minimum: 0
                          stableToo:
                            type: array
                            description: Rules that stable breaks too, and that are therefore judged as a rate.
                            items:
                              type: object
                              required:
                                - rule
                                - tool
                              properties:
                                rule:
                                  type: string
                                tool:
                                  type: string
                          metrics:
                            type: array
                            description: Each query's latest result.
                            items:
                              type: object
                              required:
                                - name
                                - result
                              properties:
                                name:
                                  type: string
                                result:
                                  type: string
                          silence:
                            description: Why the watch cannot vouch for this step.
                            type: object
                            required:
                              - reason
                              - message
                            properties:
                              reason:
                                type: string
                                enum:
                                  - NoTraffic
                                  - NoSpans
                                  - NoRevision
                                  - NotJudged
                                  - PartlyJudged
                                  - NoBaseline
                                  - WatchDown
                                  - RelayDown
                                  - PossibleDuplicate
                                  - LooksWorse
                                  - MetricEmpty
                                  - MetricError
                              message:
                                type: string
                          traceIds:
                            description: The traces that show the harm.
                            type: array
                            items:
                              type: string
                      served:
                        description: What was seen of its revision after the promotion.
                        type: object
                        required:
                          - conversations
                          - harmed
                          - possiblyHarmed
                        properties:
                          conversations:
                            type: integer
                            minimum: 0
                            description: Judged.
                          harmed:
                            type: integer
                            minimum: 0
                            description: Of those, the ones with a certain finding.
                          possiblyHarmed:
                            type: integer
                            minimum: 0
                            description: The ones with a possible finding, and no certain one.
                          finding:
                            description: The first certain finding.
                            type: string
                          doubt:
                            description: The first check that it failed while it had traffic.
                            type: string
                      undone:
                        description: The undo that took its revision down. It has a reason if the controller began it.
                        type: object
                        required:
                          - attempt
                          - at
                        properties:
                          attempt:
                            type: integer
                            minimum: 0
                          at:
                            type: string
                          reason:
                            type: string
                      rerunId:
                        description: The latest `retry` that had a step run again.
                        type: string
                      tookOver:
                        description: It was given all the traffic because stable had no ready pod.
                        type: boolean
                      switchedAt:
                        description: When the stable Service came to list only its pods.
                        type: string
                      outcome:
                        type: string
                        enum:
                          - Promoted
                          - RolledBack
                          - Superseded
                      setback:
                        description: A run that did not pass, and has not rolled it back.
                        type: object
                        required:
                          - reason
                          - verdict
                          - message
                          - findings
                        properties:
                          reason:
                            type: string
                          verdict:
                            type: string
                            enum:
                              - failed
                              - inconclusive
                          message:
                            type: string
                          findings:
                            type: array
                            items:
                              type: object
                              required:
                                - case
                                - check
                                - verdict
                                - message
                              properties:
                                case:
                                  type: string
                                check:
                                  type: string
                                verdict:
                                  type: string
                                  enum:
                                    - failed
                                    - inconclusive
                                message:
                                  type: string
                      failure:
                        type: object
                        required:
                          - reason
                          - verdict
                          - message
                          - findings
                        properties:
                          reason:
                            type: string
                          verdict:
                            type: string
                            enum:
                              - failed
                              - inconclusive
                          message:
                            type: string
                          findings:
                            type: array
                            items:
                              type: object
                              required:
                                - case
                                - check
                                - verdict
                                - message
                              properties:
                                case:
                                  type: string
                                check:
                                  type: string
                                verdict:
                                  type: string
                                  enum:
                                    - failed
                                    - inconclusive
                                message:
                                  type: string
                      diagnosis:
                        type: object
                        required:
                          - fault
                          - message
                        properties:
                          fault:
                            type: string
                            enum:
                              - version
                              - environment
                              - unknown
                          message:
                            type: string
                          job:
                            type: string
                earlierHarm:
                  description: By revision, what was seen in attempts that had traffic and have left the history.
                  type: array
                  items:
                    type: object
                    required:
                      - conversations
                      - harmed
                      - possiblyHarmed
                      - revision
                    properties:
                      conversations:
                        type: integer
                        minimum: 0
                        description: Judged.
                      harmed:
                        type: integer
                        minimum: 0
                        description: Of those, the ones with a certain finding.
                      possiblyHarmed:
                        type: integer
                        minimum: 0
                        description: The ones with a possible finding, and no certain one.
                      finding:
                        description: The first certain finding.
                        type: string
                      doubt:
                        description: The first check that it failed while it had traffic.
                        type: string
                      revision:
                        type: string
              default:
                observedGeneration: 0
