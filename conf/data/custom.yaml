# A torch Dataset or a LightningDataModule of your own. Add its arguments as data.KEY=VALUE. See docs/data-sets.md.
name: custom
_target_: null  # required: its import path, such as my_data.Spectra
