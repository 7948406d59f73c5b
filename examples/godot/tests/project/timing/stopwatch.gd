extends Suite
## The base of the measurements, each of which prints rows of a table.

const BUDGET_USEC := 2000.0


## Returns how long each whole frame took, in µs, until `is_done`. Headless frames do not wait.
func time_frames(is_done: Callable) -> Array[int]:
	var times: Array[int] = []
	var start := Time.get_ticks_usec()
	# One more frame, for what the engine leaves to the end of the last.
	var frames_left := 2
	while frames_left > 0:
		await get_tree().process_frame
		var now := Time.get_ticks_usec()
		times.append(now - start)
		start = now
		frames_left -= int(is_done.call())
	return times


func row(cells: Array) -> void:
	print("| %s |" % " | ".join(cells.map(str)))


func milliseconds(usec: float) -> String:
	return "%.2f ms" % (usec / 1000.0)


func median(values: Array) -> float:
	var sorted := values.duplicate()
	sorted.sort()
	return sorted[sorted.size() >> 1]
