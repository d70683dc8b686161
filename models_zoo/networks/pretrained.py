"""ImageNet weights for an encoder, from the Hugging Face hub or a folder."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import huggingface_hub as hub
from safetensors import SafetensorError, safe_open
from torch import Tensor

from imaging.errors import InputError

FILE_NAME = "model.safetensors"
HUB_PATIENCE_SECONDS = 5


def load_pretrained(inherit: Callable[[Callable[[str], Tensor]], None], name: str, folder: Path | None) -> str:
    """Let `inherit` look up the timm weights `name` if they can be had, and say in a sentence what happened."""
    path = _in_folder(name, folder) if folder else from_hub(f"timm/{name}")
    if path is None:
        return (
            "Trained from scratch, which is less accurate: the Hugging Face hub could not be reached and no folder "
            f"of encoder weights was named. The weights wanted are {FILE_NAME} of timm/{name}."
        )
    try:
        with safe_open(path, framework="pt") as weights:
            inherit(weights.get_tensor)
    except (SafetensorError, IndexError, RuntimeError) as error:
        raise InputError(f"{path} does not hold the weights of timm/{name}.") from error
    return f"The encoder started from {path if folder else f'the ImageNet weights timm/{name}'}."


def _in_folder(name: str, folder: Path) -> Path:
    for path in (folder / name / FILE_NAME, folder / FILE_NAME):
        if path.is_file():
            return path
    raise InputError(f"The encoder weights folder {folder} has no {FILE_NAME}; put that of timm/{name} there.")


def from_hub(repository: str) -> Path | None:
    if isinstance(cached := hub.try_to_load_from_cache(repository, FILE_NAME), str):
        return Path(cached)
    # The hub's client has changed HTTP library, and so its errors, between versions. All mean the same here.
    with suppress(Exception):
        # A download retries for minutes in a closed network, so ask once first.
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, FILE_NAME), timeout=HUB_PATIENCE_SECONDS)
        return Path(hub.hf_hub_download(repository, FILE_NAME))
    return None
