# Made by `npm run generate` from helm/smokegate. Do not edit.
# It names no namespace: the controller serves the one that you apply it to.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: smokegate-controller
  labels:
    app.kubernetes.io/name: smokegate
    app.kubernetes.io/instance: smokegate
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: 0.1.0
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: smokegate
      app.kubernetes.io/instance: smokegate
      app.kubernetes.io/component: controller
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: smokegate-controller
  labels:
    app.kubernetes.io/name: smokegate
    app.kubernetes.io/instance: smokegate
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: 0.1.0
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    smokegate.dev/schema: sha256:1bba54ec
  name: smokerollouts.smokegate.dev
spec:
  group: smokegate.dev
  names:
    kind: SmokeRollout
    listKind: SmokeRolloutList
    plural: smokerollouts
    shortNames:
      - sro
    singular: smokerollout
  scope: Namespaced
  versions:
    - additionalPrinterColumns:
        - jsonPath: .status.phase
          name: Phase
          type: string
        - jsonPath: .status.stableRevision
          name: Stable
          type: string
        - jsonPath: .status.candidateRevision
          name: Candidate
          type: string
        - jsonPath: .status.step
          name: Step
          type: integer
        - jsonPath: .status.weight
          name: Weight
          type: integer
        - jsonPath: .status.readyReplicas
          name: Ready
          type: integer
        - jsonPath: .metadata.creationTimestamp
          name: Age
          type: date
        - jsonPath: .status.message
          name: Message
          priority: 1
          type: string
      name: v1alpha1
      schema:
        openAPIV3Schema:
          description: Releases an agent step by step, runs a suite at each step, and rolls back on any result but a pass.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              properties:
                name:
                  maxLength: 45
                  pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                  type: string
              type: object
            spec:
              properties:
                debounce:
                  default: 5s
                  description: How long the template, its ConfigMaps and the suite must be unchanged before a rollout starts.
                  maxLength: 40
                  pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                  type: string
                historyLimit:
                  default: 5
                  description: Attempts to keep, with their Jobs and revisions.
                  maximum: 20
                  minimum: 1
                  type: integer
                liveConfigMaps:
                  default: []
                  description: ConfigMaps whose edits reach running pods and start no rollout.
                  items:
                    maxLength: 253
                    minLength: 1
                    type: string
                  maxItems: 100
                  type: array
                progressDeadline:
                  default: 10m
                  description: The longest wait for pods to be ready, a route to be accepted or a Job to start.
                  maxLength: 40
                  pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                  type: string
                replicas:
                  default: 1
                  description: Pods of the stable revision.
                  maximum: 10000
                  minimum: 0
                  type: integer
                rollbackWindow:
                  default: 0
                  description: A spec that returns to one of this many earlier stable revisions skips the steps and the suite.
                  maximum: 20
                  minimum: 0
                  type: integer
                service:
                  default: {}
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: Annotations for all of its Services.
                      type: object
                    appProtocol:
                      description: The port's protocol, as in a Service.
                      maxLength: 316
                      minLength: 1
                      type: string
                    extraPorts:
                      description: More ports, such as one for metrics.
                      items:
                        properties:
                          appProtocol:
                            description: The port's protocol, as in a Service.
                            maxLength: 316
                            minLength: 1
                            type: string
                          name:
                            description: The port's name. The main port is named http.
                            maxLength: 63
                            minLength: 1
                            type: string
                          port:
                            description: Its number on the Services.
                            maximum: 65535
                            minimum: 1
                            type: integer
                          protocol:
                            description: By default TCP.
                            enum:
                              - TCP
                              - UDP
                              - SCTP
                            type: string
                          targetPort:
                            description: The pods' port, by number or name; by default the same as `port`.
                            x-kubernetes-int-or-string: true
                        required:
                          - name
                          - port
                        type: object
                      maxItems: 20
                      type: array
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels for all of its Services.
                      type: object
                    port:
                      default: 80
                      description: The Services' port.
                      maximum: 65535
                      minimum: 1
                      type: integer
                    sessionAffinity:
                      description: As in a Service.
                      enum:
                        - None
                        - ClientIP
                      type: string
                    targetPort:
                      description: The pods' port, by number or name; by default the same as `port`. It applies to new revisions.
                      maxLength: 15
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                        - message: must be a port's name, or a number from 1 to 65535
                          rule: "type(self) == int ? self >= 1 && self <= 65535 : size(self) > 0"
                  type: object
                smoke:
                  properties:
                    affinity:
                      description: The Job's scheduling affinity, as in a pod.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    allowCommands:
                      description: Let the suite run commands in the Job.
                      type: boolean
                    annotations:
                      additionalProperties:
                        type: string
                      description: Annotations for the Job's pod.
                      type: object
                    deadline:
                      default: 10m
                      description: How long one Job may take.
                      maxLength: 40
                      pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                      type: string
                    diagnose:
                      default: true
                      description: After a rollback, run the failed cases against stable.
                      type: boolean
                    env:
                      description: Variables for the Job, as in a container.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    envFrom:
                      description: Sources of variables for the Job, as in a container.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    every:
                      description: Run the suite against stable this often. It may not be less than `deadline`.
                      maxLength: 40
                      pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                      type: string
                    excludeTags:
                      default: []
                      description: Leave out cases with these tags.
                      items:
                        maxLength: 200
                        minLength: 1
                        type: string
                      maxItems: 50
                      type: array
                    image:
                      description: The Job's image; by default the controller's own.
                      minLength: 1
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels for the Job's pod.
                      type: object
                    nodeSelector:
                      additionalProperties:
                        type: string
                      description: The nodes that the Job may run on, as in a pod.
                      type: object
                    resources:
                      description: The Job's requests and limits, as in a container.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    retryInconclusive:
                      default: 0
                      description: How often to try again after a rollback in which nothing failed outright.
                      maximum: 10
                      minimum: 0
                      type: integer
                    serviceAccountName:
                      description: The Job's account. Its API token is never mounted.
                      maxLength: 253
                      minLength: 1
                      type: string
                    suite:
                      properties:
                        configMap:
                          description: A ConfigMap whose key smoke.yaml is the suite.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                        - configMap
                      type: object
                    tolerations:
                      description: The Job's tolerations, as in a pod.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    volumeMounts:
                      description: Where the Job mounts them, as in a container.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    volumes:
                      description: Volumes for the Job, as in a pod.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  required:
                    - suite
                  type: object
                steps:
                  default: []
                  description: Up to 20, with weights that never fall. A last step of 100 is implied.
                  items:
                    properties:
                      approval:
                        description: Wait for `smoke rollout promote` after this step's pass.
                        type: boolean
                      hold:
                        description: How long to stay at this step after its pass.
                        maxLength: 40
                        pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                        type: string
                      weight:
                        description: The candidate's share of requests, in percent.
                        maximum: 100
                        minimum: 1
                        type: integer
                    required:
                      - weight
                    type: object
                  maxItems: 20
                  type: array
                  x-kubernetes-validations:
                    - message: weights must not fall
                      rule: self.map(step, step.weight).isSorted()
                template:
                  description: A pod template, as in a Deployment.
                  properties:
                    spec:
                      properties:
                        containers:
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          minItems: 1
                          type: array
                      required:
                        - containers
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                    - spec
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                traffic:
                  default: {}
                  properties:
                    affinity:
                      description: Keeps a conversation on one revision. It needs `route`.
                      properties:
                        cookie:
                          description: The cookie that keeps a browser on its revision.
                          maxLength: 64
                          pattern: ^[A-Za-z0-9][-A-Za-z0-9_]*$
                          type: string
                        header:
                          description: The response header that a client sends back to stay on its revision.
                          maxLength: 64
                          pattern: ^[A-Za-z0-9][-A-Za-z0-9_]*$
                          type: string
                      type: object
                      x-kubernetes-validations:
                        - message: give either cookie or header
                          rule: has(self.cookie) != has(self.header)
                    drain:
                      description: "How long pods stay after their traffic has gone: 30s, or with `affinity` 5m."
                      maxLength: 40
                      pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                      type: string
                    httpRoute:
                      description: An HTTPRoute of yours to weight. With neither the rollout is blue/green.
                      maxLength: 253
                      minLength: 1
                      type: string
                    propagation:
                      default: 3s
                      description: How long traffic may lag behind an accepted route.
                      maxLength: 40
                      pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                      type: string
                    route:
                      description: The HTTPRoute that the controller makes, under the rollout's name.
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          description: Annotations for the HTTPRoute.
                          type: object
                        hostnames:
                          description: As in an HTTPRoute.
                          items:
                            maxLength: 253
                            minLength: 1
                            type: string
                          maxItems: 16
                          type: array
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels for the HTTPRoute.
                          type: object
                        parentRefs:
                          description: The gateways to attach to, as in an HTTPRoute.
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          maxItems: 32
                          minItems: 1
                          type: array
                        rules:
                          description: HTTPRoute rules without backendRefs; by default one for all paths.
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          maxItems: 16
                          type: array
                      required:
                        - parentRefs
                      type: object
                  type: object
                  x-kubernetes-validations:
                    - message: give route or httpRoute, not both
                      rule: "!has(self.route) || !has(self.httpRoute)"
                    - message: affinity needs route
                      rule: "!has(self.affinity) || has(self.route)"
                watch:
                  description: Judges customers' conversations, during releases and between them.
                  properties:
                    bake:
                      default: 1h
                      description: How long after its promotion a revision that does harm is undone. 0s turns it off.
                      maxLength: 40
                      pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                      type: string
                    maxWait:
                      default: 10m
                      description: How long a step waits for them after its run has passed.
                      maxLength: 40
                      pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                      type: string
                    metrics:
                      default: []
                      description: Prometheus queries that must stay within bounds.
                      items:
                        properties:
                          interval:
                            default: 30s
                            description: How often to ask.
                            maxLength: 40
                            pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                            type: string
                          max:
                            description: A value above this rolls the candidate back.
                            type: number
                          min:
                            description: A value below this rolls the candidate back.
                            type: number
                          name:
                            description: What the status calls it.
                            maxLength: 63
                            minLength: 1
                            type: string
                          prometheus:
                            properties:
                              basicAuthSecret:
                                description: Basic authentication, from the keys username and password.
                                properties:
                                  name:
                                    description: A Secret in the rollout's namespace.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                required:
                                  - name
                                type: object
                              headers:
                                description: Headers to send.
                                items:
                                  properties:
                                    name:
                                      description: Such as X-Scope-OrgID.
                                      maxLength: 100
                                      pattern: ^[A-Za-z0-9_-]+$
                                      type: string
                                    value:
                                      description: Its value, unless that is a secret.
                                      maxLength: 2000
                                      type: string
                                    valueSecret:
                                      description: Where its value is.
                                      properties:
                                        key:
                                          default: value
                                          description: The key in it.
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                        name:
                                          description: A Secret in the rollout's namespace.
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                      required:
                                        - name
                                      type: object
                                  required:
                                    - name
                                  type: object
                                maxItems: 10
                                type: array
                              query:
                                description: PromQL, in which ${revision} is the candidate's revision.
                                maxLength: 4000
                                minLength: 1
                                type: string
                              tokenSecret:
                                description: A bearer token for the server.
                                properties:
                                  key:
                                    default: token
                                    description: The key in it.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  name:
                                    description: A Secret in the rollout's namespace.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                required:
                                  - name
                                type: object
                              url:
                                description: The server, without /api/v1/query.
                                maxLength: 2000
                                pattern: ^https?:\/\/[^\s@]+$
                                type: string
                            required:
                              - url
                              - query
                            type: object
                          whenEmpty:
                            default: wait
                            description: What an empty result or NaN counts as.
                            enum:
                              - wait
                              - pass
                              - fail
                            type: string
                        required:
                          - name
                          - prometheus
                        type: object
                      maxItems: 20
                      type: array
                    minConversations:
                      default: 10
                      description: A step does not end until this many more of the candidate's conversations have been judged.
                      maximum: 1000000
                      minimum: 0
                      type: integer
                    whenQuiet:
                      default: pause
                      description: What follows maxWait. `proceed` goes on when there is too little traffic, and never skips missing traces.
                      enum:
                        - pause
                        - proceed
                        - rollBack
                      type: string
                  type: object
              required:
                - template
                - smoke
              type: object
              x-kubernetes-validations:
                - fieldPath: .steps
                  message: a weight below 100 needs spec.traffic.httpRoute or spec.traffic.route; without a route the rollout is
                    blue/green
                  rule: has(self.traffic.httpRoute) || has(self.traffic.route) || self.steps.all(step, step.weight == 100)
            status:
              default:
                observedGeneration: 0
              properties:
                alarm:
                  description: While stable is failing.
                  properties:
                    causes:
                      items:
                        properties:
                          calm:
                            description: The latest turns. It ends when `needed` of them are as usual.
                            properties:
                              events:
                                minimum: 0
                                type: integer
                              needed:
                                minimum: 0
                                type: integer
                              since:
                                type: string
                              turns:
                                minimum: 0
                                type: integer
                              usual:
                                description: What the record had when it began.
                                properties:
                                  events:
                                    minimum: 0
                                    type: integer
                                  turns:
                                    minimum: 0
                                    type: integer
                                required:
                                  - turns
                                  - events
                                type: object
                            required:
                              - turns
                              - events
                              - usual
                              - since
                              - needed
                            type: object
                          key:
                            description: "`run`, or the signal or kind of finding, as the record names it."
                            type: string
                          message:
                            type: string
                          reason:
                            enum:
                              - RunFailed
                              - LiveFinding
                              - LiveRegression
                            type: string
                        required:
                          - key
                          - reason
                          - message
                        type: object
                      type: array
                    since:
                      type: string
                  required:
                    - since
                    - causes
                  type: object
                bake:
                  description: While stable is undone if it does harm.
                  properties:
                    attempt:
                      description: The attempt that promoted stable.
                      minimum: 0
                      type: integer
                    excused:
                      description: Tools and signals of which that revision is not known to be innocent.
                      items:
                        type: string
                      type: array
                    failure:
                      description: Why stable is about to be undone.
                      type: string
                    isNew:
                      description: Nothing has been read since the promotion was written.
                      type: boolean
                    replaces:
                      description: The revision that an undo would bring back.
                      type: string
                    since:
                      type: string
                    until:
                      type: string
                  required:
                    - attempt
                    - replaces
                    - since
                    - until
                    - excused
                  type: object
                candidateRevision:
                  type: string
                conditions:
                  items:
                    properties:
                      lastTransitionTime:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        minimum: 0
                        type: integer
                      reason:
                        type: string
                      status:
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        type: string
                      type:
                        type: string
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    type: object
                  type: array
                  x-kubernetes-list-map-keys:
                    - type
                  x-kubernetes-list-type: map
                desiredRevision:
                  description: What the template and its ConfigMaps last came to.
                  type: string
                draining:
                  items:
                    properties:
                      pinned:
                        description: Requests with its stamp still reach it.
                        type: boolean
                      revision:
                        type: string
                      until:
                        type: string
                    required:
                      - revision
                      - until
                    type: object
                  type: array
                earlierHarm:
                  description: By revision, what was seen in attempts that had traffic and have left the history.
                  items:
                    properties:
                      conversations:
                        description: Judged.
                        minimum: 0
                        type: integer
                      doubt:
                        description: The first check that it failed while it had traffic.
                        type: string
                      finding:
                        description: The first certain finding.
                        type: string
                      harmed:
                        description: Of those, the ones with a certain finding.
                        minimum: 0
                        type: integer
                      possiblyHarmed:
                        description: The ones with a possible finding, and no certain one.
                        minimum: 0
                        type: integer
                      revision:
                        type: string
                    required:
                      - conversations
                      - harmed
                      - possiblyHarmed
                      - revision
                    type: object
                  type: array
                failedRevision:
                  description: Not tried again until the revision changes or is retried.
                  type: string
                formerStable:
                  description: What can be brought back, newest first.
                  items:
                    properties:
                      images:
                        description: The images of the revision's containers.
                        items:
                          type: string
                        type: array
                      revision:
                        type: string
                      stoodIn:
                        description: It never passed its steps, so the same holds.
                        type: boolean
                      suite:
                        description: The hash of the suite that it was released with.
                        type: string
                      targetPort:
                        x-kubernetes-int-or-string: true
                      undone:
                        description: An undo took it down, so it comes back untested only if an order names it.
                        type: boolean
                    required:
                      - revision
                    type: object
                  type: array
                history:
                  description: Attempts, newest first. The first may be under way.
                  items:
                    properties:
                      bypass:
                        description: Why it takes no more steps and no more runs.
                        properties:
                          by:
                            description: "`outage`: superseded while it alone had ready pods."
                            enum:
                              - undo
                              - rollbackWindow
                              - force
                              - outage
                            type: string
                          reason:
                            description: Why it was forced, or the finding for which the controller began this undo.
                            type: string
                        required:
                          - by
                        type: object
                      changes:
                        description: What differs from that revision, with no variable's value.
                        items:
                          type: string
                        type: array
                      clockRestarted:
                        description: The deadline has begun again once, as after an outage.
                        type: boolean
                      diagnosis:
                        properties:
                          fault:
                            enum:
                              - version
                              - environment
                              - unknown
                            type: string
                          job:
                            type: string
                          message:
                            type: string
                        required:
                          - fault
                          - message
                        type: object
                      excludeTags:
                        items:
                          type: string
                        type: array
                      failure:
                        properties:
                          findings:
                            items:
                              properties:
                                case:
                                  type: string
                                check:
                                  type: string
                                message:
                                  type: string
                                verdict:
                                  enum:
                                    - failed
                                    - inconclusive
                                  type: string
                              required:
                                - case
                                - check
                                - verdict
                                - message
                              type: object
                            type: array
                          message:
                            type: string
                          reason:
                            type: string
                          verdict:
                            enum:
                              - failed
                              - inconclusive
                            type: string
                        required:
                          - reason
                          - verdict
                          - message
                          - findings
                        type: object
                      finishedAt:
                        type: string
                      images:
                        description: The images of the revision's containers.
                        items:
                          type: string
                        type: array
                      live:
                        description: "`status.live` as it stood when the next attempt began, without tools."
                        properties:
                          attempt:
                            minimum: 0
                            type: integer
                          candidate:
                            properties:
                              conversations:
                                description: Judged.
                                minimum: 0
                                type: integer
                              harmed:
                                description: Conversations with a certain finding.
                                minimum: 0
                                type: integer
                              possiblyHarmed:
                                description: Conversations with a possible finding, and no certain one.
                                minimum: 0
                                type: integer
                              revision:
                                type: string
                              signals:
                                additionalProperties:
                                  minimum: 0
                                  type: integer
                                description: Conversations with each signal.
                                type: object
                              tools:
                                additionalProperties:
                                  minimum: 0
                                  type: integer
                                description: Conversations that used each tool.
                                type: object
                            required:
                              - revision
                              - conversations
                              - harmed
                              - signals
                              - tools
                            type: object
                          conversations:
                            description: Judged, of both revisions, since the watch last started.
                            minimum: 0
                            type: integer
                          job:
                            description: The Job that runs `smoke watch`.
                            type: string
                          metrics:
                            description: Each query's latest result.
                            items:
                              properties:
                                name:
                                  type: string
                                result:
                                  type: string
                              required:
                                - name
                                - result
                              type: object
                            type: array
                          notJudged:
                            additionalProperties:
                              minimum: 0
                              type: integer
                            description: Turns that could not be judged, by reason.
                            type: object
                          silence:
                            description: Why the watch cannot vouch for this step.
                            properties:
                              message:
                                type: string
                              reason:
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
                                type: string
                            required:
                              - reason
                              - message
                            type: object
                          stable:
                            properties:
                              conversations:
                                description: Judged.
                                minimum: 0
                                type: integer
                              harmed:
                                description: Conversations with a certain finding.
                                minimum: 0
                                type: integer
                              possiblyHarmed:
                                description: Conversations with a possible finding, and no certain one.
                                minimum: 0
                                type: integer
                              revision:
                                type: string
                              signals:
                                additionalProperties:
                                  minimum: 0
                                  type: integer
                                description: Conversations with each signal.
                                type: object
                              tools:
                                additionalProperties:
                                  minimum: 0
                                  type: integer
                                description: Conversations that used each tool.
                                type: object
                            required:
                              - revision
                              - conversations
                              - harmed
                              - signals
                              - tools
                            type: object
                          stableToo:
                            description: Rules that stable breaks too, and that are therefore judged as a rate.
                            items:
                              properties:
                                rule:
                                  type: string
                                tool:
                                  type: string
                              required:
                                - rule
                                - tool
                              type: object
                            type: array
                          traceIds:
                            description: The traces that show the harm.
                            items:
                              type: string
                            type: array
                          updatedAt:
                            description: When the counts were taken.
                            type: string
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
                        type: object
                      number:
                        minimum: 0
                        type: integer
                      outcome:
                        enum:
                          - Promoted
                          - RolledBack
                          - Superseded
                        type: string
                      release:
                        type: string
                      replaces:
                        description: The revision that was stable when it began.
                        type: string
                      rerunId:
                        description: The latest `retry` that had a step run again.
                        type: string
                      retries:
                        description: Inconclusive attempts that led straight to this one.
                        minimum: 0
                        type: integer
                      revision:
                        type: string
                      route:
                        type: string
                      runs:
                        description: The runs of its steps. A step may have several.
                        items:
                          properties:
                            attempt:
                              minimum: 0
                              type: integer
                            clockRestarted:
                              description: The deadline has begun again once, as after an outage.
                              type: boolean
                            finishedAt:
                              type: string
                            job:
                              description: The Job's name, which is also the run's id.
                              type: string
                            jobUid:
                              type: string
                            purpose:
                              enum:
                                - step
                                - diagnosis
                                - request
                                - schedule
                                - restart
                              type: string
                            revision:
                              type: string
                            startedAt:
                              type: string
                            step:
                              minimum: 0
                              type: integer
                            stuckSince:
                              description: When its pod was first seen unable to start.
                              type: string
                            verdict:
                              enum:
                                - passed
                                - failed
                                - inconclusive
                              type: string
                          required:
                            - job
                            - jobUid
                            - purpose
                            - revision
                            - attempt
                            - step
                            - startedAt
                          type: object
                        type: array
                      served:
                        description: What was seen of its revision after the promotion.
                        properties:
                          conversations:
                            description: Judged.
                            minimum: 0
                            type: integer
                          doubt:
                            description: The first check that it failed while it had traffic.
                            type: string
                          finding:
                            description: The first certain finding.
                            type: string
                          harmed:
                            description: Of those, the ones with a certain finding.
                            minimum: 0
                            type: integer
                          possiblyHarmed:
                            description: The ones with a possible finding, and no certain one.
                            minimum: 0
                            type: integer
                        required:
                          - conversations
                          - harmed
                          - possiblyHarmed
                        type: object
                      setback:
                        description: A run that did not pass, and has not rolled it back.
                        properties:
                          findings:
                            items:
                              properties:
                                case:
                                  type: string
                                check:
                                  type: string
                                message:
                                  type: string
                                verdict:
                                  enum:
                                    - failed
                                    - inconclusive
                                  type: string
                              required:
                                - case
                                - check
                                - verdict
                                - message
                              type: object
                            type: array
                          message:
                            type: string
                          reason:
                            type: string
                          verdict:
                            enum:
                              - failed
                              - inconclusive
                            type: string
                        required:
                          - reason
                          - verdict
                          - message
                          - findings
                        type: object
                      since:
                        description: When the stage began.
                        type: string
                      stage:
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
                        type: string
                      startedAt:
                        type: string
                      step:
                        description: 0 is the run before any traffic; 1 is the first of `steps`.
                        minimum: 0
                        type: integer
                      steps:
                        description: Frozen when the attempt began. A first revision has none.
                        items:
                          properties:
                            approval:
                              description: Wait for `smoke rollout promote` after this step's pass.
                              type: boolean
                            hold:
                              description: How long to stay at this step after its pass.
                              maxLength: 40
                              pattern: ^ *([0-9]+(\.[0-9]+)? *(ms|s|m|h) *)+$
                              type: string
                            weight:
                              description: The candidate's share of requests, in percent.
                              maximum: 100
                              minimum: 1
                              type: integer
                          required:
                            - weight
                          type: object
                        type: array
                      suite:
                        description: The hash of the suite as it was frozen.
                        type: string
                      switchedAt:
                        description: When the stable Service came to list only its pods.
                        type: string
                      targetPort:
                        description: Frozen before the first run.
                        x-kubernetes-int-or-string: true
                      tookOver:
                        description: It was given all the traffic because stable had no ready pod.
                        type: boolean
                      undone:
                        description: The undo that took its revision down. It has a reason if the controller began it.
                        properties:
                          at:
                            type: string
                          attempt:
                            minimum: 0
                            type: integer
                          reason:
                            type: string
                        required:
                          - attempt
                          - at
                        type: object
                      watch:
                        description: What `spec.watch` saw of it.
                        properties:
                          asking:
                            description: It is paused for want of evidence, and the next `promote` ends the step.
                            type: boolean
                          beforeRestart:
                            description: What its earlier Jobs had counted.
                            properties:
                              conversations:
                                description: Judged.
                                minimum: 0
                                type: integer
                              doubt:
                                description: The first check that it failed while it had traffic.
                                type: string
                              finding:
                                description: The first certain finding.
                                type: string
                              harmed:
                                description: Of those, the ones with a certain finding.
                                minimum: 0
                                type: integer
                              possiblyHarmed:
                                description: The ones with a possible finding, and no certain one.
                                minimum: 0
                                type: integer
                            required:
                              - conversations
                              - harmed
                              - possiblyHarmed
                            type: object
                          conversations:
                            description: The candidate's that were judged.
                            minimum: 0
                            type: integer
                          doubt:
                            description: Why the candidate looks worse than stable, or could not be cleared.
                            type: string
                          doubtDismissed:
                            description: The doubt that a `promote` was given for.
                            type: string
                          doubtKept:
                            description: The Job that had the doubt is gone, so only a `promote` ends it.
                            type: boolean
                          dueAt:
                            description: When the step would have ended, but for the spans in flight.
                            type: string
                          finding:
                            description: The first certain finding.
                            type: string
                          harmed:
                            description: Of those, the ones with a certain finding.
                            minimum: 0
                            type: integer
                          jobUid:
                            type: string
                          notJudged:
                            description: Turns that could not be judged.
                            minimum: 0
                            type: integer
                          order:
                            description: The `promote` that was last seen.
                            type: string
                          possiblyHarmed:
                            description: The ones with a possible finding, and no certain one.
                            minimum: 0
                            type: integer
                          restarts:
                            minimum: 0
                            type: integer
                          sawCandidate:
                            description: Spans have come that were known to be the candidate's.
                            type: boolean
                          startedAt:
                            description: When its present Job was first seen.
                            type: string
                          stretch:
                            description: The time since the step began or spans were last lost. Only what was judged in it ends the step.
                            properties:
                              after:
                                description: What ended the stretch before it, in the same step.
                                enum:
                                  - restart
                                  - gap
                                type: string
                              conversations:
                                description: The candidate's that had been judged when it began.
                                minimum: 0
                                type: integer
                              coverage:
                                description: The candidate's turns when it began.
                                properties:
                                  notJudged:
                                    minimum: 0
                                    type: integer
                                  sideEffectTurns:
                                    minimum: 0
                                    type: integer
                                  sideEffectsNotJudged:
                                    minimum: 0
                                    type: integer
                                  turns:
                                    minimum: 0
                                    type: integer
                                required:
                                  - turns
                                  - notJudged
                                  - sideEffectTurns
                                  - sideEffectsNotJudged
                                type: object
                              gaps:
                                minimum: 0
                                type: integer
                              notJudged:
                                minimum: 0
                                type: integer
                              since:
                                type: string
                              step:
                                minimum: 0
                                type: integer
                            required:
                              - step
                              - since
                              - gaps
                              - conversations
                              - notJudged
                            type: object
                          waived:
                            description: The step that such a `promote` was given for.
                            minimum: 0
                            type: integer
                        required:
                          - conversations
                          - harmed
                          - notJudged
                          - startedAt
                          - restarts
                          - stretch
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
                    type: object
                  type: array
                live:
                  description: Customers' conversations during the latest attempt, if it was watched.
                  properties:
                    attempt:
                      minimum: 0
                      type: integer
                    candidate:
                      properties:
                        conversations:
                          description: Judged.
                          minimum: 0
                          type: integer
                        harmed:
                          description: Conversations with a certain finding.
                          minimum: 0
                          type: integer
                        possiblyHarmed:
                          description: Conversations with a possible finding, and no certain one.
                          minimum: 0
                          type: integer
                        revision:
                          type: string
                        signals:
                          additionalProperties:
                            minimum: 0
                            type: integer
                          description: Conversations with each signal.
                          type: object
                        tools:
                          additionalProperties:
                            minimum: 0
                            type: integer
                          description: Conversations that used each tool.
                          type: object
                      required:
                        - revision
                        - conversations
                        - harmed
                        - signals
                        - tools
                      type: object
                    conversations:
                      description: Judged, of both revisions, since the watch last started.
                      minimum: 0
                      type: integer
                    job:
                      description: The Job that runs `smoke watch`.
                      type: string
                    metrics:
                      description: Each query's latest result.
                      items:
                        properties:
                          name:
                            type: string
                          result:
                            type: string
                        required:
                          - name
                          - result
                        type: object
                      type: array
                    notJudged:
                      additionalProperties:
                        minimum: 0
                        type: integer
                      description: Turns that could not be judged, by reason.
                      type: object
                    silence:
                      description: Why the watch cannot vouch for this step.
                      properties:
                        message:
                          type: string
                        reason:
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
                          type: string
                      required:
                        - reason
                        - message
                      type: object
                    stable:
                      properties:
                        conversations:
                          description: Judged.
                          minimum: 0
                          type: integer
                        harmed:
                          description: Conversations with a certain finding.
                          minimum: 0
                          type: integer
                        possiblyHarmed:
                          description: Conversations with a possible finding, and no certain one.
                          minimum: 0
                          type: integer
                        revision:
                          type: string
                        signals:
                          additionalProperties:
                            minimum: 0
                            type: integer
                          description: Conversations with each signal.
                          type: object
                        tools:
                          additionalProperties:
                            minimum: 0
                            type: integer
                          description: Conversations that used each tool.
                          type: object
                      required:
                        - revision
                        - conversations
                        - harmed
                        - signals
                        - tools
                      type: object
                    stableToo:
                      description: Rules that stable breaks too, and that are therefore judged as a rate.
                      items:
                        properties:
                          rule:
                            type: string
                          tool:
                            type: string
                        required:
                          - rule
                          - tool
                        type: object
                      type: array
                    traceIds:
                      description: The traces that show the harm.
                      items:
                        type: string
                      type: array
                    updatedAt:
                      description: When the counts were taken.
                      type: string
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
                  type: object
                message:
                  type: string
                observedGeneration:
                  minimum: 0
                  type: integer
                order:
                  description: The answer to the latest undo, forced promotion or restart.
                  properties:
                    attempt:
                      description: The attempt that carries it out.
                      minimum: 0
                      type: integer
                    id:
                      type: string
                    refused:
                      description: Why nothing was done.
                      type: string
                  required:
                    - id
                  type: object
                pending:
                  description: A change that is being debounced.
                  properties:
                    inputs:
                      type: string
                    since:
                      type: string
                  required:
                    - inputs
                    - since
                  type: object
                phase:
                  enum:
                    - Healthy
                    - Progressing
                    - Paused
                    - RollingBack
                    - RolledBack
                    - Degraded
                  type: string
                readyReplicas:
                  minimum: 0
                  type: integer
                record:
                  description: "Stable's record: about the last 10,000 conversations."
                  properties:
                    parts:
                      description: Newest first. The record is their sum.
                      items:
                        properties:
                          conversations:
                            description: Stable's, without those that a candidate had a hand in.
                            minimum: 0
                            type: integer
                          counts:
                            additionalProperties:
                              minimum: 0
                              type: integer
                            description: Those with each signal, each kind of finding and each tool.
                            type: object
                          revision:
                            type: string
                          turns:
                            minimum: 0
                            type: integer
                          uncounted:
                            additionalProperties:
                              minimum: 0
                              type: integer
                            description: For a tool or signal whose rules were edited, the turns from before that.
                            type: object
                        required:
                          - conversations
                          - turns
                          - counts
                        type: object
                      type: array
                    rules:
                      additionalProperties:
                        type: string
                      description: A hash of the rules that each tool and signal was counted under.
                      type: object
                  required:
                    - rules
                    - parts
                  type: object
                recoveredAt:
                  description: When the last alarm ended.
                  type: string
                release:
                  description: The smokegate.dev/release annotation, as last seen.
                  type: string
                replicas:
                  minimum: 0
                  type: integer
                request:
                  description: The answer to the latest `smoke run --rollout`.
                  properties:
                    findings:
                      items:
                        properties:
                          case:
                            type: string
                          check:
                            type: string
                          message:
                            type: string
                          verdict:
                            enum:
                              - failed
                              - inconclusive
                            type: string
                        required:
                          - case
                          - check
                          - verdict
                          - message
                        type: object
                      type: array
                    id:
                      type: string
                    job:
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    revision:
                      type: string
                    verdict:
                      description: Set once the run is over, or was refused.
                      enum:
                        - passed
                        - failed
                        - inconclusive
                      type: string
                  required:
                    - id
                  type: object
                restart:
                  description: The latest `smoke rollout restart`.
                  properties:
                    at:
                      type: string
                    failure:
                      description: Why the old pods stay.
                      properties:
                        findings:
                          items:
                            properties:
                              case:
                                type: string
                              check:
                                type: string
                              message:
                                type: string
                              verdict:
                                enum:
                                  - failed
                                  - inconclusive
                                type: string
                            required:
                              - case
                              - check
                              - verdict
                              - message
                            type: object
                          type: array
                        message:
                          type: string
                        reason:
                          type: string
                        verdict:
                          enum:
                            - failed
                            - inconclusive
                          type: string
                      required:
                        - reason
                        - verdict
                        - message
                        - findings
                      type: object
                    finishedAt:
                      type: string
                    job:
                      type: string
                    reason:
                      description: Why it was not tested, in the words of whoever did it.
                      type: string
                    reruns:
                      description: Runs in a row that the relay or an eviction has spoilt.
                      minimum: 0
                      type: integer
                    revision:
                      type: string
                    trial:
                      description: The copy of the revision, with one new pod, that has yet to pass the suite.
                      type: string
                  required:
                    - revision
                    - at
                  type: object
                routed:
                  description: A gateway has accepted its route, now or before.
                  type: boolean
                run:
                  description: The one Job that may be running.
                  properties:
                    attempt:
                      minimum: 0
                      type: integer
                    clockRestarted:
                      description: The deadline has begun again once, as after an outage.
                      type: boolean
                    finishedAt:
                      type: string
                    job:
                      description: The Job's name, which is also the run's id.
                      type: string
                    jobUid:
                      type: string
                    purpose:
                      enum:
                        - step
                        - diagnosis
                        - request
                        - schedule
                        - restart
                      type: string
                    revision:
                      type: string
                    startedAt:
                      type: string
                    step:
                      minimum: 0
                      type: integer
                    stuckSince:
                      description: When its pod was first seen unable to start.
                      type: string
                    verdict:
                      enum:
                        - passed
                        - failed
                        - inconclusive
                      type: string
                  required:
                    - job
                    - jobUid
                    - purpose
                    - revision
                    - attempt
                    - step
                    - startedAt
                  type: object
                runCount:
                  description: Jobs so far. It never resets.
                  minimum: 0
                  type: integer
                selector:
                  type: string
                stableImages:
                  description: The images of the revision's containers.
                  items:
                    type: string
                  type: array
                stableRevision:
                  type: string
                stableRun:
                  description: The latest run of stable since its promotion.
                  properties:
                    at:
                      type: string
                    job:
                      type: string
                    message:
                      type: string
                    purpose:
                      enum:
                        - step
                        - diagnosis
                        - request
                        - schedule
                        - restart
                      type: string
                    reruns:
                      description: Runs in a row that the relay or an eviction has spoilt.
                      minimum: 0
                      type: integer
                    verdict:
                      enum:
                        - passed
                        - failed
                        - inconclusive
                      type: string
                  required:
                    - purpose
                    - at
                    - verdict
                  type: object
                stableStoodIn:
                  description: It took a dead stable's place without passing its steps.
                  type: boolean
                stableSuite:
                  description: The hash of the suite that stable was released with.
                  type: string
                stableTargetPort:
                  description: The port that stable passed its runs on.
                  x-kubernetes-int-or-string: true
                step:
                  minimum: 0
                  type: integer
                watch:
                  description: The watch over the serving revision.
                  properties:
                    counted:
                      additionalProperties:
                        properties:
                          conversations:
                            description: Stable's, without those that a candidate had a hand in.
                            minimum: 0
                            type: integer
                          counts:
                            additionalProperties:
                              minimum: 0
                              type: integer
                            description: Those with each signal, each kind of finding and each tool.
                            type: object
                          turns:
                            minimum: 0
                            type: integer
                          uncounted:
                            additionalProperties:
                              minimum: 0
                              type: integer
                            description: For a tool or signal whose rules were edited, the turns from before that.
                            type: object
                        required:
                          - conversations
                          - turns
                          - counts
                        type: object
                      description: What they stood at, by revision.
                      type: object
                    countedAt:
                      description: When that Job's counts were last taken into the status.
                      type: string
                    downSince:
                      type: string
                    job:
                      description: The Job that runs `smoke watch`.
                      type: string
                    periods:
                      description: Stable's conversations over the last day, oldest first.
                      items:
                        properties:
                          conversations:
                            minimum: 0
                            type: integer
                          errors:
                            minimum: 0
                            type: integer
                          harmed:
                            minimum: 0
                            type: integer
                          possiblyHarmed:
                            minimum: 0
                            type: integer
                          until:
                            type: string
                        required:
                          - until
                          - conversations
                          - harmed
                          - possiblyHarmed
                          - errors
                        type: object
                      type: array
                    readSince:
                      type: string
                    revisions:
                      description: "Those that it judges: stable when it was made, and perhaps a candidate."
                      items:
                        type: string
                      type: array
                    silence:
                      description: "What has been down for a minute or more: the watch, the relay or a live ledger."
                      properties:
                        message:
                          type: string
                        reason:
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
                          type: string
                      required:
                        - reason
                        - message
                      type: object
                    since:
                      description: When it was first wanted.
                      type: string
                    suite:
                      type: string
                    trends:
                      additionalProperties:
                        properties:
                          events:
                            minimum: 0
                            type: integer
                          turns:
                            minimum: 0
                            type: integer
                          usual:
                            description: What the record had when it began.
                            properties:
                              events:
                                minimum: 0
                                type: integer
                              turns:
                                minimum: 0
                                type: integer
                            required:
                              - turns
                              - events
                            type: object
                        required:
                          - turns
                          - events
                          - usual
                        type: object
                      description: Rates that have left the record, though not clearly.
                      type: object
                    uid:
                      description: The Job that is being read, which for a while is the one before.
                      type: string
                  required:
                    - job
                    - revisions
                    - suite
                    - since
                  type: object
                weight:
                  minimum: 0
                  type: integer
              type: object
          required:
            - spec
          type: object
      served: true
      storage: true
      subresources:
        scale:
          labelSelectorPath: .status.selector
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
        status: {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: smokegate-leader-election
  labels:
    app.kubernetes.io/name: smokegate
    app.kubernetes.io/instance: smokegate
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - create
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    resourceNames:
      - smokegate
    verbs:
      - get
      - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: smokegate-controller
  labels:
    app.kubernetes.io/name: smokegate
    app.kubernetes.io/instance: smokegate
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups:
      - smokegate.dev
    resources:
      - smokerollouts
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - smokegate.dev
    resources:
      - smokerollouts/status
    verbs:
      - update
  - apiGroups:
      - apps
    resources:
      - deployments
    verbs:
      - get
      - list
      - watch
      - create
      - patch
      - delete
  - apiGroups:
      - batch
    resources:
      - jobs
    verbs:
      - get
      - list
      - watch
      - create
      - patch
      - delete
  - apiGroups:
      - ""
    resources:
      - services
    verbs:
      - get
      - list
      - watch
      - create
      - patch
      - delete
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - list
      - watch
      - create
      - patch
      - delete
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - pods/log
    verbs:
      - get
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - list
      - watch
      - create
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - create
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    resourceNames:
      - smokegate-heartbeat
    verbs:
      - patch
  - apiGroups:
      - discovery.k8s.io
    resources:
      - endpointslices
    verbs:
      - list
      - watch
  - apiGroups:
      - gateway.networking.k8s.io
    resources:
      - httproutes
    verbs:
      - get
      - list
      - watch
      - create
      - patch
      - delete
  - apiGroups:
      - gateway.networking.k8s.io
    resources:
      - gateways
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: smokegate-leader-election
  labels:
    app.kubernetes.io/name: smokegate
    app.kubernetes.io/instance: smokegate
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: smokegate-leader-election
subjects:
  - kind: ServiceAccount
    name: smokegate-controller
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: smokegate-controller
  labels:
    app.kubernetes.io/name: smokegate
    app.kubernetes.io/instance: smokegate
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: smokegate-controller
subjects:
  - kind: ServiceAccount
    name: smokegate-controller
---
apiVersion: v1
kind: Service
metadata:
  name: smokegate-controller
  labels:
    app.kubernetes.io/name: smokegate
    app.kubernetes.io/instance: smokegate
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: 0.1.0
spec:
  selector:
    app.kubernetes.io/name: smokegate
    app.kubernetes.io/instance: smokegate
    app.kubernetes.io/component: controller
  ports:
    - name: http-metrics
      port: 8080
      targetPort: http
---
apiVersion: v1
kind: Service
metadata:
  name: smokegate-relay
  labels:
    app.kubernetes.io/name: smokegate
    app.kubernetes.io/instance: smokegate
    app.kubernetes.io/component: relay
    app.kubernetes.io/version: 0.1.0
spec:
  selector:
    app.kubernetes.io/name: smokegate
    app.kubernetes.io/instance: smokegate
    app.kubernetes.io/component: relay
  ports:
    - name: http-otlp
      port: 4318
      targetPort: http
    - name: grpc-otlp
      port: 4317
      targetPort: grpc
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: smokegate-controller
  labels:
    app.kubernetes.io/name: smokegate
    app.kubernetes.io/instance: smokegate
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: smokegate
      app.kubernetes.io/instance: smokegate
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/component: controller
        app.kubernetes.io/instance: smokegate
        app.kubernetes.io/name: smokegate
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: smokegate-controller
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: smokegate
                    app.kubernetes.io/instance: smokegate
                    app.kubernetes.io/component: controller
      containers:
        - name: controller
          args:
            - controller
            - --job-image=smokegate:0.1.0
            - --job-image-pull-policy=IfNotPresent
            - --relay-url=http://smokegate-relay.$(POD_NAMESPACE).svc:4318
            - --lease=smokegate
            - --lease-duration=15s
            - --log-level=info
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - name: http
              containerPort: 8080
          image: smokegate:0.1.0
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            readOnlyRootFilesystem: true
          resources:
            limits:
              cpu: "1"
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 128Mi
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: smokegate-relay
  labels:
    app.kubernetes.io/name: smokegate
    app.kubernetes.io/instance: smokegate
    app.kubernetes.io/component: relay
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: smokegate
      app.kubernetes.io/instance: smokegate
      app.kubernetes.io/component: relay
  template:
    metadata:
      labels:
        app.kubernetes.io/component: relay
        app.kubernetes.io/instance: smokegate
        app.kubernetes.io/name: smokegate
        app.kubernetes.io/version: 0.1.0
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: relay
          args:
            - relay
            - --listen=0.0.0.0:4318
            - --listen-grpc=0.0.0.0:4317
            - --controller-url=http://smokegate-controller:8080
          ports:
            - name: http
              containerPort: 4318
            - name: grpc
              containerPort: 4317
          image: smokegate:0.1.0
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            readOnlyRootFilesystem: true
          resources:
            limits:
              cpu: "1"
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 128Mi
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 1
            timeoutSeconds: 5
