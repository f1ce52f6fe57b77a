"""What the daemon publishes: SCADA protocols, MQTT and the alarm command."""
