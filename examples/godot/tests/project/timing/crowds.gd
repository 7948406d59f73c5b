extends "res://timing/stopwatch.gd"
## Whole frames, with what the engine does after the tick, while 5,000 nodes come and go.

const COUNT := 5000
const PIECE := preload("res://support/piece.tscn")

var _woken := 0


func test_a_task_for_each_node() -> void:
	Tasks.budget_ms = BUDGET_USEC / 1000.0
	var nodes: Array[Node] = []
	for i in COUNT:
		nodes.append(add_node())
	await frames(2)
	row(["5,000 nodes", "frames", "median frame", "longest"])
	var spawn := func(t: FrameTask) -> void:
		for node in nodes:
			await t.step(&"spawn")
			Tasks.spawn(node, _sleeper)
	Tasks.spawn(self, spawn)
	await _measure("a task gives each a task", func() -> bool: return _woken == COUNT)
	var end := Engine.get_process_frames() + 100
	await _measure("they all sleep", func() -> bool: return Engine.get_process_frames() >= end)
	for node in nodes:
		node.free()
	await frames(100)

	nodes.assign(nodes.map(func(_freed: Variant) -> Node: return add_node()))
	await frames(2)
	var spawn_all := func() -> void:
		for node in nodes:
			Tasks.spawn(node, _sleeper)
	spawn_all.call_deferred()
	await _measure("each gets a task in one frame", func() -> bool: return _woken == 2 * COUNT)
	equal(_woken, 2 * COUNT)


func test_adding_and_freeing_scenes() -> void:
	Tasks.budget_ms = BUDGET_USEC / 1000.0
	await frames(100)
	row(["5,000 scenes of 5 nodes", "frames", "median frame", "longest"])
	var level := add_node(Node2D.new())
	_add_at_once.call_deferred(level)
	await _measure("added at once", func() -> bool: return true)
	level.queue_free()
	await _measure("queue_free", func() -> bool: return true)

	var next := add_node(Node2D.new())
	await _measure("added by a task", Tasks.spawn(self, _add.bind(next)).is_done)
	equal(next.get_child_count(), COUNT)
	var task := Tasks.spawn(self, func(t: FrameTask) -> void: await t.free_tree(next))
	await _measure("free_tree", task.is_done)
	equal(get_child_count(), 0)


func _measure(what: String, is_done: Callable) -> void:
	var times := await time_frames(is_done)
	row([what, times.size(), milliseconds(median(times)), milliseconds(times.max())])


func _sleeper(t: FrameTask) -> void:
	await t.frame()
	_woken += 1
	await t.sleep(1000)


func _add_at_once(level: Node) -> void:
	for i in COUNT:
		level.add_child(PIECE.instantiate())


func _add(t: FrameTask, level: Node) -> void:
	for i in COUNT:
		await t.step()
		level.add_child(PIECE.instantiate())
