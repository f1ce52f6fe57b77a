"""From stored traces to ppm: the worker, reprocessing, and a technician's changes."""
