"""A run of the command line: training settings, and where the rows come from and the results go."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, ValidationInfo, field_validator, model_validator

from layerwise.common.schema import Schema
from layerwise.config import groups
from layerwise.config.component import Component
from layerwise.config.settings import Settings
from layerwise.data.source import Source
from layerwise.data.sources import AnySource


class Published(Schema):
    source: str
    metric: str
    value: float
    where: dict[str, Any] = Field(default_factory=dict)


class MetricChoice(Component):
    inputs: Literal["rows", "images", "probabilities", "codes"] | None = None  # what it is given, beside their truth


class RunConfig(Settings):
    data: AnySource
    folds: Annotated[int, Field(ge=1, le=20)] | None
    ignore_classes: tuple[str, ...]
    refine: NonNegativeInt
    compare_autoencoder: bool
    probe: bool
    metrics: dict[str, MetricChoice | None]
    logger: Component | None = None
    experiment: str | None
    out: Path | None
    checkpoint_seconds: NonNegativeFloat
    published: tuple[Published, ...]

    @property
    def settings(self) -> Settings:
        values = {key: getattr(self, key) for key in Settings.model_fields}
        return Settings(**values).model_copy(update={"normalize": "log"} if self._takes_log else {})

    @property
    def chosen_metrics(self) -> dict[str, MetricChoice]:
        usual = "probabilities" if self.classify else "rows" if self.reconstructs else "codes"
        named = {name: metric for name, metric in self.metrics.items() if metric}
        return {name: metric.model_copy(update={"inputs": metric.inputs or usual}) for name, metric in named.items()}

    @property
    def _takes_log(self) -> bool:
        return getattr(self.data, "log", False)

    @field_validator("data")
    @classmethod
    def _as_the_protocol_reads_it(cls, data: Source, known: ValidationInfo) -> Source:
        protocol, target = known.data.get("protocol"), known.data.get("target")
        supervised = known.data.get("classify") or (target and target.decodes_to != "rows")
        return data.resolved(tuned=bool(supervised and protocol and protocol.name == "tuned"))

    @model_validator(mode="after")
    def _can_be_reported(self) -> Self:
        if self.refine and not self.reconstructs:
            raise ValueError(f"refine improves an autoencoder's codes: it needs target=input, not {self.target.name}.")
        if self.compare_autoencoder and not self.supervised:
            raise ValueError("compare_autoencoder=true needs a supervised run: this one is an autoencoder already.")
        if self.compare_autoencoder and self.select:
            raise ValueError("compare_autoencoder=true trains without labels, and so cannot select: leave one out.")
        asks_neighbours = self.neighborhood.plain() != groups.read("config")["neighborhood"]
        if asks_neighbours and self.target.is_ours and self.target.name != "neighborhood":
            raise ValueError(f"neighborhood.k and radius need target=neighborhood, not {self.target.name}.")
        if self._takes_log and self.normalize not in (None, "log"):
            raise ValueError(f"data.log=true is normalize=log, and contradicts normalize={self.normalize}.")
        if getattr(self.data, "outcome", None) and self.supervised and not self.regresses:
            raise ValueError(f"data.outcome is a number to predict: set target=outcome, not {self.target.name}.")
        if self.regresses and (self.probe or self.data.unlabelled is not None or self.data.labels_per_class):
            raise ValueError("probe, data.unlabelled and data.labels_per_class need classes, and an outcome has none.")
        offered = {"rows": self.reconstructs, "images": self.reconstructs, "probabilities": self.classify}
        for name, metric in self.chosen_metrics.items():
            if not offered.get(str(metric.inputs), self.supervised and not self.regresses):
                raise ValueError(f"metrics.{name} needs {metric.inputs}, with their truth, and this run has none.")
        return self
