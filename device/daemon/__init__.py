"""The daemon: its threads, the worker's supervisor, the watchdog and housekeeping."""
