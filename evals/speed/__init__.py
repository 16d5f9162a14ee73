"""How fast is Citewell? Each part of `bench speed` measures one thing beside its baseline."""
