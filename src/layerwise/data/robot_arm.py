"""The report's two-link robot arm."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from layerwise.data.source import Source

if TYPE_CHECKING:
    from layerwise.data.table import Dataset


class RobotArm(Source):
    name: Literal["robot_arm"] = "robot_arm"
    rows: Annotated[int, Field(ge=20, le=100_000)]
    size: Annotated[int, Field(ge=10, le=200)]

    @property
    def has_validation(self) -> bool:
        return True

    def load(self) -> Dataset:
        from layerwise.data.arms import draw_arms
        from layerwise.data.table import Dataset

        arms = draw_arms(self.rows, self.size, self.split_seed)
        tenth = self.rows // 10
        if self.validation:
            return Dataset(train=arms.take(slice(tenth, None)), test=arms.take(slice(tenth)))
        return Dataset(
            train=arms.take(slice(2 * tenth, None)),
            validation=arms.take(slice(tenth, 2 * tenth)),
            test=arms.take(slice(tenth)),
        )
