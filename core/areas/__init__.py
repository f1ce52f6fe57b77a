"""From named peaks to the area of each gas."""
