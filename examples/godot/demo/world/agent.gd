class_name Agent
extends MeshInstance3D
## Finds a path to somewhere ahead of the camera, walks it, and rests.

## In blocks a second.
const SPEED := 13.0
const MAX_SEARCH := 900
## One that is this far behind the focus is put back near it.
const MAX_LAG := 40

## How many paths it has walked to their end.
var journeys := 0

var _world: World
var _column: Vector2i


func _init(world: World) -> void:
	_world = world
	var material := StandardMaterial3D.new()
	material.albedo_color = Color.from_hsv(randf_range(-0.1, 0.12), 0.9, 1.0)
	var body := BoxMesh.new()
	body.size = Vector3(0.9, 1.8, 0.9)
	body.material = material
	mesh = body
	hide()


func _ready() -> void:
	Tasks.spawn(self, _roam)


func _roam(t: FrameTask) -> void:
	while true:
		if not visible or _is_behind():
			_column = _near_focus(0)
			await t.until(func() -> bool: return _world.height(_column) >= 0 or _is_behind())
			position = _top_of(_column)
			show()
		t.priority = FrameTask.NORMAL
		var path := await _find_path(t, _near_focus(20))
		# A search can wait for a frame with time to spare, but a walk would stutter.
		t.priority = FrameTask.HIGH
		for column in path:
			var goal := _top_of(column)
			while position != goal:
				position = position.move_toward(goal, SPEED * await t.frame())
			_column = column
		journeys += int(not path.is_empty())
		await t.sleep(randf_range(0.1, 0.5))


## A* over the columns. If the goal is out of reach, the path leads as near to it as it can.
func _find_path(t: FrameTask, goal: Vector2i) -> Array[Vector2i]:
	var came_from: Dictionary[Vector2i, Vector2i] = {_column: _column}
	# Each is the estimated cost, the cost so far, and a column. Sorted, with the best last.
	var open: Array[Vector4i] = [Vector4i(0, 0, _column.x, _column.y)]
	var nearest := _column
	while open and nearest != goal and came_from.size() < MAX_SEARCH:
		await t.step(&"search")
		var best: Vector4i = open.pop_back()
		var column := Vector2i(best.z, best.w)
		if column.distance_to(goal) < nearest.distance_to(goal):
			nearest = column
		for side in Terrain.SIDES:
			var next := column + side
			var cost := _cost(column, next)
			if cost > 0 and next not in came_from:
				came_from[next] = column
				var left := (goal - next).abs()
				var entry := Vector4i(
					-(best.y + cost + left.x + left.y), best.y + cost, next.x, next.y
				)
				open.insert(open.bsearch(entry), entry)

	var path: Array[Vector2i] = []
	while nearest != _column:
		path.push_front(nearest)
		nearest = came_from[nearest]
	return path


## Zero if there is no way. Agents climb one block at a time, and would rather not swim.
func _cost(from: Vector2i, to: Vector2i) -> int:
	var height := _world.height(to)
	if height < 0 or absi(height - _world.height(from)) > 1:
		return 0
	return 4 if height == Terrain.SEA_LEVEL else 1


func _is_behind() -> bool:
	return _column.x < _world.focus_column().x - MAX_LAG


func _near_focus(ahead: int) -> Vector2i:
	return _world.focus_column() + Vector2i(ahead + randi_range(-8, 8), randi_range(-22, 22))


func _top_of(column: Vector2i) -> Vector3:
	return Vector3(column.x + 0.5, maxi(_world.height(column), 0) + 0.9, column.y + 0.5)
