"""The settings of the commands that make, check, use and export a calibration. Imports stay light."""

from fish_calibration.boards.settings import CalibrateSettings, CheckSettings
from fish_calibration.export_settings import ExportSettings
from fish_calibration.length_settings import LengthSettings
from fish_calibration.read_settings import ReadSettings
from fish_calibration.solve_settings import SolveSettings
from fish_camera.stereo_settings import StereoSettings
from fish_core.settings import declarations

CALIBRATE_SETTINGS = declarations(CalibrateSettings, SolveSettings, StereoSettings)
CHECK_SETTINGS = declarations(ReadSettings, CheckSettings, StereoSettings)
LENGTH_SETTINGS = declarations(ReadSettings, LengthSettings)
EXPORT_SETTINGS = declarations(ReadSettings, ExportSettings)
