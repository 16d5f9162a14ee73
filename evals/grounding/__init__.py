"""Are a collection's answers right, cited from the right place, and withheld when they should be?"""
