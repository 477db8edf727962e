"""What Redis does with a checkpoint, in an array."""


def apply_patches(table, copy):
    """Bring `copy`, records x bytes, up to date with the table."""
    patches, at = table.take_patches(), 0
    for row, offset, length in zip(patches.row, patches.offset, patches.length, strict=True):
        copy[row, offset : offset + length] = patches.data[at : at + length]
        at += length
