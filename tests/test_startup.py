import os
import platform

import pytest
from helpers import python

ASK_TENSORFLOW = """
from viewgen.startup import import_tensorflow_quietly
import_tensorflow_quietly()
from tensorflow.python.framework.test_util import IsMklEnabled
print(IsMklEnabled())
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="Other CPUs keep TensorFlow's choice.")
@pytest.mark.parametrize(("setting", "enabled"), [({}, "True"), ({"TF_ENABLE_ONEDNN_OPTS": "0"}, "False")])
def test_commands_use_onednn_unless_told_not_to(setting, enabled):
    others = {name: value for name, value in os.environ.items() if name != "TF_ENABLE_ONEDNN_OPTS"}
    assert python("-c", ASK_TENSORFLOW, env=others | setting).strip() == enabled
