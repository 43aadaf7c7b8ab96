"""The centroid-encoder (thesis, Algorithm 1): each row decodes to the mean of its class."""

from dataclasses import replace
from typing import Any

from layerwise.data.table import Table
from layerwise.nn.rows import Rows
from layerwise.nn.split import Split
from layerwise.targets.base import Target
from layerwise.tuning.profile import Profile
from layerwise.tuning.separating import separating_recipe, separating_shape


class Centroid(Target):
    title, metric, scaling = "centroid-encoder", "test/knn_error", "learned"

    def prepare(self, split: Split, table: Table, train: Table, profile: Profile) -> Split:
        centroids = Rows(profile.moments.class_means.float(), split.rows.device)
        return replace(split, centroids=centroids, centroid_of_row=split.classes)

    def default_shape(self, profile: Profile) -> dict[str, Any]:
        settings, shape = self.settings, separating_shape(profile, classify=self.settings.classify)
        mirrored = settings.pretrains or settings.protocol.tied or settings.network.pair
        if settings.protocol.anchors is not False and not mirrored:
            shape["decoder"] = [64]  # enough to tell a few centroids apart
        return shape

    def default_units(self, profile: Profile) -> dict[str, Any]:
        return {"activation": "relu", "anchors": True}

    def default_recipe(self, profile: Profile, network: dict[str, Any]) -> dict[str, Any]:
        recipe = separating_recipe(profile, classify=self.settings.classify)
        return recipe | ({"code_noise": 0.05} if self.settings.protocol.anchors is False else {})
