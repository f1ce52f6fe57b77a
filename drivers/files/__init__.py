"""Readers and writers for users' files."""
