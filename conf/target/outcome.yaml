# For data.outcome: each row decodes to the mean of the rows with a like outcome, and the outcome is predicted.
name: outcome
_target_: layerwise.targets.outcome.Outcome
decodes_to: centroids
regresses: true
