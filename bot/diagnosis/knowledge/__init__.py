"""Known finalizers and sidecars. Entries in the config come before the ones shipped here."""

import tomllib
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files

from bot.config import Config, Finalizer, Sidecar, matches


@cache
def _shipped(name: str) -> Config:
    return Config.model_validate(tomllib.loads((files(__name__) / f"{name}.toml").read_text(encoding="utf-8")))


def known_finalizer(name: str, config: Config) -> Finalizer | None:
    entries = (*config.finalizers, *_shipped("finalizers").finalizers)
    return next((entry for entry in entries if fnmatchcase(name, entry.name)), None)


def known_sidecar(container: str, image: str, config: Config) -> Sidecar | None:
    for entries in (config.sidecars, _shipped("sidecars").sidecars):
        by_image = (entry for entry in entries if matches(image, entry.images))
        by_name = (entry for entry in entries if matches(container, entry.containers))
        if found := next(by_image, None) or next(by_name, None):
            return found
    return None
