extends Node
## B turns the budget off and on. Esc opens the pause menu.

var _budget_ms := Tasks.budget_ms


func _unhandled_key_input(event: InputEvent) -> void:
	if event.is_pressed() and not event.is_echo() and (event as InputEventKey).keycode == KEY_B:
		Tasks.budget_ms = _budget_ms if is_inf(Tasks.budget_ms) else INF
