extends Suite

const PIECE := preload("res://support/piece.tscn")


func test_a_large_tree_goes_over_several_frames() -> void:
	var level := _level(500)
	var frames_used := {}
	for piece in level.get_children():
		piece.tree_exiting.connect(spin.bind(20))
		piece.tree_exiting.connect(func() -> void: frames_used[Engine.get_process_frames()] = true)
	Tasks.budget_ms = 2
	await _free_tree(level).ended
	equal(get_child_count(), 0)
	check(frames_used.size() >= 5, "10 ms of work took %d frames" % frames_used.size())


func test_a_small_branch_goes_whole() -> void:
	var level := _level(100)
	for piece in level.get_children():
		piece.tree_exiting.connect(func() -> void: note(piece.has_node("Arm/Hand")))
	await _free_tree(level).ended
	equal(events.count(true), 100)


func test_it_goes_on_when_the_tree_holds_the_tasks_own_node() -> void:
	var level := _level(100)
	var task := _free_tree(level, level.get_child(-1))
	await frames(2)
	equal([get_child_count(), task.state], [0, FrameTask.CANCELLED])


func test_nodes_may_be_freed_or_moved_out_meanwhile() -> void:
	var level := _level(100)
	var interfere := func() -> void:
		level.get_child(0).reparent(self)
		level.get_child(0).queue_free()
		level.get_child(1).free()
	level.get_child(-1).tree_exited.connect(interfere)
	await _free_tree(level).ended
	equal(get_child_count(), 1)
	check(get_child(0).has_node("Arm/Hand"))


func test_large_branches_inside_large_branches() -> void:
	var top := _level(20)
	for i in 3:
		var middle := _level(20)
		_level(20).reparent(middle)
		middle.reparent(top)
	await _free_tree(top).ended
	equal(get_child_count(), 0)


func test_a_tree_outside_the_scene() -> void:
	var level := _level(100)
	remove_child(level)
	await _free_tree(level).ended
	check(not is_instance_valid(level))


func _level(pieces: int) -> Node:
	var level := add_node()
	for i in pieces:
		level.add_child(PIECE.instantiate())
	return level


func _free_tree(tree: Node, node: Node = self) -> FrameTask:
	return Tasks.spawn(node, func(t: FrameTask) -> void: await t.free_tree(tree))
