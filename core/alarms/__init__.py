"""Gas alarms: absolute limits, and rises above what each tank has learnt to be normal."""
