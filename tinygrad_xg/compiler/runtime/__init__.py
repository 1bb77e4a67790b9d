"""Running machine code: its memory, the driver and the helper threads."""
