"""The 25-point CT severity score: five lobes, each scored 0 to 5."""

LOBES = ("Right upper", "Right middle", "Right lower", "Left upper", "Left lower")
LOBE_ROLES = ("right_upper_lobe", "right_middle_lobe", "right_lower_lobe", "left_upper_lobe", "left_lower_lobe")


def lobe_score(percent: float) -> int:
    """0 for none, then under 5%, 5 to 25%, under 50%, 50 to 75%, and over 75% of the lobe."""
    return sum([percent > 0, percent >= 5, percent > 25, percent >= 50, percent > 75])
