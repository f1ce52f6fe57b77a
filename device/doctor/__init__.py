"""`dgamon doctor`."""
