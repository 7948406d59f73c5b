class_name World
extends Node3D
## Keeps tiles around a focus that drifts east, and the agents that follow it.

const RADIUS := 4
const AGENTS := 24
## In blocks a second.
const SPEED := 7.0

## Those near the focus, whether or not they have been built yet.
var tiles: Dictionary[Vector2i, Tile] = {}

@onready var focus: Node3D = $Focus


func _ready() -> void:
	Tasks.spawn(self, _stream, FrameTask.HIGH)
	for i in AGENTS:
		add_child(Agent.new(self))


func _process(delta: float) -> void:
	focus.position.x += SPEED * delta


## The ground's height in a column, or -1 if that has not been built.
func height(column: Vector2i) -> int:
	var tile: Tile = tiles.get(Terrain.tile_of(column))
	return tile.height(column) if tile else -1


func focus_column() -> Vector2i:
	return Vector2i(floori(focus.position.x), floori(focus.position.z))


func _stream(t: FrameTask) -> void:
	while true:
		var centre := Terrain.tile_of(focus_column()) + Vector2i.RIGHT
		var wanted := _keys_around(centre)
		for key in wanted:
			if key not in tiles:
				await t.step()
				tiles[key] = Tile.new(key)
				add_child(tiles[key])
		for key: Vector2i in tiles.keys():
			if key not in wanted:
				var tile := tiles[key]
				tiles.erase(key)
				# If it is still being built, this cancels its task and its job.
				await t.free_tree(tile)
		await t.until(
			func() -> bool: return Terrain.tile_of(focus_column()) + Vector2i.RIGHT != centre
		)


## The nearest come first.
func _keys_around(centre: Vector2i) -> Array[Vector2i]:
	var keys: Array[Vector2i] = []
	for x in range(-RADIUS, RADIUS + 1):
		for z in range(-RADIUS, RADIUS + 1):
			keys.append(centre + Vector2i(x, z))
	keys.sort_custom(
		func(a: Vector2i, b: Vector2i) -> bool: return a.distance_to(centre) < b.distance_to(centre)
	)
	return keys
