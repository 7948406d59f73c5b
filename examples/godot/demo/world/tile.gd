class_name Tile
extends Node3D
## A square of the world. It is meshed on a worker, and added a step at a time.

const TREE := preload("res://world/tree.tscn")

static var _ground := _ground_material()

var heights := PackedByteArray()

var _key: Vector2i


static func _ground_material() -> Material:
	var material := StandardMaterial3D.new()
	material.vertex_color_use_as_albedo = true
	material.vertex_color_is_srgb = true
	return material


func _init(key: Vector2i) -> void:
	_key = key
	name = "Tile %d %d" % [key.x, key.y]
	position = Vector3(key.x, 0, key.y) * Terrain.SIZE


func _ready() -> void:
	Tasks.spawn(self, _build)


## The ground's height in one of its columns, or -1 until it has been built.
func height(column: Vector2i) -> int:
	var at := column - _key * Terrain.SIZE
	return heights[at.y * Terrain.SIZE + at.x] if heights else -1


func _build(t: FrameTask) -> void:
	var terrain: Terrain = await t.work(Terrain.generate.bind(_key))

	await t.step(&"mesh", terrain.vertices.size())
	var arrays := []
	arrays.resize(Mesh.ARRAY_MAX)
	arrays[Mesh.ARRAY_VERTEX] = terrain.vertices
	arrays[Mesh.ARRAY_NORMAL] = terrain.normals
	arrays[Mesh.ARRAY_COLOR] = terrain.colors
	var mesh := ArrayMesh.new()
	mesh.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, arrays)
	var ground := MeshInstance3D.new()
	ground.mesh = mesh
	ground.material_override = _ground
	add_child(ground)
	heights = terrain.heights

	for spot in terrain.trees:
		await t.step()
		var tree: Node3D = TREE.instantiate()
		tree.position = spot
		add_child(tree)
