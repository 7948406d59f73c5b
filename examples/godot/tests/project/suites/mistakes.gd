extends Suite
## Each mistake is logged at its line, hangs nothing, and leaves other tasks running.

const Emitter := preload("res://support/emitter.gd")


func test_a_script_error_in_a_body_in_a_debug_build() -> void:
	var body := func(t: FrameTask) -> void:
		t.on_end(note.bind("end"))
		await t.frame()
		note([][events.size()])
	var place := line(-1)
	await _check_it_ends(Tasks.spawn(self, body), FrameTask.FINISHED)
	logged(place, "Out of bounds")
	equal(events, ["end"])


func test_an_invalid_body() -> void:
	var task := Tasks.spawn(self, Callable(self, "missing"))
	logged(line(-1), "valid Callable")
	await _check_it_ends(task)


func test_a_body_that_takes_no_task() -> void:
	await _check_it_ends(Tasks.spawn(self, func() -> void: note("ran")))
	logged(line(-1), "func(t: FrameTask)")


func test_no_owner() -> void:
	var task := Tasks.spawn(null, note)
	logged(line(-1), "needs a node")
	await _check_it_ends(task)


func test_values_out_of_range() -> void:
	Tasks.enqueue(note.bind("ran"), 7)
	logged(line(-1), "not a priority")
	Tasks.budget_ms = -1
	logged(line(-1), "cannot be -1")
	equal(Tasks.budget_ms, INF)
	await _check_it_fails(func(t: FrameTask) -> void: await t.sleep(NAN), line(), "NAN")
	await _check_it_fails(func(t: FrameTask) -> void: await t.step(&"a", -1), line(), "negative")
	await _check_it_fails(func(t: FrameTask) -> void: await t.any([]), line(), "empty")
	await _check_it_fails(func(t: FrameTask) -> void: await t.all(["soon"]), line(), "not for soon")
	await _check_it_fails(func(t: FrameTask) -> void: await t.wait(t), line(), "for itself")
	await _check_it_fails(func(t: FrameTask) -> void: await t.free_tree(null), line(), "a node")


func test_invalid_callables() -> void:
	Tasks.enqueue(Callable())
	logged(line(-1), "valid Callable")
	Tasks.enqueue(func(_missing: int) -> void: pass)
	await frames(1)
	logged(line(-2), "no arguments")
	await _check_it_fails(func(t: FrameTask) -> void: await t.work(Callable()), line(), "valid")
	await _check_it_fails(func(t: FrameTask) -> void: await t.until(note), line(), "no arguments")


func test_a_mistake_in_an_endless_loop() -> void:
	var body := func(t: FrameTask) -> void:
		while true:
			await t.until(Callable())
	await _check_it_fails(body, line(-1), "valid Callable")


func test_two_waits_at_once() -> void:
	var body := func(t: FrameTask) -> void:
		t.sleep(1)
		await t.frame()
	await _check_it_fails(body, line(-1), "already waits at " + line(-2))


func test_a_missing_await_at_the_end() -> void:
	await _check_it_fails(func(t: FrameTask) -> void: t.sleep(1), line(), 'Put "await"')


func test_a_missing_await_before_one_of_the_engines() -> void:
	var body := func(t: FrameTask) -> void:
		t.frame()
		await get_tree().create_timer(0.1).timeout
	await _check_it_fails(body, line(-2), 'Put "await"')
	await frames(10)


func test_a_signal_whose_object_has_been_freed() -> void:
	var emitter := Emitter.new()
	var source := emitter.none
	emitter.free()
	await _check_it_fails(func(t: FrameTask) -> void: await t.wait(source), line(), "freed")


func test_a_signal_whose_object_is_freed_during_the_wait() -> void:
	var emitter := Emitter.new()
	var source := emitter.none
	get_tree().create_timer(0.1).timeout.connect(emitter.queue_free)
	await _check_it_fails(func(t: FrameTask) -> void: await t.wait(source), line(), "freed during")


func test_a_nodes_method_as_a_job() -> void:
	var words := "cannot run a method"
	await _check_it_fails(func(t: FrameTask) -> void: await t.work(note.bind(1)), line(), words)
	var uses_members := func() -> void: events.append(1)
	await _check_it_fails(func(t: FrameTask) -> void: await t.work(uses_members), line(), words)
	equal(events, [])


func test_a_script_error_in_a_job_in_a_debug_build() -> void:
	var none := []
	var faulty := func() -> Variant: return none[0]
	var place := line(-1)
	await note_wait(func(t: FrameTask) -> Variant: return await t.work(faulty)).ended
	logged(place, "Out of bounds")
	await note_wait(func(t: FrameTask) -> Variant: return await t.work(absi.bind(-1))).ended
	equal(events, [null, 1])


func test_a_call_from_a_job() -> void:
	var report := note.bind("enqueued")
	var job := func() -> void: Tasks.enqueue(report)
	await note_wait(func(t: FrameTask) -> Variant: return await t.work(job)).ended
	check("thread" in "".join(errors.take()))
	equal(events, [null])


func test_a_missing_resource() -> void:
	await note_wait(func(t: FrameTask) -> Variant: return await t.load("res://missing.tres")).ended
	logged(line(-1), "could not load")
	equal(events, [null])


func test_a_flush_in_a_task() -> void:
	await Tasks.spawn(self, func(_t: FrameTask) -> void: Tasks.flush()).ended
	logged(line(-1), "during a task")


func _check_it_fails(body: Callable, place: String, words: String) -> void:
	await _check_it_ends(Tasks.spawn(self, body))
	logged(place, words)


func _check_it_ends(task: FrameTask, state := FrameTask.FAILED) -> void:
	var bystander := Tasks.spawn(self, func(t: FrameTask) -> void: await t.wait(task))
	await task.ended
	await frames(1)
	equal([task.state, bystander.state], [state, FrameTask.FINISHED])
