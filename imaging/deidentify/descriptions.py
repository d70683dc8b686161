"""Cleaning a series description. Staff type anything there, so only words known to be technical are kept."""

import re

VOCABULARY = """
    abd abdomen abdominal admire aidr angio angiography aorta ap arterial asir av ax axial axials bl body bolus bone
    brain breath calcium cap cardiac care ce chest contrast cor coronal coronary cr ct cta ctpa cuts decubitus delay
    delayed detail dlir dose dx ecg embolism erect exp expiration expiratory fbp fine gated hd head heart helical high
    hold hr hrct idose imr insp inspiration inspiratory iv kv lat lateral ld ldct left low lunge lung lungs med
    mediastinal mediastinum medium minip mip mm mpr nativ native neck no non noncontrast pa parenchyma parenchyme pe
    pelvis phase plain plus portable portal post poumon pre prone pulm pulmao pulmon pulmonary pulmones recon reformat
    res resolution right routine safire sag sagittal scan screening sharp slice slices smooth soft spine spiral standard
    std stnd supine thick thin thins thoracic thorax tissue torax tra trans transverse ultra venous vol volume w
    weichteil window with without wo x
"""
MR_VOCABULARY = """
    adc axis blade bssfp cine dce diff diffusion dti dwi dyn dynamic echo epi fat fatsat ffe fiesta flair flash fs fse
    fspgr gad gd gre haste in ir iso lava lax lge long magnitude map mprage mr mra mri obl oblique opp out pd perf
    perfusion propeller psir sat sax se short space spair spgr spir ssfp stir sub swi tfe thrive tirm tof trace tracew
    trufi tse vibe water
"""
TECHNICAL_WORDS = frozenset(f"{VOCABULARY} {MR_VOCABULARY}".split())
# A thickness such as 1.25mm, a kernel such as B70f, Bl57 or FC51, a weighting such as T2w, a b-value, or a view.
TECHNICAL_CODE = re.compile(
    r"\d(\.\d{1,3})?(mm)?|10mm|(b[a-z]?|fc|[hiu]r?)\d\d[a-z]?|t[12](w|c|ce)?|b(0|[1-9]\d?[05]0)|[234](d|ch)",
    re.IGNORECASE,
)
DATE = re.compile(r"\d+[./ -]\d+[./ -]\d{4}|\d{4}[./ -]\d+[./ -]\d+|\d+([./-])\d+\1\d+")


def cleaned(description: str, identifiers: frozenset[str]) -> str:
    """`identifiers` are in lower case. They go even if technical, for the patient who is called Bone."""
    words = re.findall(r"\d+\.\d+[^\W_]*|[^\W_]+", DATE.sub(" ", description))
    technical = [word for word in words if word.casefold() in TECHNICAL_WORDS or TECHNICAL_CODE.fullmatch(word)]
    return " ".join(word for word in technical if word.casefold() not in identifiers)[:64].strip()
