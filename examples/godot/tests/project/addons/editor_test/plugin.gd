@tool
extends EditorPlugin
## Checks the settings, the help and a reload, when the editor is started with `-- editor`.

const BIN := "res://addons/framewise/bin/"

var _failures := 0
var _old: FrameTask


func _ready() -> void:
	if "editor" not in OS.get_cmdline_user_args():
		return
	await get_tree().process_frame
	while EditorInterface.get_resource_filesystem().is_scanning():
		await get_tree().process_frame

	_check(
		ProjectSettings.get_setting("framewise/tasks/budget_ms") == 2.0, "the budget is a setting"
	)
	for type: String in ["Tasks", "FrameTask", "Framewise"]:
		await _check_help(type)

	await _check_a_task_runs("a tool's task runs")
	# One that has yet to start: Godot warns of any coroutine that is suspended during a reload.
	process_mode = PROCESS_MODE_DISABLED
	_old = Tasks.spawn(self, print)
	await get_tree().process_frame

	# As when the editor comes back to the front after a build. It then reloads every script too,
	# which would end this coroutine.
	GDExtensionManager.extensions_reloaded.connect(_on_reloaded)
	var library: String = BIN + Array(DirAccess.get_files_at(BIN)).filter(_is_debug)[0]
	var built := FileAccess.get_modified_time(library)
	while FileAccess.get_modified_time(library) == built:
		DirAccess.copy_absolute(library, library + ".new")
		DirAccess.rename_absolute(library + ".new", library)
	get_tree().root.propagate_notification(NOTIFICATION_APPLICATION_FOCUS_IN)


func _is_debug(file: String) -> bool:
	return ".debug." in file


func _on_reloaded() -> void:
	get_tree().create_timer(0.5).timeout.connect(_check_after_the_reload)


func _check_after_the_reload() -> void:
	process_mode = PROCESS_MODE_INHERIT
	_check(_old.is_done(), "a task from before the reload has ended")
	await _check_a_task_runs("a task runs after it")
	# This also waits until the editor has made its help again. Quitting before that crashes it.
	await _check_help("Tasks")
	print("%d failed" % _failures)
	get_tree().quit(mini(_failures, 1))


func _check(holds: bool, what: String) -> void:
	print("ok " if holds else "FAILED ", what)
	_failures += int(not holds)


## The page must name every member that the class has, and each must have a description.
func _check_help(type: String) -> void:
	var editor := EditorInterface.get_script_editor()
	editor.goto_help("class_name:" + type)
	var page: RichTextLabel = null
	while page == null or not page.is_finished():
		await get_tree().process_frame
		for label: RichTextLabel in editor.find_children("*", "RichTextLabel", true, false):
			if type + "\n" in label.get_parsed_text().left(40):
				page = label
	var text := page.get_parsed_text()
	var members := Array(ClassDB.class_get_integer_constant_list(type, true))
	for member in (
		ClassDB.class_get_method_list(type, true) + ClassDB.class_get_signal_list(type, true)
	):
		members.append(member.name)
	var is_missing := func(member: String) -> bool: return member[0] != "_" and member not in text
	var missing := members.filter(is_missing)
	_check(missing.is_empty(), "the help of %s lacks none of its members %s" % [type, missing])
	_check("budget" in text and "no description" not in text, "and describes them")


func _check_a_task_runs(what: String) -> void:
	var body := func(t: FrameTask) -> Variant:
		await t.frame()
		return await t.work(absi.bind(-7))
	var task := Tasks.spawn(self, body)
	await task.ended
	_check(task.result == 7, what)
