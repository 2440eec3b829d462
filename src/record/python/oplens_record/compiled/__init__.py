"""What torch.compile made of the user's lines."""
