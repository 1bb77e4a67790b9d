"""Every public feature, through each interface and at three sizes, beside its peers."""
