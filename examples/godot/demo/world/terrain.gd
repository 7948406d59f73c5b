class_name Terrain
extends RefCounted
## One tile's blocks and mesh, as plain data. It touches no node, so a worker can make it.

## A tile's width, in blocks.
const SIZE := 16
const SEA_LEVEL := 4
const SIDES: Array[Vector2i] = [Vector2i.RIGHT, Vector2i.DOWN, Vector2i.LEFT, Vector2i.UP]

## By row, and then by column.
var heights := PackedByteArray()
var trees := PackedVector3Array()
var vertices := PackedVector3Array()
var normals := PackedVector3Array()
var colors := PackedColorArray()

var _noise := FastNoiseLite.new()


static func tile_of(column: Vector2i) -> Vector2i:
	return Vector2i((Vector2(column) / SIZE).floor())


static func generate(key: Vector2i) -> Terrain:
	var terrain := Terrain.new()
	for z in SIZE:
		for x in SIZE:
			terrain.add_column(key * SIZE, Vector2i(x, z))
	return terrain


func _init() -> void:
	_noise.frequency = 0.018
	_noise.fractal_octaves = 3


func add_column(origin: Vector2i, at: Vector2i) -> void:
	var height := _height(origin + at)
	var luck := hash(origin + at)
	heights.append(height)
	var top := Vector3(at.x + 0.5, height, at.y + 0.5)
	_add_face(top, Vector3.UP, Vector3.FORWARD, _color(height).darkened(luck % 8 * 0.012))
	for side in SIDES:
		var outward := Vector3(side.x, 0, side.y)
		for y in range(_height(origin + at + side), height):
			var middle := Vector3(top.x, y + 0.5, top.z) + outward / 2
			_add_face(middle, outward, Vector3.UP, _color(y + 1).lerp(Color.SADDLE_BROWN, 0.4))
	if height > SEA_LEVEL + 1 and height < 11 and luck % 47 == 0:
		trees.append(top)


func _height(column: Vector2i) -> int:
	return maxi(SEA_LEVEL, roundi(7 + 11 * _noise.get_noise_2dv(column)))


func _color(height: int) -> Color:
	if height <= SEA_LEVEL:
		return Color(0.2, 0.45, 0.75)
	if height == SEA_LEVEL + 1:
		return Color(0.85, 0.78, 0.55)
	if height < 11:
		return Color(0.35, 0.62, 0.28)
	return Color(0.55, 0.55, 0.55) if height < 13 else Color(0.95, 0.95, 0.97)


func _add_face(middle: Vector3, normal: Vector3, up: Vector3, color: Color) -> void:
	var right := up.cross(normal)
	for corner: Vector3 in [
		up - right, up + right, right - up, up - right, right - up, -up - right
	]:
		vertices.append(middle + corner / 2)
		normals.append(normal)
		colors.append(color)
