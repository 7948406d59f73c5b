extends Suite
## Leaves all it can unfinished. What is printed after the last test is checked from outside.

const Holder := preload("res://support/holder.gd")


## Lets the running job end only once the add-on has begun to shut down.
static func _last_job(started: Semaphore, shutting_down: Semaphore) -> void:
	started.post()
	shutting_down.wait()
	print("the running job ended")


static func _sleep(t: FrameTask) -> void:
	var local := Resource.new()
	await t.sleep(1000)
	print(local)


func test_quitting_during_jobs_and_waits() -> void:
	var root := get_tree().root
	var holder := Holder.new()
	root.add_child(holder)
	Tasks.spawn(holder, holder.nested)
	Tasks.spawn(root, func(t: FrameTask) -> void: await t.wait(root.renamed))
	var cancelled := Tasks.spawn(root, _sleep)

	var started := Semaphore.new()
	var shutting_down := Semaphore.new()
	var job := _last_job.bind(started, shutting_down)
	Tasks.spawn(root, holder.work.bind(job))
	var late := func() -> void: print("a queued job ran")
	var queued := Tasks.spawn(root, holder.work.bind(late))
	queued.on_end(shutting_down.post)
	await frames(3)
	started.wait()
	cancelled.cancel()
	equal([queued.state, holder.locals.size()], [FrameTask.RUNNING, 3])
