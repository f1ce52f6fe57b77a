"""Reading the monitors."""
