"""How often is the checker right, on claims that were labelled beforehand?"""
