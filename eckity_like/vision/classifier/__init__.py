"""One readable tree from pixels to class."""
