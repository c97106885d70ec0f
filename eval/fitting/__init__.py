"""Fitting everything that ships. eval/fit.py runs it."""
