"""Does every accepted upload end ready or failed, once, however often the stack is killed?"""
