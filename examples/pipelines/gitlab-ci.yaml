# Include from .gitlab-ci.yml. It expects the suite in cases/, and in deploy/ a kustomization with the SmokeRollout.
# Set SMOKEGATE_SOURCE to a git URL of Smokegate, KUBECONFIG as a file variable, and DEPLOY_IMAGE to an image with
# Node, git and kubectl.
.smokegate:
  before_script:
    - npm install --allow-git=all --prefix /tmp/smokegate "$SMOKEGATE_SOURCE"
    - export PATH="/tmp/smokegate/node_modules/.bin:$PATH"
  # A retried job would hide a failure that comes only now and then.
  retry: 0
  interruptible: false

smoke:
  extends: .smokegate
  stage: test
  image: node:24
  # Runs share test accounts, so they take turns.
  resource_group: smoke-staging
  script:
    # A remote agent cannot reach this job's receiver: have the suite read traces from a store or a relay.
    - smoke run cases --target "$STAGING_URL" --junit smoke.xml --html smoke.html
  artifacts:
    when: always
    paths: [smoke.html]
    reports:
      junit: smoke.xml

rollout:
  extends: .smokegate
  stage: deploy
  image: $DEPLOY_IMAGE
  environment: production
  resource_group: production
  timeout: 45m
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - smoke pack cases --name support-agent-cases > cases.configmap.yaml
    - kubectl -n agents apply -f cases.configmap.yaml
    - kubectl -n agents apply -k deploy
    - smoke rollout status support-agent -n agents --watch --timeout 40m
