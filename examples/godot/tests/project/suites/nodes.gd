extends Suite
## How a task follows its node.


func test_a_pause_stops_a_task_and_its_timer() -> void:
	var task := note_wait(_sleep_half_a_second)
	await frames(11)
	get_tree().paused = true
	await frames(100)
	equal(task.state, FrameTask.PAUSED)
	get_tree().paused = false
	await _check_twenty_frames_are_left()


func test_so_does_the_process_mode_of_an_ancestor() -> void:
	note_wait(_sleep_half_a_second, add_node())
	await frames(11)
	process_mode = PROCESS_MODE_DISABLED
	await frames(100)
	process_mode = PROCESS_MODE_INHERIT
	await _check_twenty_frames_are_left()


func test_so_does_leaving_the_tree() -> void:
	var node := add_node()
	note_wait(_sleep_half_a_second, node)
	await frames(11)
	remove_child(node)
	await frames(100)
	add_child(node)
	await _check_twenty_frames_are_left()


func test_reparenting_keeps_a_task() -> void:
	var node := add_node()
	note_wait(_sleep_half_a_second, node)
	await frames(11)
	node.reparent(add_node())
	await _check_twenty_frames_are_left()


func test_a_node_that_is_processed_in_a_pause_keeps_its_tasks_running() -> void:
	var menu := add_node()
	menu.process_mode = PROCESS_MODE_WHEN_PAUSED
	Tasks.spawn(menu, _note_frames.bind("menu"))
	Tasks.spawn(self, _note_frames.bind("game"))
	await frames(2)
	get_tree().paused = true
	await frames(2)
	equal(events, ["game", "game", "menu", "menu"])


func test_a_spawn_while_leaving_the_tree_waits_for_the_nodes_return() -> void:
	var node := add_node()
	var spawn := func() -> void: Tasks.spawn(node, _note_frames.bind("step"))
	node.tree_exiting.connect(spawn, CONNECT_ONE_SHOT)
	# From a task, so that the tick goes on after it.
	Tasks.enqueue(remove_child.bind(node))
	await frames(5)
	equal(events, [])
	add_child(node)
	await frames(1)
	equal(events, ["step"])


func test_a_spawn_and_a_pause_in_one_frame() -> void:
	Tasks.spawn(add_node(), _note_frames.bind("step"))
	get_tree().paused = true
	await frames(5)
	equal(events, [])
	get_tree().paused = false
	await frames(1)
	equal(events, ["step"])


func test_a_node_that_is_stopped_during_a_tick_gets_no_step_in_it() -> void:
	var nodes: Array[Node] = [add_node(), add_node(), add_node()]
	for node in nodes:
		Tasks.spawn(node, _note_frames.bind("step"))
	await frames(1)
	events.clear()
	Tasks.enqueue(nodes[0].set_process_mode.bind(PROCESS_MODE_DISABLED), FrameTask.HIGH)
	Tasks.enqueue(remove_child.bind(nodes[1]), FrameTask.HIGH)
	Tasks.enqueue(func() -> void: nodes[2].free(), FrameTask.HIGH)
	await frames(3)
	equal(events, [])
	nodes[1].free()


func test_a_task_that_stops_its_own_node_goes_no_further() -> void:
	var body := func(t: FrameTask) -> void:
		process_mode = PROCESS_MODE_DISABLED
		await t.step()
		note("went on")
	Tasks.spawn(self, body)
	await frames(3)
	equal(events, [])
	process_mode = PROCESS_MODE_INHERIT
	await frames(1)
	equal(events, ["went on"])


func test_a_task_paused_during_an_await_of_the_engines_stops_at_its_next_own() -> void:
	Tasks.spawn(self, _await_the_engine)
	await frames(1)
	get_tree().paused = true
	await frames(20)
	equal(events, ["timer"])
	get_tree().paused = false
	await frames(1)
	equal(events, ["timer", "step"])


func test_so_does_one_that_is_cancelled() -> void:
	var task := Tasks.spawn(self, _await_the_engine)
	await frames(1)
	task.cancel()
	await frames(20)
	equal([events, task.state], [["timer"], FrameTask.CANCELLED])


func test_tasks_add_no_nodes() -> void:
	var nodes: Array[Node] = []
	for i in 5000:
		nodes.append(add_node())
	var count := Performance.get_monitor(Performance.OBJECT_NODE_COUNT)
	for node in nodes:
		Tasks.spawn(node, _note_frames.bind(0))
	await frames(2)
	equal(events.size(), 10000)
	equal(Performance.get_monitor(Performance.OBJECT_NODE_COUNT), count)


func _sleep_half_a_second(t: FrameTask) -> String:
	await t.sleep(0.5)
	return "woke"


func _check_twenty_frames_are_left() -> void:
	await frames(19)
	equal(events, [])
	await frames(1)
	equal(events, ["woke"])


func _note_frames(t: FrameTask, event: Variant) -> void:
	while true:
		note(event)
		await t.frame()


func _await_the_engine(t: FrameTask) -> void:
	await get_tree().create_timer(0.1).timeout
	note("timer")
	await t.step()
	note("step")
