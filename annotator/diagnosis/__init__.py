"""Decision support: classes of scans, classifiers, and the burden of disease."""
