"""The page on the device, and its JSON API."""
