extends Logger
## Collects errors and warnings, from any thread, as "file:line: message".

var _mutex := Mutex.new()
var _entries: Array[String] = []


func take() -> Array[String]:
	_mutex.lock()
	var entries := _entries
	_entries = []
	_mutex.unlock()
	return entries


func _log_error(
	_function: String,
	file: String,
	line: int,
	code: String,
	rationale: String,
	_editor_notify: bool,
	_error_type: int,
	_backtraces: Array[ScriptBacktrace]
) -> void:
	_mutex.lock()
	_entries.append("%s:%d: %s%s" % [file, line, code, rationale])
	_mutex.unlock()
