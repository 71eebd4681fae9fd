"""Opens whatever was saved."""

import os
from importlib import import_module
from typing import Any

from hedgeprobe import store
from hedgeprobe.errors import InputError

_CLASSES = {
    "combiner": ("combining", "Combiner"),
    "model": ("identification", "Model"),
    "experiment": ("probing", "Experiment"),
}


def load(path: str | os.PathLike[str], **options: Any) -> Any:
    """The combiner, model or experiment that `save` or `--state` wrote. Nothing in the file is run.

    `options` supply what a file cannot hold, such as a model's own `link`.
    """
    with store.reading(path) as file:
        if file.kind not in _CLASSES:
            raise InputError(f"{path} holds a {file.kind!r}, which this version of hedgeprobe does not know.")
        package, name = _CLASSES[file.kind]
        restore = getattr(import_module(f"hedgeprobe.{package}"), name).restore
        try:
            return restore(file, **options)
        except InputError:
            raise
        except (LookupError, ValueError) as error:
            raise file.damaged(f"its content is inconsistent: {error}") from error
