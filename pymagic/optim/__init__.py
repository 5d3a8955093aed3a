"""The optimisers that the learners share. Each can be resumed from a checkpoint."""
