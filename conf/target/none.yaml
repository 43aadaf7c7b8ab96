# No decoder: with classify=true, a plain classifier.
name: none
_target_: layerwise.targets.none.NoDecoder
decodes_to: null
