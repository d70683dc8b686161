"""Making DICOM headers sound, and free of anything that identifies the patient."""
