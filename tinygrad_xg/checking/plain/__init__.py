"""Hand-written gradients, in the forms that courses use. Start at forms.py."""
