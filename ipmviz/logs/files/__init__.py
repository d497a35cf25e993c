"""From files, folders and archives to the bytes of each log."""
