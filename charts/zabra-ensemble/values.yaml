# The ensemble's spec: see docs/ensemble.md or `kubectl explain zke.spec`. Empty gives three voters.
spec: {}

# Such as zabra.dev/restarted-at.
annotations: {}
