extends Suite
## Waits for one, any or all of some signals, tasks and times.

const Emitter := preload("res://support/emitter.gd")

var _emitter: Emitter = add_node(Emitter.new())


func test_wait_gives_what_await_would() -> void:
	for source: Signal in [_emitter.none, _emitter.one, _emitter.two]:
		note_wait(func(t: FrameTask) -> Variant: return await t.wait(source))
	await frames(1)
	_emitter.none.emit()
	_emitter.one.emit("first")
	_emitter.one.emit("second")
	_emitter.two.emit(1, 2)
	equal(events, [])
	await frames(1)
	equal(events, [null, "first", [1, 2]])


func test_wait_gives_a_tasks_result_before_and_after_it_ends() -> void:
	var other := _give_after(0.1, "done")
	var wait := func(t: FrameTask) -> Variant: return await t.wait(other)
	await note_wait(wait).ended
	await note_wait(wait).ended
	equal(events, ["done", "done"])


func test_wait_gives_null_for_a_cancelled_task() -> void:
	var other := _give_after(100, "never")
	note_wait(func(t: FrameTask) -> Variant: return await t.wait(other))
	await frames(1)
	other.cancel()
	await frames(1)
	equal(events, [null])


func test_a_result_that_is_a_signal_is_not_awaited() -> void:
	var other := _give_after(0, _emitter.none)
	await other.ended
	Tasks.spawn(self, func(t: FrameTask) -> void: note(await t.wait(other)))
	await frames(1)
	equal(events, [_emitter.none])


func test_a_signal_may_come_from_another_thread() -> void:
	var source := RefCounted.new()
	source.add_user_signal("done")
	var task := note_wait(
		func(t: FrameTask) -> Variant: return await t.wait(Signal(source, "done"))
	)
	await frames(1)
	var thread := Thread.new()
	thread.start(source.emit_signal.bind("done", 7))
	thread.wait_to_finish()
	await task.ended
	equal(events, [7])


func test_any_gives_the_one_that_came_first() -> void:
	note_wait(func(t: FrameTask) -> Variant: return await t.any([5, _emitter.none, _emitter.one]))
	await frames(1)
	_emitter.one.emit("early")
	_emitter.none.emit()
	await frames(1)
	equal(events, [{"index": 2, "value": "early"}])


func test_any_times_out_and_leaves_no_connection() -> void:
	note_wait(func(t: FrameTask) -> Variant: return await t.any([_emitter.none, 9, 0.5]))
	await frames(30)
	equal([events, _emitter.none.has_connections()], [[], true])
	await frames(1)
	equal([events, _emitter.none.has_connections()], [[{"index": 2, "value": null}], false])


func test_any_takes_a_typed_array_and_leaves_the_losers_running() -> void:
	var tasks: Array[FrameTask] = [_give_after(5, "slow"), _give_after(0.1, "quick")]
	await note_wait(func(t: FrameTask) -> Variant: return await t.any(tasks)).ended
	equal(events, [{"index": 1, "value": "quick"}])
	equal(tasks[0].state, FrameTask.RUNNING)


func test_any_outlasts_a_signal_whose_object_is_freed() -> void:
	var task := note_wait(func(t: FrameTask) -> Variant: return await t.any([_emitter.none, 0.1]))
	await frames(1)
	_emitter.free()
	await task.ended
	equal(events, [{"index": 1, "value": null}])


func test_all_gives_every_value_in_order() -> void:
	var things := [_give_after(0.1, "task"), 0.5, _emitter.one]
	note_wait(func(t: FrameTask) -> Variant: return await t.all(things))
	note_wait(func(t: FrameTask) -> Variant: return await t.all([]))
	await frames(1)
	_emitter.one.emit("signal")
	await frames(29)
	equal(events, [[]])
	await frames(1)
	equal(events, [[], ["task", null, "signal"]])


func test_cancelling_disconnects() -> void:
	var task := note_wait(func(t: FrameTask) -> Variant: return await t.wait(_emitter.none))
	await frames(1)
	task.cancel()
	check(not _emitter.none.has_connections())


func test_a_wait_on_its_own_nodes_signal_ends_quietly_with_the_node() -> void:
	var wait := func(t: FrameTask) -> Variant: return await t.wait(_emitter.none)
	var task := note_wait(wait, _emitter)
	await frames(1)
	_emitter.free()
	await task.ended
	equal([events, task.state], [[], FrameTask.CANCELLED])


func test_so_does_one_whose_node_another_task_frees() -> void:
	var source := _emitter.none
	var task := note_wait(func(t: FrameTask) -> Variant: return await t.wait(source), _emitter)
	await frames(1)
	Tasks.enqueue(func() -> void: _emitter.free())
	await task.ended
	equal([events, task.state], [[], FrameTask.CANCELLED])


func _give_after(seconds: float, value: Variant) -> FrameTask:
	var body := func(t: FrameTask) -> Variant:
		await t.sleep(seconds)
		return value
	return Tasks.spawn(self, body)
