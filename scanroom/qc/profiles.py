"""Named sets of thresholds. None depends on a scan's pixel size."""

from dataclasses import dataclass

from scanroom.config import QcProfile


@dataclass(frozen=True)
class Profile:
    min_focus: float = 0.55
    """Sharp tissue has 0.7 to 1.3. This is what a Gaussian blur of about 1.1 µm leaves."""
    min_contrast_od: float = 0.06
    max_saturated_percent: float = 40
    max_artefact_percent: float = 25
    max_uniformity: float = 0.98
    min_stain_od: float = 0.11
    max_cut_off_mm: float = 2.0
    """A core that merely ends at the edge of the scan touches it along less than this."""
    pass_usable_percent: float = 90
    review_usable_percent: float = 70


PROFILES = {
    QcProfile.DEFAULT: Profile(),
    QcProfile.STRICT: Profile(
        min_focus=0.62,
        min_stain_od=0.16,
        max_cut_off_mm=0.3,
        pass_usable_percent=97,
        review_usable_percent=90,
    ),
    QcProfile.LENIENT: Profile(
        min_focus=0.47,
        min_stain_od=0.08,
        max_cut_off_mm=10,
        pass_usable_percent=75,
        review_usable_percent=40,
    ),
}
