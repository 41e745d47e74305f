"""The sizer node."""
