"""ResNet-DSCAttention on weeks x 7 tensors, for `suspected_theft`."""
