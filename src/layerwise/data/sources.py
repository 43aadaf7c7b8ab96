"""Every value of `data=`, as one type."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Discriminator, Tag

from layerwise.data.custom import Custom
from layerwise.data.eeg import Eeg
from layerwise.data.file import File
from layerwise.data.images import Images
from layerwise.data.mnist import Mnist
from layerwise.data.robot_arm import RobotArm


def _kind(data: Any) -> str | None:
    if isinstance(data, dict):
        return "custom" if "_target_" in data else data.get("name")
    return "custom" if isinstance(data, Custom) else getattr(data, "name", None)


def _without_default_source(data: Any) -> Any:
    """A `_target_` that is merely added lies over the default, data=mnist."""
    if isinstance(data, dict) and data.get("name") == "mnist":
        return data | {"name": "custom"}
    return data


AnySource = Annotated[
    Annotated[Mnist, Tag("mnist")]
    | Annotated[RobotArm, Tag("robot_arm")]
    | Annotated[File, Tag("file")]
    | Annotated[Eeg, Tag("eeg")]
    | Annotated[Images, Tag("images")]
    | Annotated[Custom, BeforeValidator(_without_default_source), Tag("custom")],
    Discriminator(
        _kind,
        custom_error_type="source",
        custom_error_message="choose mnist, robot_arm, file, eeg or images, or name a data set in data._target_",
    ),
]
