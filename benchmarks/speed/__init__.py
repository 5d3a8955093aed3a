import os

# Before NumPy starts, and for every command. Commands run as they do for a user: with compiled
# modules and buffered output.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.pop("PYTHONUNBUFFERED", None)
