@tool
extends RefCounted
## Hears one emission of a signal, on any thread, and passes it on to the main thread.

@warning_ignore_start("return_value_discarded")

var _source: Signal
var _tell: Callable


# Only the connection holds this listener. So `tell` is dropped if the signal's object is freed,
# which is how its task learns of that.
func _init(source: Signal, tell: Callable) -> void:
	_source = source
	_tell = tell
	source.connect(_hear.bind(self), CONNECT_ONE_SHOT)


func stop() -> void:
	if is_instance_id_valid(_source.get_object_id()) and _source.is_connected(_hear):
		_source.disconnect(_hear)


func _hear(...arguments: Array) -> void:
	arguments.pop_back()
	# As with `await`: null, the one argument, or an array of several.
	var value: Variant = arguments if arguments.size() > 1 else arguments.pop_back()
	if Thread.is_main_thread():
		_tell.call(value)
	else:
		_tell.call_deferred(value)
