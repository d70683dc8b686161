"""A model's settings in plain words. Importing it does not load torch."""

from collections.abc import Mapping

from models_zoo.networks.channels import Channel
from models_zoo.networks.settings import Settings


def describe_recipe(settings: Settings, label_names: Mapping[int, str]) -> dict[str, str]:
    """A sentence under each heading. `label_names` are by value."""
    side_mm = round(settings.crop_pixels * settings.pixel_mm)
    turns = "any angle" if settings.rotates_freely else f"up to {settings.rotation_degrees:g}°"
    words = {
        "Source": "Derived from the confirmed training scans." if settings.channels else "Fixed, for chest CT.",
        "Intensity": " ".join(map(_scaling, settings.channels or [Channel("", "CT", settings.window_hu)])),
        "Pixel size": f"{settings.pixel_mm:g} mm, trained on crops {side_mm} mm wide.",
        "Slice context": f"Each slice with its neighbours, {settings.neighbour_mm:g} mm away or the nearest there are.",
        "Augmentation": f"Rotation by {turns}, zoom{', warping' * bool(settings.channels)}, contrast and noise.",
        "Mirroring": "Left to right." if settings.mirror else "None, so that left and right are never swapped.",
    }
    if settings.width > 1:
        words["Network"] = "Twice the usual width, since there was time to train it."
    if settings.channels:
        single = ", ".join(label_names[value] for value in settings.single_parts if value in label_names)
        words["Cleaning"] = (
            f"Only the main part is proposed for labels that are one part in the confirmed masks: {single}."
            if single
            else "Every part is proposed, as the confirmed masks do not show that a label has only one."
        )
    return words


def _scaling(channel: Channel) -> str:
    if channel.window_hu:
        return f"{channel.title}: {channel.window_hu[0]} to {channel.window_hu[1]} HU."
    return f"{channel.title}: standardised in each scan."
