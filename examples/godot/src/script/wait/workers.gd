@tool
extends RefCounted
## A queue of jobs by priority, which up to a given number of WorkerThreadPool's threads empty.
##
## The main thread calls the public methods. Jobs are known by their numbers.

@warning_ignore_start("return_value_discarded")

var _max_runners: int
## The pool's tasks, each of which must be waited for once. Only the main thread uses this.
var _pool_tasks: Array[int] = []

## Guards the variables below.
var _mutex: Mutex = Mutex.new()
## From job to Callable, in order. The highest priority is last.
var _queues: Array[Dictionary] = [{}, {}, {}, {}]
var _results: Dictionary = {}
var _runners: int = 0


func _init(max_runners: int) -> void:
	_max_runners = max_runners


func submit(job: int, work: Callable, priority: int) -> void:
	_mutex.lock()
	_queues[priority][job] = work
	var needs_runner: bool = _runners < _max_runners
	_runners += int(needs_runner)
	_mutex.unlock()
	if needs_runner:
		for task: int in _pool_tasks.filter(WorkerThreadPool.is_task_completed):
			_join(task)
		# The pool keeps only a few threads for its low priority, and loads resources on those.
		_pool_tasks.append(WorkerThreadPool.add_task(_run, true, "framewise"))


## Returns whether the job had yet to start.
func withdraw(job: int) -> bool:
	var was_queued: bool = false
	_mutex.lock()
	for queue: Dictionary in _queues:
		was_queued = queue.erase(job) or was_queued
	_mutex.unlock()
	return was_queued


func move(job: int, priority: int) -> void:
	_mutex.lock()
	for other: int in _queues.size():
		if other != priority and _queues[other].has(job):
			_queues[priority][job] = _queues[other][job]
			_queues[other].erase(job)
	_mutex.unlock()


func take_results() -> Dictionary:
	_mutex.lock()
	var results: Dictionary = _results
	_results = {}
	_mutex.unlock()
	return results


## Blocks until every job has ended.
func wait() -> void:
	while not _pool_tasks.is_empty():
		_join(_pool_tasks[0])


func _join(task: int) -> void:
	WorkerThreadPool.wait_for_task_completion(task)
	_pool_tasks.erase(task)


func _run() -> void:
	var job: Array = []
	_mutex.lock()
	while _take_next(job):
		_mutex.unlock()
		_call(job)
		_mutex.lock()
		# This thread keeps no reference, so the main one frees whatever the job held.
		_results[job[0]] = job[2]
		job.clear()
	_runners -= 1
	_mutex.unlock()


## Fills `job` with a number, its Callable, and room for its result.
func _take_next(job: Array) -> bool:
	for priority: int in range(_queues.size() - 1, -1, -1):
		for number: int in _queues[priority]:
			job.append_array([number, _queues[priority][number], null])
			_queues[priority].erase(number)
			return true
	return false


# On its own, because an error in the call ends the function that makes it.
func _call(job: Array) -> void:
	var work: Callable = job[1]
	job[2] = work.call()
