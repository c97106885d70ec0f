"""Measuring routing on labelled requests."""
