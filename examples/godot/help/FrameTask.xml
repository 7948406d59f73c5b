<?xml version="1.0" encoding="UTF-8" ?>
<class name="FrameTask" inherits="RefCounted">
	<brief_description>
		A coroutine that runs inside the frame's budget, and can be cancelled.
	</brief_description>
	<description>
		[method Tasks.spawn] makes a task, and passes it to the task's body. The body awaits its methods, and passes it on to any coroutine that it calls. The code between two of those awaits is a [i]step[/i], which cannot be interrupted.
		[codeblock]
		func _guard(t: FrameTask) -> void:
			while true:
				var first: Dictionary = await t.any([alarm.rang, 5.0])
				if first.index == 0:
					await _chase(t, first.value)
		[/codeblock]
		Put [code]await[/code] before each wait, as Godot gives no warning if it is missing. A task has one wait at a time. A wait that is misused logs an error, and ends the task as [constant FAILED].
	</description>
	<methods>
		<method name="all">
			<return type="Variant" />
			<param index="0" name="things" type="Array" />
			<description>
				Waits for every one of some signals, tasks and numbers of seconds. Gives an [Array] of their values, in the order of [param things]. The task fails if a signal's object is freed first.
			</description>
		</method>
		<method name="any">
			<return type="Variant" />
			<param index="0" name="things" type="Array" />
			<description>
				Waits for the first of some signals, tasks and numbers of seconds. Gives a [Dictionary] with its [code]index[/code] in [param things] and its [code]value[/code]. The other tasks are not cancelled.
				A signal whose object is freed during the wait drops out. The task fails if nothing else is left.
			</description>
		</method>
		<method name="cancel">
			<return type="void" />
			<description>
				Stops the task for good: it passes no further wait of its own, and a job that it has queued never starts. Its [method on_end] callbacks run soon after, inside the budget. Does nothing if the task is done.
			</description>
		</method>
		<method name="frame">
			<return type="Variant" />
			<description>
				Waits for the next frame that has time. Gives the seconds of game time since the call, as a [float].
			</description>
		</method>
		<method name="free_tree">
			<return type="Variant" />
			<param index="0" name="node" type="Node" />
			<description>
				Frees [param node] and all below it inside the budget, and waits until it has gone. A branch of up to 64 nodes goes in one step. A larger one stops processing, and loses its children first. The freeing goes on even if this task is paused or cancelled.
			</description>
		</method>
		<method name="is_done">
			<return type="bool" />
			<description>
				Returns [code]true[/code] if the task has finished, failed or been cancelled.
			</description>
		</method>
		<method name="load">
			<return type="Variant" />
			<param index="0" name="path" type="String" />
			<description>
				Loads a [Resource] on another thread, and gives it. If that fails, it logs an error and gives [code]null[/code].
			</description>
		</method>
		<method name="on_end">
			<return type="void" />
			<param index="0" name="callback" type="Callable" />
			<description>
				Calls [param callback] once, however the task ends, or now if it has ended. The last one added is called first.
				It may be a method of the task's node: if that node is freed, it is called just before. For that, the node gets an internal child until the task ends.
			</description>
		</method>
		<method name="physics">
			<return type="Variant" />
			<description>
				Waits for the next physics step that has time, and goes on before any [method Node._physics_process]. Gives the length of one step in seconds, as a [float].
			</description>
		</method>
		<method name="sleep">
			<return type="Variant" />
			<param index="0" name="seconds" type="float" />
			<description>
				Waits for [param seconds] of game time, which follows [member Engine.time_scale] and stands still while the task's node is not processed.
			</description>
		</method>
		<method name="step">
			<return type="Variant" />
			<param index="0" name="label" type="StringName" default="&amp;&quot;&quot;" />
			<param index="1" name="size" type="int" default="0" />
			<description>
				Goes on at once if the code that follows is expected to fit in the budget, and otherwise in a later frame.
				Its cost is learned for this line, or for [param label] if one is given. A label also spares the search for the line, so give one in a tight loop. If the cost depends on an amount that you know, such as a number of vertices, pass that as [param size].
			</description>
		</method>
		<method name="until">
			<return type="Variant" />
			<param index="0" name="condition" type="Callable" />
			<description>
				Waits until [param condition] returns [code]true[/code]. It is called at once, and then once a frame.
			</description>
		</method>
		<method name="wait">
			<return type="Variant" />
			<param index="0" name="thing" type="Variant" />
			<description>
				Waits for a [Signal], and gives what [code]await[/code] would, or for another [FrameTask] to end, and gives its [member result]. The task fails if the signal's object is freed first.
			</description>
		</method>
		<method name="work">
			<return type="Variant" />
			<param index="0" name="job" type="Callable" />
			<description>
				Calls [param job] on a thread of the [WorkerThreadPool], and gives its result inside the budget. Jobs start by their tasks' priorities, and then in order.
				[param job] must be a static function, a [RefCounted]'s method, or a lambda that uses no node's members. It must not touch the scene tree, [Tasks] or a [FrameTask].
			</description>
		</method>
	</methods>
	<members>
		<member name="priority" type="int" setter="set_priority" getter="get_priority" default="1">
			[constant LOW], [constant NORMAL], [constant HIGH] or [constant CRITICAL]. A change also moves a job that the task has queued.
		</member>
		<member name="result" type="Variant" setter="" getter="get_result">
			What the body returned. It is [code]null[/code] unless the task is [constant FINISHED].
		</member>
		<member name="state" type="int" setter="" getter="get_state">
			[constant RUNNING], [constant PAUSED], [constant FINISHED], [constant CANCELLED] or [constant FAILED].
		</member>
	</members>
	<signals>
		<signal name="ended">
			<description>
				Emitted once, however the task ends, after its [method on_end] callbacks. Its handlers run after the frame's tasks, outside the budget.
			</description>
		</signal>
	</signals>
	<constants>
		<constant name="LOW" value="0">
			A priority: uses the time that the others leave, and still gets a step every few frames.
		</constant>
		<constant name="NORMAL" value="1">
			The default priority.
		</constant>
		<constant name="HIGH" value="2">
			A priority: goes before [constant NORMAL].
		</constant>
		<constant name="CRITICAL" value="3">
			A priority: gets one turn in every frame, even past the budget, and is otherwise [constant HIGH].
		</constant>
		<constant name="RUNNING" value="0">
			A state: the task is working, or waiting for something.
		</constant>
		<constant name="PAUSED" value="1">
			A state: the task's node is outside the tree, or not processed.
		</constant>
		<constant name="FINISHED" value="2">
			A state: the body has returned.
		</constant>
		<constant name="CANCELLED" value="3">
			A state: [method cancel] was called, or the task's node was freed, or the object of a function that it was in.
		</constant>
		<constant name="FAILED" value="4">
			A state: the task was misused, and the log says how.
		</constant>
	</constants>
</class>
