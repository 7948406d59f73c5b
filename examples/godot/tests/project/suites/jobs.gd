extends Suite
## `work`, `load` and `flush`. The project has one worker.

const Gate := preload("res://support/gate.gd")

var _gate := Gate.new()


static func _double(number: int) -> Array:
	return [2 * number, Thread.is_main_thread()]


func test_work_runs_on_a_worker_and_gives_its_result() -> void:
	await _work(_double.bind(21)).ended
	var number := 4
	await _work(func() -> Array: return _double(number)).ended
	await _work(ResourceLoader.exists.bind("res://main.tscn")).ended
	equal(events, [[42, false], [8, false], true])


func test_a_high_job_passes_those_that_are_queued() -> void:
	await _block_the_worker()
	for i in 300:
		_work(_gate.record.bind(i), FrameTask.LOW)
	await frames(1)
	_work(_gate.record.bind("high"), FrameTask.HIGH)
	await frames(1)
	_gate.open()
	Tasks.flush()
	equal(_gate.ran(), ["blocker", "high"] + range(300))


func test_a_queued_job_follows_its_tasks_priority() -> void:
	await _block_the_worker()
	_work(_gate.record.bind("first"))
	var second := _work(_gate.record.bind("second"))
	await frames(1)
	second.priority = FrameTask.HIGH
	_gate.open()
	Tasks.flush()
	equal(_gate.ran(), ["blocker", "second", "first"])


func test_a_cancelled_tasks_queued_job_never_runs() -> void:
	await _block_the_worker()
	var cancelled := _work(_gate.record.bind("cancelled"))
	_work(_gate.record.bind("kept"))
	await frames(1)
	cancelled.cancel()
	_gate.open()
	# With no tick in between.
	while "kept" not in _gate.ran():
		OS.delay_usec(100)
	equal(_gate.ran(), ["blocker", "kept"])


func test_frames_go_on_when_the_scene_changes_during_a_job() -> void:
	var scene := Node.new()
	get_tree().root.add_child(scene)
	get_tree().current_scene = scene
	var running := _work(_gate.block, FrameTask.NORMAL, scene)
	_work(_gate.record.bind("queued"), FrameTask.NORMAL, scene)
	await frames(1)
	_gate.wait_until_blocked()
	get_tree().change_scene_to_file("res://support/piece.tscn")
	await frames(10)
	equal([running.state, _gate.ran()], [FrameTask.CANCELLED, []])
	_gate.open()
	Tasks.flush()
	equal([events, _gate.ran()], [[], ["blocker"]])
	get_tree().unload_current_scene()


func test_load_gives_the_resource_and_leaves_no_request() -> void:
	var path := _start_loading("res://support/loaded.tres")
	var load_it := func(t: FrameTask) -> Variant: return await t.load(path)
	var cancelled := note_wait(load_it)
	var task := note_wait(load_it)
	Tasks.spawn(self, func(_t: FrameTask) -> void: cancelled.cancel())
	await task.ended
	equal([events.size(), events[0].resource_name], [1, "loaded"])
	Tasks.flush()
	equal(Performance.get_custom_monitor("framewise/jobs"), 0.0)


func test_flush_follows_jobs_and_loads_but_not_frames() -> void:
	var body := func(t: FrameTask) -> void:
		note(await t.work(_gate.record.bind("first")))
		note(await t.load(_start_loading("res://support/flushed.tres")) is Resource)
		note(await t.work(_gate.record.bind("second")))
		await t.frame()
		note("frame")
	Tasks.budget_ms = 0
	Tasks.spawn(self, body)
	Tasks.flush()
	equal(events, ["first", true, "second"])


func test_flush_follows_tasks_whose_steps_outlast_their_slices() -> void:
	var body := func(t: FrameTask) -> void:
		for i in 20:
			note(await t.work(absi.bind(i)))
			spin(50 * i)
	Tasks.budget_ms = 0
	for i in 5:
		Tasks.spawn(self, body)
	Tasks.flush()
	equal(events.size(), 100)


func test_flush_hands_over_results_that_the_budget_has_held_back() -> void:
	await _block_the_worker()
	for i in 20:
		_work(_gate.record.bind(i))
	await frames(1)
	Tasks.budget_ms = 0
	_gate.open()
	while _gate.ran().size() < 21:
		OS.delay_usec(100)
	await frames(2)
	check(events.size() < 21)
	Tasks.flush()
	equal(events.size(), 21)


func test_flush_leaves_paused_and_endless_tasks() -> void:
	var node := add_node()
	await _block_the_worker(node)
	node.process_mode = PROCESS_MODE_DISABLED
	var grind := func(t: FrameTask) -> void:
		while true:
			await t.step()
	var grinder := Tasks.spawn(self, grind)
	_gate.open()
	Tasks.flush()
	equal(events, [])
	grinder.cancel()
	node.process_mode = PROCESS_MODE_INHERIT
	await frames(1)
	equal(events, ["blocker"])


func test_a_job_can_enqueue_through_call_deferred() -> void:
	var report := note.bind("from the job")
	_work(func() -> void: Tasks.enqueue.call_deferred(report))
	await eventually(func() -> bool: return events.size() == 2)
	check("from the job" in events)


## Godot 4.6 reports a load as done just before its thread lets go of it, and leaks an object if the
## last request is taken in between. This request is taken only at exit, so that cannot fail a run.
## One that the add-on left would show as a leak there.
func _start_loading(path: String) -> String:
	ResourceLoader.load_threaded_request(path)
	get_parent().tree_exiting.connect(func() -> void: ResourceLoader.load_threaded_get(path))
	return path


func _work(job: Callable, priority := FrameTask.NORMAL, node: Node = self) -> FrameTask:
	return Tasks.spawn(node, func(t: FrameTask) -> void: note(await t.work(job)), priority)


func _block_the_worker(node: Node = self) -> void:
	_work(_gate.block, FrameTask.NORMAL, node)
	await frames(1)
	_gate.wait_until_blocked()
