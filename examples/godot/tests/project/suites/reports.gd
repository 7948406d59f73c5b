extends Suite
## Estimates by line, and what names them.


class Chore:
	func run() -> void:
		Suite.spin(30)


func test_each_await_is_learned_and_reported_by_its_line() -> void:
	var body := func(t: FrameTask) -> void:
		for i in 20:
			await t.step()
			spin(30)
			await t.step()
			spin(700)
	var small := line(-4)
	var large := line(-3)
	Tasks.budget_ms = 0.5
	Tasks.over_budget.connect(note)
	await Tasks.spawn(self, body).ended
	equal([_steps_at(small), _steps_at(large)], [20, 20])
	check(events.any(func(report: String) -> bool: return large in report), str(events))


func test_a_label_keeps_steps_of_one_line_apart() -> void:
	var body := func(t: FrameTask) -> void:
		for label: StringName in [&"rock", &"tree", &"rock"]:
			await t.step(label)
			spin(30)
	var place := line(-2)
	await Tasks.spawn(self, body).ended
	equal([_steps_at("rock (%s)" % place), _steps_at("tree (%s)" % place)], [2, 1])


func test_a_method_is_known_by_its_name() -> void:
	for i in 3:
		Tasks.enqueue(_chore.bind(30))
	await frames(1)
	equal(_steps_at("res://suites/reports.gd:_chore"), 3)


func test_an_inner_classes_method_is_known_by_the_line_that_passes_it() -> void:
	Tasks.enqueue(Chore.new().run)
	await frames(1)
	equal(_steps_at("run (%s)" % line(-2)), 1)


func test_a_task_can_read_the_cost_table() -> void:
	await note_wait(func(_t: FrameTask) -> String: return Tasks.cost_table()).ended
	check("steps" in events[0])


func test_the_monitors_show_the_tick() -> void:
	Tasks.budget_ms = 0.25
	Tasks.spawn(self, func(_t: FrameTask) -> void: spin(1000), FrameTask.CRITICAL)
	Tasks.spawn(self, func(_t: FrameTask) -> void: pass)
	await frames(1)
	check(Performance.get_custom_monitor("framewise/tick_ms") >= 0.99)
	check(Performance.get_custom_monitor("framewise/over_budget_ms") >= 0.74)
	equal(Performance.get_custom_monitor("framewise/deferred"), 1.0)
	equal(Performance.get_custom_monitor("framewise/nodes"), 1.0)
	equal(Performance.get_custom_monitor("framewise/jobs"), 0.0)


func test_the_budgets_come_from_the_project_settings() -> void:
	equal(get_parent().get("first_budgets"), [2.0, 1.5])


func _chore(usec: int) -> void:
	spin(usec)


func _steps_at(place: String) -> int:
	var steps := 0
	for row in Tasks.cost_table().split("\n"):
		if row.ends_with("after " + place):
			steps += row.split(" ", false)[0].to_int()
	return steps
