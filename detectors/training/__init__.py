"""What the fault and theft models share in training: homes, honest changes and the fitting loop."""
