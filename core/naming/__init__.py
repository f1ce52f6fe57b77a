"""Deciding which peak is which gas."""
