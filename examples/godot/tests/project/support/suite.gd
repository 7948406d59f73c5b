class_name Suite
extends Node
## The base of a script of tests. Each test runs on a new instance, which is in the tree.

const Log := preload("res://support/log.gd")

var errors: Log
var problems: Array[String] = []
var checks := 0
## What the tasks of a test have done, in order.
var events: Array = []


## Keeps a thread busy for at least this long.
static func spin(usec: float) -> void:
	var end := Time.get_ticks_usec() + usec
	while Time.get_ticks_usec() < end:
		pass


## Returns "file:line" for the line that is `offset` below the call.
static func line(offset := 0) -> String:
	var trace := Engine.capture_script_backtraces()[0]
	return "%s:%d" % [trace.get_frame_file(1), trace.get_frame_line(1) + offset]


func check(holds: bool, problem := "a check failed") -> void:
	checks += 1
	if not holds:
		var trace := Engine.capture_script_backtraces()[0]
		var depth := 1
		while trace.get_frame_file(depth).ends_with("suite.gd"):
			depth += 1
		problems.append("line %d: %s" % [trace.get_frame_line(depth), problem])


func equal(actual: Variant, expected: Variant) -> void:
	var same: bool = typeof(actual) == typeof(expected) and actual == expected
	check(same, "expected %s, got %s" % [expected, actual])


## Checks that one error has been logged, at `place`, and that it has these words.
func logged(place: String, words: String) -> void:
	var entries := errors.take()
	var matches := entries.size() == 1 and entries[0].begins_with(place) and words in entries[0]
	check(matches, 'expected one error at %s with "%s", got %s' % [place, words, entries])


## Goes on just after the tick of the frame that is `count` frames ahead.
func frames(count: int) -> void:
	for i in count:
		await get_tree().process_frame


## For what another thread does. If that never comes, the run's own time limit ends it.
func eventually(condition: Callable) -> void:
	while not condition.call():
		await get_tree().process_frame


func add_node(node := Node.new()) -> Node:
	add_child(node)
	return node


func note(event: Variant) -> void:
	events.append(event)


## Starts a task that notes what one wait gives.
func note_wait(wait: Callable, node: Node = self) -> FrameTask:
	return Tasks.spawn(node, _note_wait.bind(wait))


func _note_wait(t: FrameTask, wait: Callable) -> void:
	note(await wait.call(t))
