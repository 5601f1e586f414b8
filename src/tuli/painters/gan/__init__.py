"""What the papers' GANs share: a text encoder, blocks, discriminators and the stage in which they compete."""
