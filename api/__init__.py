"""HTTP: the routes and their shapes. The logic lives in the folders below."""
