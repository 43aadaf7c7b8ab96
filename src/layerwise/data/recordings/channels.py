"""Channels' names, and which channels are EEG. Many formats store no type, so that the name must tell."""

import re
from functools import cache
from typing import Any

from layerwise.common.imports import import_extra

TRIGGER = re.compile(r"trig|stim|status|mark|event|^(sti|dig|din|trg|ttl|mkr)(?![a-z])", re.IGNORECASE)
_OTHER_SENSOR = re.compile(
    r"e[ockmx]g|[hv]eo|resp|s[ap]o2|pulse|pleth|temp|gsr|photic|accel|gyro|count|time|batt"
    r"|(?<![a-z])(loc|roc|eda|ppg|acc|aux|misc)(?![a-z])",
    re.IGNORECASE,
)


def clean_name(name: str) -> str:
    """`Fc5.` and `EEG FC5-REF` become `FC5`, as the 10-20 montage spells it."""
    name = name.strip(". ")
    return _electrodes("1020").get(re.sub(r"^eeg[ _-]|-(ref|le)$", "", name.casefold()), name)


def eeg_channels(info: Any) -> list[str]:
    """Where most channels are named for electrodes, the rest are taken for other sensors."""
    typed = [
        clean_name(name) for name, kind in zip(info.ch_names, info.get_channel_types(), strict=True) if kind == "eeg"
    ]
    names = [name for name in typed if not (TRIGGER.search(name) or _OTHER_SENSOR.search(name))]
    electrodes = [name for name in names if _is_electrode(name)]
    return electrodes if len(electrodes) > len(names) / 2 else names


def _is_electrode(name: str) -> bool:
    """Against any reference, as in `Fp1-F7`."""
    return re.split("[-:]", re.sub("^eeg[ _-]", "", name.casefold()))[0] in _electrodes("1005")


@cache
def _electrodes(system: str) -> dict[str, str]:
    return {name.casefold(): name for name in standard_montage(system).ch_names}


def standard_montage(system: str = "1020") -> Any:
    """The positions of the 10-20 or the 10-05 system."""
    return import_extra("mne", "eeg").channels.make_standard_montage(f"colin27_{system}")
