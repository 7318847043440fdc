"""The folders that our own files live in."""

import os
from pathlib import Path

from msgspec import Struct


class Home(Struct, frozen=True):
    config: Path
    data: Path
    cache: Path

    @classmethod
    def inside(cls, folder: Path) -> Home:
        return cls(folder, folder, folder / "cache")

    @classmethod
    def find(cls) -> Home:
        if folder := os.environ.get("TWODIALS_HOME"):
            return cls.inside(Path(folder).expanduser().absolute())
        from platformdirs import PlatformDirs

        folders = PlatformDirs("twodials", appauthor=False)
        return cls(folders.user_config_path, folders.user_data_path, folders.user_cache_path)

    @property
    def log(self) -> Path:
        return self.data / "twodials.log"

    @property
    def locks(self) -> Path:
        """Not in the cache, which may be deleted while a lock is held."""
        return self.data / "locks"
