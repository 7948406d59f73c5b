//! Asking an app that sleeps between updates for the next one.

mod alarm;
mod bell;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::{Time, Virtual};
use framewise::Executor;

use crate::frame::{self, FrameReports, Phases};
use alarm::Alarm;
pub(crate) use bell::Bell;

type Wake = Arc<dyn Fn() + Send + Sync>;

/// Asks for an update whenever tasks need one, in an app that otherwise updates only on input. It
/// needs [`FramewisePlugin`](crate::FramewisePlugin).
///
/// It asks when a task is ready, a job has ended or a timer is due, and in every frame while a task
/// waits for a frame, a phase or an asset. It also asks once after a frame in which a task ran, so
/// that systems see what the task changed. The package's README shows it with `bevy_winit`.
///
/// Bevy's virtual time moves by at most its `max_delta` in one update. So while a
/// timer is set, the plugin asks at least twice in that time: eight times a second by default. On
/// the web, which has no thread to wait on, it then asks in every frame.
///
/// ```
/// # use {bevy_app::prelude::*, bevy_time::TimePlugin, std::time::Duration};
/// use framewise_bevy::{FramewiseWakePlugin, prelude::*};
///
/// // The channel stands for the event queue of the app's runner.
/// let (wake, events) = std::sync::mpsc::channel();
/// let mut app = App::new();
/// app.add_plugins((TimePlugin, FramewisePlugin { budget: Duration::from_millis(2) }))
///     .add_plugins(FramewiseWakePlugin::new(move || _ = wake.send(())));
///
/// app.world_mut().spawn_script(Script::new(), |world| async move {
///     framewise::sleep(Duration::from_millis(30)).await;
///     world.with(|world| world.write_message(AppExit::Success));
///     Ok(())
/// });
/// app.update();
/// while app.should_exit().is_none() {
///     events.recv().unwrap();
///     app.update();
/// }
/// ```
pub struct FramewiseWakePlugin(Wake);

impl FramewiseWakePlugin {
    /// Creates the plugin. `wake` is called on any thread, and should only signal the app's runner,
    /// with a signal that is kept until the runner looks.
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self(Arc::new(wake))
    }
}

impl Plugin for FramewiseWakePlugin {
    fn build(&self, app: &mut App) {
        app.world_mut().get_resource_or_init::<Bell>().connect(self.0.clone());
        let begin = |bell: Res<Bell>| bell.begin_update();
        app.insert_resource(Alarm::new(self.0.clone()))
            .add_systems(Main, (begin.before(Main::run_main), end.after(frame::end)));
    }

    fn finish(&self, app: &mut App) {
        assert!(
            app.world().contains_resource::<FrameReports>(),
            "`FramewiseWakePlugin` has no tasks to wake the app for; add `FramewisePlugin` too"
        );
    }
}

impl fmt::Debug for FramewiseWakePlugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FramewiseWakePlugin").finish_non_exhaustive()
    }
}

fn end(world: &mut World) {
    let delay = end_update(world);
    world.resource::<Alarm>().set(delay);
}

/// Returns how long the app may sleep. `None` is until the bell rings.
fn end_update(world: &mut World) -> Option<Duration> {
    let has_rung = world.resource::<Bell>().end_update();
    let time = *world.resource::<Time<Virtual>>();
    let has_run = world.resource::<FrameReports>().iter().any(|report| report.polls > 0);
    let awaits_step = world.non_send::<Phases>().wants_fixed_update && !time.is_paused();
    if has_rung || has_run || awaits_step {
        return Some(Duration::ZERO);
    }
    // Bevy tells nobody that a load has ended until the app updates.
    #[cfg(feature = "asset")]
    if crate::wait::asset::is_loading(world) {
        return Some(Duration::ZERO);
    }

    // Under a set delta the executor wants every frame, as it cannot know that this one is measured.
    let mut executor = world.get_non_send_mut::<Executor>()?;
    executor.set_frame_delta(None);
    let next = executor.next_tick();
    executor.set_frame_delta(Some(time.delta()));
    // The timer may be on real time, so a low speed does not put the update off.
    let delay = next?.saturating_duration_since(executor.now());
    Some(delay.min(time.max_delta() / 2).div_f64(time.relative_speed_f64().max(1.0)))
}
