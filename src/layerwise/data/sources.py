"""Every value of `data=`."""

from typing import Annotated

from pydantic import Field

from layerwise.data.eeg import Eeg
from layerwise.data.file import File
from layerwise.data.mnist import Mnist
from layerwise.data.robot_arm import RobotArm

AnySource = Annotated[Mnist | RobotArm | File | Eeg, Field(discriminator="name")]
