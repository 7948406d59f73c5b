extends SceneTree
## Fills the demo's graph with the budget on and off, and saves a picture at the path after `--`.

const WARM_UP := 120
const HALF := 192


func _initialize() -> void:
	root.add_child(load("res://main.tscn").instantiate())
	for frame in WARM_UP + 2 * HALF:
		if frame == WARM_UP + HALF:
			Tasks.budget_ms = INF
		await RenderingServer.frame_post_draw
	quit(root.get_texture().get_image().save_png(OS.get_cmdline_user_args()[0]))
