"""Servers for the control room's protocols, each a thin adapter over one table of points, and MQTT."""
