"""Computation: arrays and frozen records in, records out."""
