<?xml version="1.0" encoding="UTF-8" ?>
<class name="Tasks" inherits="Object">
	<brief_description>
		Runs coroutines inside a time budget in each frame.
	</brief_description>
	<description>
		Once a frame, before any [method Node._process], this singleton runs as much of its tasks' work as fits in [member budget_ms]. It learns what the code after each [code]await[/code] costs, and leaves for a later frame whatever would not fit.
		[codeblock]
		func _ready() -> void:
			Tasks.spawn(self, _plant_forest)

		func _plant_forest(t: FrameTask) -> void:
			for i in 5000:
				await t.step()
				add_child(TREE.instantiate())
		[/codeblock]
		Call it only on the main thread. From another, use [code]Tasks.enqueue.call_deferred(work)[/code].
		Its project settings are under [code]framewise/tasks[/code], and its graphs are in the debugger's Monitors tab.
	</description>
	<methods>
		<method name="cost_table">
			<return type="String" />
			<description>
				Returns a table of what the code after each [code]await[/code] has cost so far, with the costliest first. A line that is often held back or late is the one to split with [method FrameTask.step].
			</description>
		</method>
		<method name="enqueue">
			<return type="void" />
			<param index="0" name="work" type="Callable" />
			<param index="1" name="priority" type="int" default="1" />
			<description>
				Calls [param work] later, inside the budget. Calls of one priority are made in order. As with [method Callable.call_deferred], a pause does not stop them, and one whose object has been freed is dropped.
			</description>
		</method>
		<method name="flush">
			<return type="void" />
			<description>
				Blocks until every [method FrameTask.work] and [method FrameTask.load] has ended and its task has gone on, whatever the budget. New tasks start first, and any further work that these tasks ask for counts too. It does not wait for frames, timers or paused tasks, nor for a task to get through all its steps.
				Use it behind a loading screen, or before quitting. It cannot be called from a task.
			</description>
		</method>
		<method name="spawn">
			<return type="FrameTask" />
			<param index="0" name="owner" type="Node" />
			<param index="1" name="body" type="Callable" />
			<param index="2" name="priority" type="int" default="1" />
			<description>
				Starts a task, which calls [param body] with its [FrameTask] when there is time, and never in this call. The task runs on if you do not keep the result.
				The task and its timers stop while [param owner] is outside the tree or not processed, and it is cancelled when [param owner] is freed.
			</description>
		</method>
	</methods>
	<members>
		<member name="budget_ms" type="float" setter="set_budget_ms" getter="get_budget_ms" default="2.0">
			How long tasks may run in each frame, in milliseconds. It starts at the project setting [code]framewise/tasks/budget_ms[/code]. With [constant @GDScript.INF], each frame lasts until every task is waiting for something else than time.
		</member>
		<member name="physics_budget_ms" type="float" setter="set_physics_budget_ms" getter="get_physics_budget_ms" default="1.0">
			How long the tasks that await [method FrameTask.physics] may run in each physics step, in milliseconds. It starts at the project setting [code]framewise/tasks/physics_budget_ms[/code].
		</member>
	</members>
	<signals>
		<signal name="over_budget">
			<param index="0" name="report" type="String" />
			<description>
				Emitted after tasks have run past the budget of a frame or a physics step. [param report] names the line after which the slowest step began.
			</description>
		</signal>
	</signals>
</class>
