"""Backups and support bundles."""
