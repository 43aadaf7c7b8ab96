"""The plain classifier, which decodes to nothing."""

from typing import Any

from layerwise.targets.base import Target
from layerwise.tuning.profile import Profile
from layerwise.tuning.separating import separating_recipe, separating_shape


class NoDecoder(Target):
    title, metric, scaling = "classifier", "test/accuracy", "learned"

    def default_shape(self, profile: Profile) -> dict[str, Any]:
        return separating_shape(profile, classify=True)

    def default_units(self, profile: Profile) -> dict[str, Any]:
        return {"activation": "relu"}

    def default_recipe(self, profile: Profile, network: dict[str, Any]) -> dict[str, Any]:
        return separating_recipe(profile, classify=True)
