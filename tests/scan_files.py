"""Small scans and masks on disk, written by other libraries than our writers."""

import nibabel
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

from imaging.grid import Grid

GRID = Grid.from_affine((4, 12, 10), np.array([[0, 0, 2.0, -9], [0, 3.0, 0, -20], [5.0, 0, 0, 100]]))


def noise(seed=0, shape=GRID.shape):
    """Values that pass for Hounsfield units."""
    return np.random.default_rng(seed).integers(-1000, 1000, shape).astype(np.int16)


def blocks(*values, shape=GRID.shape):
    """A mask that no flip leaves as it is, with one small block for each value."""
    mask = np.zeros(shape, np.uint8)
    for position, value in enumerate(values):
        mask[1, 1 + position, 1:4] = value
    return mask


def write_nifti(path, voxels, grid=GRID):
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.Nifti1Image(voxels.T, np.diag([-1, -1, 1, 1]) @ grid.affine[:, [2, 1, 0, 3]]).to_filename(path)
    return path


def ct_slice(hu, index, grid=GRID, series="1.2.3.4", **tags):
    header = Dataset()
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    row_mm, column_mm = grid.spacing_mm[1:]
    header.update(
        {
            "SpecificCharacterSet": "ISO_IR 192",
            "SOPClassUID": uid.CTImageStorage,
            "SOPInstanceUID": f"{series}.{index + 1}",
            "StudyInstanceUID": "1.2.3",
            "SeriesInstanceUID": series,
            "FrameOfReferenceUID": f"{series}.0",
            "Modality": "CT",
            "PatientID": "MRN-4711",
            "ImagePositionPatient": grid.origins[index].round(5).tolist(),
            "ImageOrientationPatient": [*(grid.column_step / column_mm).round(7), *(grid.row_step / row_mm).round(7)],
            "PixelSpacing": [round(row_mm, 6), round(column_mm, 6)],
            "RescaleIntercept": -1024,
            "RescaleSlope": 1,
        }
    )
    header.set_pixel_data((hu[index] + 1024).astype(np.uint16), "MONOCHROME2", 12, generate_instance_uid=False)
    header.update(tags)
    return header


def write_series(folder, hu=None, grid=GRID, prefix="I", edit=lambda header: None, **tags):
    """One file a slice, without extensions and numbered against the slices' order. Returns them in slice order."""
    hu = noise() if hu is None else hu
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{prefix}{(len(hu) - index) * 5}" for index in range(len(hu))]
    for index, path in enumerate(paths):
        header = ct_slice(hu, index, grid, **tags)
        edit(header)
        header.save_as(path, enforce_file_format=True)
    return paths


def mr_image(values, index, grid=GRID, series="1.2.3.4", instance=0, **tags):
    """A classic MR slice that dciodvfy accepts. `instance` tells images of one place apart."""
    header = ct_slice(values - 1024, index, grid, series)
    del header.RescaleIntercept, header.RescaleSlope
    empty = "PatientBirthDate PatientSex StudyDate StudyTime StudyID AccessionNumber ReferringPhysicianName"
    empty += " Manufacturer PositionReferenceIndicator PatientPosition ScanOptions EchoTrainLength SliceThickness"
    header.update(dict.fromkeys(empty.split()))
    header.update(
        {
            "SOPClassUID": uid.MRImageStorage,
            "SOPInstanceUID": f"{series}.{instance + 1}.{index + 1}",
            "FrameOfReferenceUID": "1.2.3.0",
            "Modality": "MR",
            "PatientName": "Quillfeather^Zelda",
            "BodyPartExamined": "LIVER",
            "ImageType": ["ORIGINAL", "PRIMARY", "M"],
            "SeriesNumber": int(series.rpartition(".")[2]) % 1000,
            "InstanceNumber": index + 1,
            "ScanningSequence": "SE",
            "SequenceVariant": "NONE",
            "MRAcquisitionType": "2D",
            "RepetitionTime": 500,
            "EchoTime": 10,
        }
        | tags
    )
    return header


def signal(seed=0, shape=GRID.shape):
    """Values that pass for MR."""
    return noise(seed, shape) + 1000


def write_mr(folder, values, grid=GRID, edit=lambda header: None, instance=0, **tags):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"I{instance}_{index}" for index in range(len(values))]
    for index, path in enumerate(paths):
        header = mr_image(values, index, grid, instance=instance, **tags)
        edit(header)
        header.save_as(path, enforce_file_format=True)
    return paths
