from .data.calibration import Calibration as Calibration
from .data.records import BellPairs as BellPairs
from .data.records import ChannelShadow as ChannelShadow
from .data.records import Samples as Samples
from .data.records import Shadow as Shadow
