"""Judging models: splits, cross-validation, significance and bounds."""
