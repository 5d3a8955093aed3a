import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy starts, and for every command
