READERS = 20
SHAPE = (12, 512, 512)
SAVING_SECONDS = 30
LISTED_SCANS = 10_000
KILLS = {"web process": 65, "web server": 5, "worker": 30}
