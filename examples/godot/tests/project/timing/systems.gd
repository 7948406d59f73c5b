extends "res://timing/stopwatch.gd"
## Ten systems wake in one frame with 24 ms of items, of 20 to 400 µs. Each system has a typical
## cost, and an item costs from half of that to all of it. Every way gets the same items.

signal woken

const SYSTEMS := 10
const BURSTS := 40

## For each burst, each system's costs.
var _bursts: Array[Array] = []
var _items_left := 0
var _queue: Array[Callable] = []
## How much of each frame went on items, and when its first began and its last ended.
var _work: Dictionary[int, float] = {}
var _first: Dictionary[int, int] = {}
var _last: Dictionary[int, int] = {}


func _init() -> void:
	var random := RandomNumberGenerator.new()
	random.seed = 1
	for burst in BURSTS:
		var systems := []
		for system in SYSTEMS:
			var costs: Array[float] = []
			var left := 24000.0 / SYSTEMS
			while left > 0:
				costs.append(40.0 * (system + 1) * random.randf_range(0.5, 1.0))
				left -= costs.back()
			systems.append(costs)
		_bursts.append(systems)


func test_ten_systems() -> void:
	row(["ten systems", "busy frames", "late", "budget used", "longest"])
	await _measure("plain awaits", _plain)
	for margin: int in [0, 200, 400]:
		var drain := _drain.bind(margin)
		get_tree().process_frame.connect(drain)
		await _measure("a queue that stops %d µs early" % margin, _queued)
		get_tree().process_frame.disconnect(drain)
	Tasks.budget_ms = BUDGET_USEC / 1000.0
	await _measure("tasks", _spawn.bind(false), true)
	await _measure("tasks that give sizes", _spawn.bind(true), true)


func _measure(way: String, start_system: Callable, is_tick := false) -> void:
	for system in SYSTEMS:
		start_system.call(system)
	await frames(2)
	var spans: Array[float] = []
	var used: Array[float] = []
	for systems in _bursts:
		for costs: Array in systems:
			_items_left += costs.size()
		woken.emit()
		while true:
			var frame := Engine.get_process_frames()
			var tick: float = Performance.get_custom_monitor("framewise/tick_ms") * 1000.0
			if frame in _work:
				spans.append(tick if is_tick else float(_last[frame] - _first[frame]))
				# A burst's last frame runs out of items, and not of time.
				if _items_left > 0 or _first.size() == 1:
					used.append(_work[frame])
			if _items_left == 0:
				break
			await get_tree().process_frame
		_work.clear()
		_first.clear()
		await frames(2)
	var late := spans.filter(func(span: float) -> bool: return span > BUDGET_USEC).size()
	var total: float = used.reduce(func(sum: float, work: float) -> float: return sum + work)
	var share := "%.0f%%" % (100.0 * total / used.size() / BUDGET_USEC)
	row(
		[
			way,
			spans.size(),
			"%.1f%%" % (100.0 * late / spans.size()),
			share,
			milliseconds(spans.max())
		]
	)
	equal(_items_left, 0)


func _item(cost: float) -> void:
	var frame := Engine.get_process_frames()
	_first.get_or_add(frame, Time.get_ticks_usec())
	spin(cost)
	_last[frame] = Time.get_ticks_usec()
	_work[frame] = _work.get(frame, 0.0) + cost
	_items_left -= 1


func _plain(system: int) -> void:
	for systems in _bursts:
		await woken
		for cost: float in systems[system]:
			_item(cost)


func _queued(system: int) -> void:
	for systems in _bursts:
		await woken
		for cost: float in systems[system]:
			_queue.append(_item.bind(cost))


func _drain(margin: int) -> void:
	var end := Time.get_ticks_usec() + BUDGET_USEC - margin
	while not _queue.is_empty() and Time.get_ticks_usec() < end:
		_queue.pop_front().call()


func _spawn(system: int, gives_sizes: bool) -> void:
	var body := func(t: FrameTask) -> void:
		for systems in _bursts:
			await t.wait(woken)
			for cost: float in systems[system]:
				if gives_sizes:
					await t.step(&"item", int(cost))
				else:
					await t.step()
				_item(cost)
	Tasks.spawn(self, body)
