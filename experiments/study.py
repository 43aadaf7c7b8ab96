"""Train a study of studies.yaml, and rewrite the tables and figures in its folder."""

import argparse
import shlex
import sys
from pathlib import Path

import yaml
from PIL import Image

from layerwise import cli
from layerwise.common.results import RESULT
from layerwise.report.study import read_study
from layerwise.report.sweep_report import write_sweep_report

HERE = Path(__file__).parent
STUDIES = yaml.safe_load((HERE / "studies.yaml").read_text(encoding="utf-8"))
WIDEST = 1050  # pixels


def overrides(name: str, arm: str, *, full: bool) -> list[str]:
    study, own = STUDIES[name], STUDIES[name]["arms"][arm]
    parts = [study.get("settings"), own.get("settings"), None if full else own.get("reduced")]
    return [f"+experiment={study.get('experiment', name)}", *" ".join(filter(None, parts)).split()]


def keep(name: str, arm: str, words: list[str], runs: Path, folder: Path) -> None:
    """Copy the report's tables, under the command that made them, and its figures in fewer pixels and colours."""
    write_sweep_report(runs, read_study(sorted(path.parent for path in runs.glob(f"*/{RESULT}"))))  # even of one run
    _, _, tables = (runs / "report.md").read_text(encoding="utf-8").partition("\n## Figures")[0].partition("\n\n")
    command = shlex.join(["layerwise", "train", "-m", *(word.format(data="FOLDER") for word in words)])
    (folder / f"{arm}.md").write_text(f"# {name}: {arm}\n\n```sh\n{command}\n```\n\n{tables}", encoding="utf-8")
    for pattern in STUDIES[name]["figures"]:
        newest = max(runs.glob(pattern), key=lambda path: path.stat().st_mtime)
        with Image.open(newest) as figure:
            colours = 16 if figure.mode == "L" else 128
            if figure.mode != "L":  # a grey sheet of images is not drawn for print
                figure.thumbnail((WIDEST, figure.height))
            smaller = figure.convert("RGB").quantize(colours, Image.Quantize.FASTOCTREE)
        smaller.save(folder / f"{arm}_{newest.name}", optimize=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=STUDIES)
    parser.add_argument("--full", action="store_true", help="at the paper's size, which wants a GPU")
    parser.add_argument("--data", type=Path, help="the folder of public data sets, for the gene and EEG studies")
    parser.add_argument("--arm", help="only this protocol, such as tuned")
    options = parser.parse_args()
    if "{data}" in STUDIES[options.name].get("settings", "") and options.data is None:
        parser.error(f"{options.name} needs --data: its README names the files")

    for arm in [options.arm] if options.arm else STUDIES[options.name]["arms"]:
        words = overrides(options.name, arm, full=options.full)
        runs = Path("outputs", "full_studies" if options.full else "studies", options.name, arm)
        train = ["train", "-m", *(word.format(data=options.data) for word in words), f"out={runs}"]
        if status := cli.main(train):
            return status
        keep(options.name, arm, words, runs, HERE / options.name)
    return 0


if __name__ == "__main__":
    sys.exit(main())
