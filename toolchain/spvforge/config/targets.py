"""Makes a recipe whose target may be one that a manifest names."""

import os
from collections.abc import Mapping

from spvforge.config.recipe import FrontEnd, Recipe, SettingError, make_recipe


def make_recipe_with_manifest(settings: Mapping[str, object], manifest: str, front_end: FrontEnd) -> Recipe:
    """Reads `manifest` only if the target is no standard one. Raises SettingError, or CompileError for the manifest."""
    try:
        return make_recipe(settings, front_end)
    except SettingError as error:
        if error.setting != "target" or not os.path.exists(manifest):
            raise
    from spvforge.config.manifest import find_target, read_manifest  # Other cache hits need no YAML.

    try:
        target = find_target(str(settings["target"]), read_manifest(manifest).targets)
    except ValueError as error:
        raise SettingError("target", str(error)) from None
    return make_recipe({**settings, "target": target}, front_end)
