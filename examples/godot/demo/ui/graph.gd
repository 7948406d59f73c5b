extends Control
## Draws how long each recent frame took before drawing began. That leaves out the wait for the
## display, which would make every frame look the same.

const FRAMES := 384
const FULL_SCALE_MS := 16.0
const WITH_BUDGET := Color(0.45, 0.85, 0.5)
const WITHOUT := Color(1.0, 0.55, 0.3)

var _times: Array[float] = []
var _colors: Array[Color] = []
var _tick_ended := 0

@onready var _budget_ms := Tasks.budget_ms
@onready var _world: World = $"../World"
@onready var _autosave: Autosave = $"../World/Autosave"


func _ready() -> void:
	# The tick comes first in a frame, so this is just after it.
	get_tree().process_frame.connect(func() -> void: _tick_ended = Time.get_ticks_usec())
	RenderingServer.frame_pre_draw.connect(_record)


func _process(_delta: float) -> void:
	queue_redraw()


func _draw() -> void:
	draw_rect(Rect2(Vector2.ZERO, size), Color(0.07, 0.08, 0.1, 0.92))
	var per_ms := (size.y - 36) / FULL_SCALE_MS
	var width := size.x / FRAMES
	if _times:
		var bars := PackedVector2Array()
		for i in _times.size():
			var foot := Vector2((i + 0.5) * width, size.y)
			bars.append(foot)
			bars.append(foot + Vector2.UP * minf(_times[i], FULL_SCALE_MS) * per_ms)
		draw_multiline_colors(bars, _colors, width - 1)
	var font := get_theme_default_font()
	for ms: float in [_budget_ms, 8.0, FULL_SCALE_MS]:
		var y := size.y - ms * per_ms
		draw_line(Vector2(0, y), Vector2(size.x, y), Color(1, 1, 1, 0.35))
		draw_string(font, Vector2(0, y + 14), "%d ms " % ms, HORIZONTAL_ALIGNMENT_RIGHT, size.x, 13)

	draw_string(font, Vector2(12, 24), "Frame time before drawing:")
	draw_string(font, Vector2(240, 24), "budget on", HORIZONTAL_ALIGNMENT_LEFT, -1, 16, WITH_BUDGET)
	draw_string(font, Vector2(335, 24), "budget off", HORIZONTAL_ALIGNMENT_LEFT, -1, 16, WITHOUT)
	var status := "Tiles: %d      Saves: %d      B: turn the budget %s      Esc: pause  "
	status %= [_world.tiles.size(), _autosave.saves, "on" if is_inf(Tasks.budget_ms) else "off"]
	draw_string(font, Vector2(0, 24), status, HORIZONTAL_ALIGNMENT_RIGHT, size.x)


func _record() -> void:
	if not can_process():
		return
	var tick: float = Performance.get_custom_monitor("framewise/tick_ms")
	_times.append(tick + (Time.get_ticks_usec() - _tick_ended) / 1000.0)
	_colors.append(WITHOUT if is_inf(Tasks.budget_ms) else WITH_BUDGET)
	if _times.size() > FRAMES:
		_times.pop_front()
		_colors.pop_front()
