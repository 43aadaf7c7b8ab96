# Lightning's CSVLogger, beside TensorBoard. It writes into the run's folder.
_target_: lightning.pytorch.loggers.CSVLogger
name: csv
