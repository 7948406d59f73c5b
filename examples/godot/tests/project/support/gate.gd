extends RefCounted
## Jobs that a test can hold up, and whose order it can read.

var _entered := Semaphore.new()
var _opened := Semaphore.new()
var _mutex := Mutex.new()
var _ran: Array = []


## A job that lasts until `open` is called.
func block() -> String:
	_entered.post()
	_opened.wait()
	return record("blocker")


func record(job: Variant) -> Variant:
	_mutex.lock()
	_ran.append(job)
	_mutex.unlock()
	return job


func wait_until_blocked() -> void:
	_entered.wait()


func open() -> void:
	_opened.post()


func ran() -> Array:
	_mutex.lock()
	var jobs := _ran.duplicate()
	_mutex.unlock()
	return jobs
