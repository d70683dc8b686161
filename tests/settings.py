"""The product's settings, in a throw-away home."""

import atexit
import os
import shutil
import tempfile

os.environ["CONTOURLOOP_HOME"] = tempfile.mkdtemp(prefix="contourloop-tests-")
os.environ["XDG_CONFIG_HOME"] = tempfile.mkdtemp(prefix="contourloop-tests-config-")
os.environ["CONTOURLOOP_3D_PROMPTS"] = "false"  # Or each server that a test starts would load SAM.
for variable in ("CONTOURLOOP_HOME", "XDG_CONFIG_HOME"):
    atexit.register(shutil.rmtree, os.environ[variable], ignore_errors=True)

from annotator.settings import *  # noqa: F403
from annotator.settings import DATABASES, HOME

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, as in production, since jobs and the live server write from several threads.
    DATABASES["default"]["TEST"] = {"NAME": HOME / "test.sqlite3"}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
