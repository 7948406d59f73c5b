extends Node

@warning_ignore_start("unused_signal")
signal none
signal one(value: Variant)
signal two(first: int, second: int)
