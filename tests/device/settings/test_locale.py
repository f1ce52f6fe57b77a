import os
from datetime import UTC, datetime, timedelta

import pytest

from dgamon.core.errors import InputError
from dgamon.device.cli.locale import stated_for
from dgamon.device.settings import locale
from dgamon.device.settings.file import read_settings
from dgamon.device.settings.locale import StatedLocale, locale_of, system_zone
from dgamon.device.settings.place import remember_settings, stated_locale

CHINESE = 'language = "zh"\ntime_zone = "Asia/Shanghai"\n'
MONITOR = '[[monitor]]\nname = "T1"\nlink = "folder"\naddress = "in"\n'
SHANGHAI = StatedLocale("zh", "Asia/Shanghai")


def settings(path, top, encoding="utf-8"):
    path.write_text(top + MONITOR, encoding)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb2312"])
def test_a_command_and_the_daemon_read_the_same_locale(tmp_path, encoding):
    config = settings(tmp_path / "dgamon.toml", f"# 一号主变压器\n{CHINESE}", encoding)
    assert stated_locale(tmp_path) == read_settings(config).locale == SHANGHAI


@pytest.mark.parametrize("name", ["Shanghai", "", "+08:00", "Asia", "../../etc/passwd"])
def test_an_unknown_zone_stops_the_daemon(tmp_path, name):
    with pytest.raises(InputError, match=r"`time_zone` cannot be .*; give a name like Asia/Shanghai"):
        read_settings(settings(tmp_path / "dgamon.toml", f'time_zone = "{name}"\n'))


@pytest.mark.parametrize("spoil", [os.unlink, lambda path: path.write_text("time_zone = ")])
def test_without_usable_settings_a_command_follows_the_daemon(tmp_path, spoil):
    config = settings(tmp_path / "elsewhere.toml", CHINESE)
    remember_settings(tmp_path, config)
    spoil(config)
    assert stated_locale(tmp_path) == SHANGHAI


def test_a_change_of_the_settings_needs_no_restart(tmp_path):
    remember_settings(tmp_path, config := settings(tmp_path / "elsewhere.toml", CHINESE))
    settings(config, "")
    assert stated_locale(tmp_path) == StatedLocale()


def test_the_site_is_found_from_the_options_or_the_environment(tmp_path, monkeypatch):
    config = str(settings(tmp_path / "dgamon.toml", CHINESE))
    for options in ["--data", str(tmp_path)], [f"--data={tmp_path}"], ["--config", config]:
        assert stated_for(["status", "--wrong", *options]) == SHANGHAI
    monkeypatch.setenv("DGAMON_DATA", str(tmp_path))
    assert stated_for(["log", "note", "--", "--data", "x"]) == SHANGHAI


@pytest.mark.parametrize(
    ("stated", "variable", "spoken"),
    [
        ("en", "zh", "zh"),
        ("en", "zh_CN.UTF-8", "zh"),
        ("zh", "en", "en"),
        ("zh", "", "zh"),
        ("zh", "fr", "zh"),
    ],
)
def test_the_variable_overrides_the_language(monkeypatch, stated, variable, spoken):
    monkeypatch.setenv("DGAMON_LANG", variable)
    assert locale_of(StatedLocale(stated)).language == spoken


@pytest.mark.parametrize(
    ("variable", "name", "july_h"),
    [
        ("Asia/Shanghai", "Asia/Shanghai", 8),
        (":/usr/share/zoneinfo/Asia/Kolkata", "Asia/Kolkata", 5.5),
        ("CST-8", "UTC+8", 8),
        ("CET-1CEST,M3.5.0,M10.5.0/3", "UTC+1/UTC+2", 2),
        ("", "UTC", 0),
        ("nowhere", "UTC", 0),
    ],
)
def test_the_system_zone_follows_tz(monkeypatch, variable, name, july_h):
    monkeypatch.setenv("TZ", variable)
    july = datetime(2026, 7, 1, tzinfo=UTC).astimezone(system_zone())
    assert (str(july.tzinfo), july.utcoffset()) == (name, timedelta(hours=july_h))


def test_the_system_zone_is_named_whether_it_is_a_link_or_a_copy(tmp_path, monkeypatch):
    monkeypatch.delenv("TZ")
    monkeypatch.setattr(locale, "SYSTEM_ZONE", link := tmp_path / "localtime")
    monkeypatch.setattr(locale, "SYSTEM_ZONE_NAME", name := tmp_path / "timezone")
    link.symlink_to("/usr/share/zoneinfo/Asia/Shanghai")
    assert str(system_zone()) == "Asia/Shanghai"
    content = link.read_bytes()
    link.unlink()
    link.write_bytes(content)
    for stated, shown in ("Asia/Shanghai", "Asia/Shanghai"), ("Europe/Oslo", "UTC+8"):
        name.write_text(f"{stated}\n")
        assert str(system_zone()) == shown
