extends Suite
## `spawner_for`, `physics_for` and the `Framewise` node, through the library in `tests/rust`.

var _probe: Object = ClassDB.instantiate("Probe")


func test_rust_and_gdscript_share_one_budget() -> void:
	Tasks.budget_ms = 0.5
	var step := func() -> void:
		spin(200)
		note(Engine.get_process_frames())
	_probe.repeat(self, 20, step)
	for i in 20:
		Tasks.enqueue(step)
	await eventually(func() -> bool: return events.size() == 40)
	for frame: int in events:
		check(events.count(frame) <= 3, "a fourth step of 200 µs began in a budget of 500")


func test_a_framewise_node_has_a_budget_of_its_own() -> void:
	Tasks.budget_ms = 0
	var below := Node.new()
	add_node(_host()).add_child(below)
	_probe.each_frame(below, note.bind("frame"))
	_probe.each_physics_step(below, note.bind("physics"))
	await frames(3)
	equal([events.count("frame"), events.count("physics")], [3, 3])


func test_an_autoloaded_framewise_node_runs_every_nodes_tasks() -> void:
	Tasks.budget_ms = 0
	var host := _host()
	get_tree().root.add_child(host)
	_probe.repeat(self, 3, func() -> void: note(get_tree().set.call("paused", true)))
	await frames(3)
	equal(events.size(), 1)
	host.free()


func test_leaving_the_tree_cancels_and_so_does_reparenting() -> void:
	var node := add_node()
	_probe.each_frame(node, note.bind("old"))
	await frames(1)
	node.reparent(add_node())
	_probe.each_frame(node, note.bind("new"))
	await frames(2)
	equal(events, ["old", "new", "new"])


func test_a_spawn_while_leaving_the_tree_never_runs() -> void:
	var node := add_node()
	node.tree_exiting.connect(_probe.each_frame.bind(node, note.bind("step")), CONNECT_ONE_SHOT)
	Tasks.enqueue(remove_child.bind(node))
	await frames(3)
	add_child(node)
	await frames(3)
	equal(events, [])


func test_a_spawn_and_a_pause_in_one_frame() -> void:
	_probe.each_frame(add_node(), note.bind("step"))
	get_tree().paused = true
	await frames(3)
	equal(events, [])
	get_tree().paused = false
	await frames(1)
	equal(events, ["step"])


func test_a_task_that_pauses_the_tree_stops_at_its_next_await() -> void:
	_probe.repeat(self, 3, func() -> void: note(get_tree().set.call("paused", true)))
	await frames(3)
	equal(events.size(), 1)


func test_the_process_mode_stops_physics_and_timers() -> void:
	_probe.after(self, 0.5, note.bind("woke"))
	_probe.each_physics_step(self, note.bind("physics"))
	await frames(11)
	process_mode = PROCESS_MODE_DISABLED
	await frames(100)
	equal([events.count("physics"), events.size()], [10, 10])
	process_mode = PROCESS_MODE_INHERIT
	await frames(19)
	check("woke" not in events)
	await frames(1)
	equal(events.back(), "woke")


func test_tasks_add_no_nodes() -> void:
	var count := Performance.get_monitor(Performance.OBJECT_NODE_COUNT)
	for i in 5000:
		_probe.each_frame(add_node(), note.bind(0))
	await frames(2)
	equal(events.size(), 10000)
	equal(Performance.get_monitor(Performance.OBJECT_NODE_COUNT), count + 5000)


func test_a_failure_reaches_the_log() -> void:
	name = "Loader"
	_probe.fail(self, "no such level")
	await frames(1)
	logged("tests/rust/src/lib.rs:", "Loader failed: no such level")


func _host() -> Framewise:
	var host := Framewise.new()
	host.process_mode = PROCESS_MODE_ALWAYS
	host.budget_usec = 10_000_000
	host.physics_budget_usec = 10_000_000
	return host
