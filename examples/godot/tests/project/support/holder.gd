extends Node
## Its coroutines hold a large local while they wait.


class Megabyte:
	var bytes := PackedByteArray()

	func _init() -> void:
		bytes.resize(1 << 20)


var locals: Array[WeakRef] = []
var ends: Array = []


func flat(t: FrameTask) -> void:
	var local := _local()
	t.on_end(_note_end)
	await t.frame()
	await t.sleep(1000)
	print(local)


func nested(t: FrameTask) -> void:
	var local := _local()
	await t.frame()
	await _middle(t)
	print(local)


func work(t: FrameTask, job: Callable) -> void:
	await t.work(job)


func _middle(t: FrameTask) -> void:
	var local := _local()
	await flat(t)
	print(local)


func _local() -> Megabyte:
	var local := Megabyte.new()
	locals.append(weakref(local))
	return local


func _note_end() -> void:
	ends.append(name)
