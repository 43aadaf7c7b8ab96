"""The `layerwise` command. Each subcommand imports what it needs, so help and refusals come at once."""

import argparse
import atexit
import gc
import sys
from contextlib import suppress
from pathlib import Path

from layerwise.common.errors import InputError
from layerwise.common.imports import uncollected
from layerwise.common.paths import CONF

HYDRA_INFO = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]
TRAIN_EXAMPLES = """\
examples:
  layerwise train +experiment=sae_freeze_chunks -m
  layerwise train -m pretrain=freeze,stacked seed=0,1,2 effort=0.1
  layerwise train data=file data.path=cells.csv data.label=cell_type target=centroid network.bottleneck=2
  layerwise train hydra/sweeper=optuna 'protocol.finetune.optimizer.lr=tag(log,interval(1e-4,1e-2))'

The same command again skips the finished runs and resumes the others. --cfg job lists every key.
"""


def main(argv: list[str] | None = None) -> int:
    atexit.register(gc.freeze)  # or Python spends half a second on taking torch apart
    parser, commands = _parsers()
    argv = sys.argv[1:] if argv is None else argv
    # Overrides may lie on both sides of a flag, which argparse allows only in a parser without subcommands.
    args = (
        commands[argv[0]].parse_intermixed_args(argv[1:]) if argv and argv[0] in commands else parser.parse_args(argv)
    )
    try:
        return args.command(args) or 0
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _train(args: argparse.Namespace) -> int:
    with uncollected():
        from layerwise.cli.train import train

    return train(args)


def _apply(args: argparse.Namespace) -> None:
    with uncollected():
        from layerwise.cli.apply import apply

    flags = {"overwrite": args.overwrite, "anyway": args.anyway, "trusted": args.trust}
    notes = apply(args.run, args.file, args.output, args.refine, dict(args.reading), **flags)
    print(*notes, f"Wrote {args.output}", sep="\n")


def _export(args: argparse.Namespace) -> None:
    with uncollected():
        from layerwise.cli.export import export_onnx

    export_onnx(args.run, args.output, overwrite=args.overwrite, trusted=args.trust)
    print(f"Wrote {args.output}")


def _report(args: argparse.Namespace) -> None:
    from layerwise.report import write_report

    print(f"Report: {write_report(args.directory)}")


def _steps(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 up, not {text!r}")
    return int(text)


def _data_setting(text: str) -> tuple[str, object]:
    import yaml

    key, equals, value = text.partition("=")
    if equals and key.startswith("data."):
        with suppress(yaml.YAMLError):
            return key.removeprefix("data."), yaml.safe_load(value)
    raise argparse.ArgumentTypeError(
        f"expected one run, one file, and settings such as data.decimal=point, not {text!r}"
    )


def _choices() -> str:
    lines = ["choices:"]
    for group in sorted(folder for folder in CONF.iterdir() if folder.is_dir() and folder.name != "hydra"):
        key = "+experiment" if group.name == "experiment" else group.name
        lines.append(f"  {key}: {', '.join(sorted(file.stem for file in group.glob('*.yaml')))}")
    return "\n".join(lines)


def _parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser(
        prog="layerwise", description="Layer-wise pre-training of deep autoencoders, and the centroid-encoder."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    train = commands.add_parser(
        "train",
        help="train a run or a sweep",
        epilog=f"{_choices()}\n\n{TRAIN_EXAMPLES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    train.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="settings, in Hydra's syntax")
    train.add_argument("-m", "--multirun", action="store_true", help="sweep over values given as KEY=A,B,C")
    train.add_argument("-cd", "--config-dir", type=Path, metavar="DIR", help="a folder of your own config files")
    train.add_argument("-c", "--cfg", choices=["job", "hydra", "all"], help="print the first run's config, and stop")
    train.add_argument("--resolve", action="store_true", help="with --cfg: fill in ${...} references")
    train.add_argument(
        "-i", "--info", nargs="?", const="all", choices=HYDRA_INFO, help="print how Hydra composes it, and stop"
    )
    train.set_defaults(command=_train)

    apply = commands.add_parser("apply", help="put new rows through a trained run")
    apply.add_argument("run", type=Path, metavar="RUN", help="a run's folder, or one that holds only one run")
    apply.add_argument("file", type=Path, metavar="FILE", help="the new rows")
    apply.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="a .csv or .h5ad file")
    apply.add_argument(
        "--refine", type=_steps, default=0, metavar="STEPS", help="improve each code by gradient descent"
    )
    apply.add_argument(
        "--anyway", action="store_true", help="go on although most rows are on another scale, or many features lacking"
    )
    apply.add_argument(
        "reading", nargs="*", type=_data_setting, metavar="data.KEY=VALUE", help="how to read FILE, where that differs"
    )
    apply.set_defaults(command=_apply)

    report = commands.add_parser("report", help="write the tables and figures of a run or a sweep")
    report.add_argument("directory", type=Path, metavar="DIR")
    report.set_defaults(command=_report)

    export = commands.add_parser("export", help="write a trained run as an ONNX model")
    export.add_argument("run", type=Path, metavar="RUN", help="a run's folder, or one that holds only one run")
    export.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.onnx")
    export.set_defaults(command=_export)

    for command in (apply, export):
        command.add_argument("--overwrite", action="store_true", help="replace a file that layerwise did not write")
        command.add_argument(
            "--trust",
            action="append",
            default=[],
            metavar="MODULE",
            help="import this module's classes, for a model with your own layers; may be repeated",
        )
    return parser, commands.choices
