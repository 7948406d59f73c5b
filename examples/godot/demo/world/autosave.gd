class_name Autosave
extends Node
## Writes the tiles to a file every few seconds, in time that nothing else wants.

const PATH := "user://world.json"
const PERIOD := 4.0

var saves := 0

@onready var _world: World = get_parent()


static func _write(text: PackedStringArray) -> void:
	# Renamed into place, so that a crash leaves the last whole save.
	var file := FileAccess.open(PATH + ".new", FileAccess.WRITE)
	file.store_string("[%s]" % ",\n".join(text))
	file.close()
	DirAccess.rename_absolute(PATH + ".new", PATH)


func _ready() -> void:
	Tasks.spawn(self, _save_now_and_then, FrameTask.LOW)


## Any task can await this.
func save(t: FrameTask) -> void:
	var text := PackedStringArray()
	for key: Vector2i in _world.tiles.keys():
		await t.step()
		# The world has gone on since the keys were listed.
		if key in _world.tiles:
			var tile := {"x": key.x, "z": key.y, "heights": Array(_world.tiles[key].heights)}
			text.append(JSON.stringify(tile))
	await t.work(_write.bind(text))
	saves += 1


func _save_now_and_then(t: FrameTask) -> void:
	while true:
		await t.sleep(PERIOD)
		await save(t)
