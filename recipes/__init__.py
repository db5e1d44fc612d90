"""One experiment a file. Copy one and edit it."""
