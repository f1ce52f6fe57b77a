"""From ppm onwards: alarms, diagnosis and replays."""
