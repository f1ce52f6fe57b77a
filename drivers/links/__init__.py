"""The host's side of the serial and Modbus links."""
