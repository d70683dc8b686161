"""Search, retrieval and storage over DICOMweb."""
