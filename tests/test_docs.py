"""The manual's example files are files that dgamon reads."""

import re

from dgamon.core.method import Limits
from dgamon.device.settings import read_settings
from dgamon.drivers.files.text import read_toml
from dgamon.drivers.links.settings import Profile
from tests.helpers import ROOT


def test_the_settings_page(tmp_path):
    daemon, *method, profile = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/settings.md").read_text(), re.S)
    trace = "time_s,signal\n0,1\n1,2\n"
    files = {"dgamon.toml": daemon, "t1-method.toml": "\n".join(method), "profile.toml": profile}
    for name, text in {**files, "20260101080000.csv": trace, "weak.csv": trace}.items():
        (tmp_path / name).write_text(text)
    (monitor,) = read_settings(tmp_path / "dgamon.toml").monitors
    assert monitor.settings.tank_name(2) == "Yellow"
    assert monitor.method.recipe.limits == Limits(oven_c=60)
    assert read_toml(tmp_path / "profile.toml", Profile) == Profile()
