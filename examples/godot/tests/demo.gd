extends SceneTree
## Plays the demo by its keys. A step that never comes about is ended by the run's time limit.


func _initialize() -> void:
	root.add_child(load("res://main.tscn").instantiate())
	var world: World = root.get_node("Main/World")
	var autosave: Autosave = world.get_node("Autosave")
	await process_frame
	var agents := world.get_children().filter(func(node: Node) -> bool: return node is Agent)

	await _until(func() -> bool: return world.height(world.focus_column()) >= 0)
	await _until(
		func() -> bool: return agents.all(func(agent: Agent) -> bool: return agent.journeys)
	)
	await _until(func() -> bool: return autosave.saves > 0 and Vector2i(-3, 0) not in world.tiles)

	_press(KEY_B)
	await _until(func() -> bool: return is_inf(Tasks.budget_ms))
	_press(KEY_ESCAPE)
	await _until(is_paused)
	var places := agents.map(func(agent: Agent) -> Vector3: return agent.position)
	for i in 60:
		await process_frame
	if places != agents.map(func(agent: Agent) -> Vector3: return agent.position):
		push_error("agents moved in the pause")
	_press(KEY_ESCAPE)
	await _until(func() -> bool: return not paused)

	_press(KEY_ESCAPE)
	await _until(is_paused)
	Tasks.flush()
	DirAccess.remove_absolute(Autosave.PATH)
	(root.get_node("Main/PauseMenu/Buttons/Quit") as Button).pressed.emit()


func _finalize() -> void:
	var tiles: Variant = JSON.parse_string(FileAccess.get_file_as_string(Autosave.PATH))
	if tiles is not Array or tiles.is_empty():
		push_error("quitting did not save")


func _until(condition: Callable) -> void:
	while not condition.call():
		await process_frame


func _press(key: Key) -> void:
	var event := InputEventKey.new()
	event.keycode = key
	event.pressed = true
	root.push_input(event)
