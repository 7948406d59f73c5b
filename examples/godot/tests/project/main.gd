extends Node
## Runs the scripts that are named after `--`, such as `suites/waits` or `suites/waits:test_sleep`.
## It needs `--fixed-fps 60`, so that a frame is the same length of game time on any machine.

const Log := preload("res://support/log.gd")

## As they were before any test set them.
var first_budgets := [Tasks.budget_ms, Tasks.physics_budget_ms]

var _log := Log.new()
var _failures := 0


func _ready() -> void:
	OS.add_logger(_log)
	# Tests change the scene, so this node stops being it.
	get_tree().current_scene = null
	for argument in OS.get_cmdline_user_args():
		var script: GDScript = load("res://%s.gd" % argument.get_slice(":", 0))
		if script == null or not script.can_instantiate():
			_failures += 1
			continue
		for method in script.get_script_method_list():
			var test: String = method.name
			# A release export does not look for script errors.
			if test.ends_with("_in_a_debug_build") and not OS.is_debug_build():
				continue
			if test.begins_with("test_") and (":" not in argument or argument.ends_with(test)):
				await _run(script, test)
	OS.remove_logger(_log)
	print("%d failed" % _failures)
	get_tree().quit(mini(_failures, 1))


func _run(script: GDScript, test: String) -> void:
	# No tick runs out of time, unless the test sets a budget.
	Tasks.budget_ms = INF
	Tasks.physics_budget_ms = INF
	var suite: Suite = script.new()
	suite.errors = _log
	add_child(suite)
	await suite.frames(1)
	await suite.call(test)

	var problems := suite.problems
	if suite.checks == 0:
		problems.append("it checked nothing")
	get_tree().paused = false
	Engine.time_scale = 1.0
	Tasks.budget_ms = INF
	suite.queue_free()
	for i in 3:
		await get_tree().process_frame
	for entry in _log.take():
		problems.append("unexpected error: %s" % entry)
	print("%s %s:%s" % ["FAILED" if problems else "ok", script.resource_path.get_file(), test])
	for problem in problems:
		print("    ", problem)
	_failures += int(not problems.is_empty())
