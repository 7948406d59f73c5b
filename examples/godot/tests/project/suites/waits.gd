extends Suite
## Waits for the budget, frames, times and conditions.


func test_a_body_starts_in_a_tick_and_gives_its_result() -> void:
	var task := Tasks.spawn(self, func(_t: FrameTask) -> int: return 42)
	task.ended.connect(note.bind("ended"))
	equal([task.state, task.result, task.is_done()], [FrameTask.RUNNING, null, false])
	await frames(1)
	equal([task.state, task.result, task.is_done()], [FrameTask.FINISHED, 42, true])
	await frames(2)
	equal(events, ["ended"])


func test_steps_go_on_in_one_frame_while_there_is_time() -> void:
	var task := Tasks.spawn(self, _count_steps.bind(300))
	await frames(1)
	equal(task.result, 300)


func test_steps_spread_over_frames_when_there_is_not() -> void:
	Tasks.budget_ms = 0.5
	var task := Tasks.spawn(self, _count_steps.bind(40, 200))
	await task.ended
	equal(task.result, 40)
	for frame: int in events:
		check(events.count(frame) <= 3, "a fourth step of 200 µs began in a budget of 500")


func test_higher_priorities_go_first() -> void:
	for priority: int in [FrameTask.LOW, FrameTask.NORMAL, FrameTask.HIGH, FrameTask.CRITICAL]:
		Tasks.spawn(self, func(t: FrameTask) -> void: note(t.priority), priority)
	var raised := Tasks.spawn(self, func(_t: FrameTask) -> void: note("raised"), FrameTask.LOW)
	raised.priority = FrameTask.HIGH
	await frames(1)
	equal(events, [FrameTask.CRITICAL, FrameTask.HIGH, "raised", FrameTask.NORMAL, FrameTask.LOW])


func test_a_critical_task_runs_in_each_frame_with_no_budget() -> void:
	Tasks.budget_ms = 0
	Tasks.spawn(self, _note_deltas, FrameTask.CRITICAL)
	await frames(11)
	equal(events.size(), 10)


func test_frame_gives_the_delta() -> void:
	Engine.time_scale = 0.5
	Tasks.spawn(self, _note_deltas)
	await frames(3)
	equal(events.size(), 2)
	check(is_equal_approx(events[1], 0.5 / 60))


func test_physics_goes_on_in_each_physics_step() -> void:
	var body := func(t: FrameTask) -> void:
		while true:
			var delta: float = await t.physics()
			note([Engine.is_in_physics_frame(), is_equal_approx(delta, 1.0 / 60)])
	Tasks.spawn(self, body)
	await frames(4)
	equal(events, [[true, true], [true, true], [true, true]])


func test_sleep_follows_the_time_scale() -> void:
	Engine.time_scale = 2.0
	note_wait(func(t: FrameTask) -> Variant: return await t.sleep(1.0))
	await frames(30)
	equal(events, [])
	await frames(1)
	equal(events, [null])


func test_sleep_takes_any_length() -> void:
	for seconds: float in [0.0, -1.0, INF]:
		note_wait(func(t: FrameTask) -> Variant: return [await t.sleep(seconds), seconds][1])
	await frames(3)
	equal(events, [0.0, -1.0])


func test_waits_lose_no_frame_after_an_await_of_the_engines() -> void:
	var body := func(t: FrameTask) -> void:
		await get_tree().process_frame
		var start := Engine.get_process_frames()
		await t.frame()
		note(Engine.get_process_frames() - start)
		await get_tree().process_frame
		start = Engine.get_process_frames()
		await t.sleep(0.5)
		note(Engine.get_process_frames() - start)
	await Tasks.spawn(self, body).ended
	equal(events, [1, 30])


func test_until_asks_at_once_and_then_once_a_frame() -> void:
	var third_time := func() -> bool:
		note("asked")
		return events.size() == 3
	note_wait(func(t: FrameTask) -> Variant: return await t.until(third_time))
	await frames(2)
	equal(events, ["asked", "asked"])
	await frames(2)
	equal(events, ["asked", "asked", "asked", null])


func test_enqueued_calls_run_in_order_by_priority() -> void:
	for i in 100:
		Tasks.enqueue(note.bind(i))
	Tasks.enqueue(func() -> void: Tasks.enqueue(note.bind(100)))
	Tasks.enqueue(note.bind("urgent"), FrameTask.HIGH)
	equal(events, [])
	await frames(1)
	equal(events, ["urgent"] + range(101))
	Tasks.enqueue(note.bind("again"))
	await frames(1)
	equal(events.back(), "again")


func test_enqueued_calls_keep_the_budget_and_their_order() -> void:
	Tasks.budget_ms = 0.5
	var frames_used := {}
	var work := func(i: int) -> void:
		spin(600 if i % 4 == 0 else 10)
		frames_used[Engine.get_process_frames()] = true
		note(i)
	for i in 20:
		Tasks.enqueue(work.bind(i))
	await eventually(func() -> bool: return events.size() == 20)
	equal(events, range(20))
	check(frames_used.size() >= 5)


func test_an_enqueued_call_on_a_freed_node_is_dropped() -> void:
	var node := add_node()
	Tasks.enqueue(node.set_name.bind("late"))
	Tasks.enqueue(note.bind("next"))
	node.free()
	await frames(1)
	equal(events, ["next"])


func _count_steps(t: FrameTask, steps: int, usec := 0) -> int:
	for i in steps:
		await t.step(&"count", i % 2)
		spin(usec)
		note(Engine.get_process_frames())
	return events.size()


func _note_deltas(t: FrameTask) -> void:
	while true:
		note(await t.frame())
