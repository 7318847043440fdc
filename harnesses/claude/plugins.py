"""The plugins that Claude Code has enabled in a folder, found from its files so that no process is started."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from ...catalog.explanation import SettingsLayer
from ...catalog.json_text import value_at
from ..system import main_checkout
from . import files
from .flags import Flags
from .unmodelled import is_dial_key

_INSTALLED_FORMAT = 2


class Plugin(Struct):
    name: str
    folder: Path
    manifest: dict[str, Any]

    def paths(self, kind: str) -> list[Path]:
        """Returns where its `agents`, `skills` or `commands` are. The manifest adds skills, and replaces the others."""
        declared = self.manifest.get(kind)
        named = [name for name in (declared if isinstance(declared, list) else [declared]) if isinstance(name, str)]
        return [self.folder / name for name in ([kind, *named] if kind == "skills" or not named else named)]

    @property
    def layer(self) -> SettingsLayer:
        """Its own settings, which rank below every file of the user's."""
        path, inline = self.folder / "settings.json", self.manifest.get("settings")
        settings = files.read_settings(path) or (inline if isinstance(inline, dict) else {})
        return SettingsLayer(str(path), "below", settings, str(path))

    @property
    def doubts(self) -> list[str]:
        doubts = [f"The plugin {self.name} sets {key}" for key in self.layer.settings if is_dial_key(key)]
        if files.read_settings(self.folder / "hooks/hooks.json").get("modules"):
            doubts.append(f"The plugin {self.name} runs its own code inside Claude Code, which may change a request")
        return doubts


class PluginSet(Struct):
    plugins: list[Plugin] = []
    unread: list[str] = []  # those that may load, and whose files we cannot find

    @property
    def doubts(self) -> list[str]:
        unread = [f"twodials cannot find the files of the plugin {name}" for name in self.unread]
        return unread + [doubt for plugin in self.plugins for doubt in plugin.doubts]


def find_plugins(folder: Path, flags: Flags, layers: Sequence[SettingsLayer]) -> PluginSet:
    found = PluginSet()
    for name in flags.line.values("--plugin-dir"):
        if (path := folder / name).is_dir() and not any(path.glob("*/.claude-plugin")):
            found.plugins.append(_read_plugin(path.resolve().name, path, {}))
        else:  # an archive, or a folder of plugins
            found.unread.append(name)
    tables = [table for layer in reversed(layers) if isinstance(table := layer.settings.get("enabledPlugins"), dict)]
    switches = {key: on for table in tables for key, on in table.items()}
    if not (enabled := [key for key, on in switches.items() if on and not key.endswith("@builtin")]):
        return found
    installed = files.read_settings(files.installed_plugins_file())
    if installed and installed.get("version") != _INSTALLED_FORMAT:
        found.unread += enabled
        return found
    marketplaces = files.read_settings(files.installed_plugins_file().with_name("known_marketplaces.json"))
    offered = {name: _offered_by(marketplaces.get(name)) for name in {key.partition("@")[2] for key in enabled}}
    for key in enabled:
        name, _, marketplace = key.partition("@")
        entry = offered[marketplace].get(name, {})
        path = _folder_in(marketplaces.get(marketplace), entry) or _installed_at(installed, key, folder)
        if path and path.is_dir():
            found.plugins.append(_read_plugin(name, path, entry))
        elif path:
            found.unread.append(key)
    return found


def _read_plugin(name: str, folder: Path, entry: dict[str, Any]) -> Plugin:
    manifest = entry | files.read_settings(folder / ".claude-plugin/plugin.json")
    return Plugin(str(manifest.get("name") or name), folder, manifest)


def _offered_by(marketplace: object) -> dict[str, dict[str, Any]]:
    location = value_at(marketplace, ("installLocation",))
    if not isinstance(location, str):
        return {}
    entries = files.read_settings(Path(location, ".claude-plugin/marketplace.json")).get("plugins")
    entries = entries if isinstance(entries, list) else []
    return {str(entry.get("name")): entry for entry in entries if isinstance(entry, dict)}


def _folder_in(marketplace: object, entry: dict[str, Any]) -> Path | None:
    """A marketplace that is a folder on this computer is read where it is, not from the installed copy."""
    if value_at(marketplace, ("source", "source")) == "directory" and isinstance(entry.get("source"), str):
        return Path(str(value_at(marketplace, ("installLocation",))), entry["source"])
    return None


def _installed_at(installed: dict[str, Any], key: str, folder: Path) -> Path | None:
    installs = value_at(installed, ("plugins", key))
    installs = [install for install in installs if isinstance(install, dict)] if isinstance(installs, list) else []
    here = (str(folder), str(main_checkout(folder)))
    installs.sort(key=lambda install: (install.get("projectPath") not in here, "projectPath" in install))
    return Path(str(installs[0].get("installPath"))) if installs else None
