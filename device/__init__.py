"""The application: settings, store, daemon and command line."""
