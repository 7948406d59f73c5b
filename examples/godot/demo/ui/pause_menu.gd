extends Control
## Its `process_mode` is Always, so its task and timers go on while the world's stand still.

signal escaped

@onready var _resume: Button = $Buttons/Resume
@onready var _quit: Button = $Buttons/Quit
@onready var _autosave: Autosave = $"../World/Autosave"


func _ready() -> void:
	Tasks.spawn(self, _run, FrameTask.HIGH)


func _unhandled_key_input(event: InputEvent) -> void:
	if event.is_action_pressed("ui_cancel"):
		escaped.emit()


func _run(t: FrameTask) -> void:
	while true:
		await t.wait(escaped)
		get_tree().paused = true
		_resume.text = "Resume"
		show()

		var choice: Dictionary = await t.any([_quit.pressed, _resume.pressed, escaped])
		if choice.index == 0:
			# So that an autosave that the pause caught is not still writing.
			Tasks.flush.call_deferred()
			await t.frame()
			await _autosave.save(t)
			get_tree().quit()
			return

		for seconds: int in [3, 2, 1]:
			_resume.text = str(seconds)
			await t.sleep(0.5)
		hide()
		get_tree().paused = false
