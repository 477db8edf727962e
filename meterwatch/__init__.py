"""meterwatch finds theft and faults in smart-meter data as it streams."""
