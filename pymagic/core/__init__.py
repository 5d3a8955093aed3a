"""What every layer shares: the `Space` contract, models and their files, threads and errors."""
