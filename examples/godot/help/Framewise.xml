<?xml version="1.0" encoding="UTF-8" ?>
<class name="Framewise" inherits="Node">
	<brief_description>
		Gives tasks that are written in Rust a budget of their own.
	</brief_description>
	<description>
		Runs the Rust tasks of the nodes below it, while it is processed itself. As an autoload with its [member Node.process_mode] set to Always, it runs those of every node. Without one, they share the budget of [Tasks].
		A game in GDScript does not need it.
	</description>
	<members>
		<member name="budget_usec" type="int" setter="set_budget_usec" getter="get_budget_usec" default="2000">
			How long its tasks may run in each frame, in microseconds.
		</member>
		<member name="physics_budget_usec" type="int" setter="set_physics_budget_usec" getter="get_physics_budget_usec" default="1000">
			How long its tasks may run in each physics step, in microseconds. A frame may hold several.
		</member>
	</members>
</class>
