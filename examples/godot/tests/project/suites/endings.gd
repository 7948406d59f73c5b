extends Suite
## Cancelling, `on_end`, and the memory of tasks that have ended.

const Holder := preload("res://support/holder.gd")


class Errand:
	func run(t: FrameTask) -> String:
		await t.frame()
		return "done"


func test_on_end_runs_once_however_a_task_ends() -> void:
	var finished := Tasks.spawn(self, func(_t: FrameTask) -> void: pass)
	var cancelled := Tasks.spawn(self, _sleep)
	var unstarted := Tasks.spawn(self, _sleep)
	var orphaned := Tasks.spawn(add_node(), _sleep)
	finished.on_end(note.bind("finished"))
	cancelled.on_end(note.bind("cancelled"))
	unstarted.on_end(note.bind("unstarted"))
	orphaned.on_end(note.bind("orphaned"))
	unstarted.cancel()
	await frames(1)
	cancelled.cancel()
	cancelled.cancel()
	finished.cancel()
	await frames(1)
	get_child(0).free()
	await frames(3)
	equal(events, ["unstarted", "finished", "cancelled", "orphaned"])
	equal([finished.state, orphaned.state], [FrameTask.FINISHED, FrameTask.CANCELLED])
	equal(get_child_count(true), 0)


func test_on_end_goes_backwards_and_before_ended() -> void:
	var task := Tasks.spawn(self, _sleep)
	task.on_end(note.bind(2))
	task.on_end(note.bind(1))
	task.cancel()
	equal(task.state, FrameTask.CANCELLED)
	await task.ended
	task.on_end(note.bind(3))
	equal(events, [1, 2, 3])


func test_a_task_that_cancels_itself_stops_at_its_next_await() -> void:
	var body := func(t: FrameTask) -> void:
		t.cancel()
		note("before")
		await t.step()
		note("after")
	await Tasks.spawn(self, body).ended
	await frames(2)
	equal(events, ["before"])


func test_freed_nodes_give_back_their_coroutines_locals() -> void:
	var locals: Array[WeakRef] = []
	var tasks: Array[WeakRef] = []
	for i in 50:
		var holder: Holder = add_node(Holder.new())
		holder.locals = locals
		holder.ends = events
		tasks.append(weakref(Tasks.spawn(holder, holder.nested if i % 2 else holder.flat)))
	await frames(4)
	equal(locals.filter(_is_alive).size(), 25 + 25 * 3)
	for i in 25:
		get_child(0).free()
	for holder in get_children():
		holder.queue_free()
	await frames(2)
	equal(events.size(), 50)
	check(events.all(func(holder: StringName) -> bool: return events.count(holder) == 1))
	equal(locals.filter(_is_alive).size(), 0)
	equal(tasks.filter(_is_alive).size(), 0)


func test_a_cancelled_tasks_locals_go_with_its_node() -> void:
	var holder: Holder = add_node(Holder.new())
	var locals := holder.locals
	var task := Tasks.spawn(holder, holder.nested)
	await frames(4)
	task.cancel()
	await frames(30)
	holder.free()
	equal([locals.size(), locals.filter(_is_alive).size()], [3, 0])


func test_a_task_ends_with_the_node_whose_function_it_is_in() -> void:
	var holder: Holder = add_node(Holder.new())
	var locals := holder.locals
	var task := Tasks.spawn(self, func(t: FrameTask) -> void: await holder.nested(t))
	await frames(2)
	holder.free()
	await task.ended
	equal([task.state, locals.filter(_is_alive).size()], [FrameTask.CANCELLED, 0])


func test_a_task_keeps_its_bodys_object_until_it_ends() -> void:
	var errands: Array[Errand] = [Errand.new(), Errand.new()]
	var alive := errands.map(weakref)
	var finished := Tasks.spawn(self, errands[0].run)
	var cancelled := Tasks.spawn(self, errands[1].run)
	errands.clear()
	await frames(1)
	cancelled.cancel()
	await frames(1)
	equal([finished.result, alive.filter(_is_alive).size()], ["done", 0])


func test_finished_tasks_leave_no_objects() -> void:
	var counts: Array[float] = []
	for batch in 3:
		for i in 200:
			note_wait(func(t: FrameTask) -> Variant: return await t.any([renamed, 0.01]))
		await frames(100)
		counts.append(Performance.get_monitor(Performance.OBJECT_COUNT))
	equal(events.size(), 600)
	check(counts[2] <= counts[1], "objects grew: %s" % [counts])


func _sleep(t: FrameTask) -> void:
	await t.sleep(1000)


func _is_alive(reference: WeakRef) -> bool:
	return reference.get_ref() != null
