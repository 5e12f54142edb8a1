"""Location-scale models: recursions, fitting, order choice and simulation."""
