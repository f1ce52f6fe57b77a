"""From gas concentrations to a fault type."""
