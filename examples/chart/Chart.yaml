apiVersion: v2
name: support-agent
description: An agent that Smokegate rolls out, with its prompt, autoscaler and disruption budget
type: application
version: 0.1.0
