"""What the scripts that train the shipped sequence models share."""
