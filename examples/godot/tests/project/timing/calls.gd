extends "res://timing/stopwatch.gd"
## What the add-on's own calls cost. Each figure is the median of its runs.

const STEPS := 20000
const COROUTINES := 200
const RUNS := 15

var _is_over := false


func test_a_step_with_time_left() -> void:
	row(["a call", "its cost"])
	var times: Array[Array] = [[], [], []]
	await Tasks.spawn(self, _time_steps.bind(times)).ended
	var loop := median(times[0])
	row(["step with a label", "%.0f ns" % (1000.0 * (median(times[1]) - loop) / STEPS)])
	row(["step with none", "%.0f ns" % (1000.0 * (median(times[2]) - loop) / STEPS)])
	equal(times[2].size(), RUNS)


func test_a_resume() -> void:
	var idle := await _time_a_frame()
	for i in COROUTINES:
		_await_the_engine()
	var engine := await _time_a_frame() - idle
	_is_over = true
	await frames(2)
	_is_over = false
	for i in COROUTINES:
		Tasks.spawn(self, _await_a_task)
	var task := await _time_a_frame() - idle
	row(["await process_frame", "%.1f µs" % (engine / COROUTINES)])
	row(["await t.frame()", "%.1f µs, or %.1f times that" % [task / COROUTINES, task / engine]])
	check(engine > 0)


func _time_steps(t: FrameTask, times: Array[Array]) -> void:
	for run in RUNS:
		var start := Time.get_ticks_usec()
		for i in STEPS:
			pass
		var looped := Time.get_ticks_usec()
		for i in STEPS:
			await t.step(&"tight")
		var labelled := Time.get_ticks_usec()
		for i in STEPS:
			await t.step()
		times[2].append(Time.get_ticks_usec() - labelled)
		times[1].append(labelled - looped)
		times[0].append(looped - start)


func _time_a_frame() -> float:
	var end := Engine.get_process_frames() + 200
	return median(await time_frames(func() -> bool: return Engine.get_process_frames() >= end))


func _await_the_engine() -> void:
	var tree := get_tree()
	while not _is_over:
		await tree.process_frame


func _await_a_task(t: FrameTask) -> void:
	while not _is_over:
		await t.frame()
