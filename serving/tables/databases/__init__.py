"""Live databases that an administrator has attached to collections."""
