"""Other tools' calibration files, one format to a module. `known` lists them."""
