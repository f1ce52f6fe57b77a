"""Readings from and to files, and laboratory results."""
