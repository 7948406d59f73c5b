//! An app that sleeps for as long as the plugin says, on clocks that are moved by hand.

use bevy_time::{Real, TimePlugin, TimeUpdateStrategy};
use framewise::{ManualClock, sleep, yield_frame};

use super::*;
use crate::prelude::*;

const SECOND: Duration = Duration::from_secs(1);
/// The display allows no shorter gap between updates.
const REFRESH: Duration = Duration::from_millis(5);

/// Updates until the app may sleep for ever. Returns when `script` ended, and the number of updates.
fn play<F: Future<Output = ()> + 'static>(
    speed: f64,
    settings: Script,
    script: fn(Loan<World>) -> F,
) -> (Duration, u32) {
    #[derive(Resource)]
    struct Ended(Duration);

    let (clock, mut app) = (ManualClock::new(), App::new());
    app.configure_executor(|builder| builder.manual_clock(clock.clone()))
        .add_plugins((TimePlugin, FramewisePlugin { budget: Duration::from_millis(2) }));
    app.world_mut().resource_mut::<Time<Virtual>>().set_relative_speed_f64(speed);
    app.world_mut().spawn_script(settings, move |world| async move {
        script(world.clone()).await;
        let now = world.resource(Time::<Real>::elapsed)?;
        world.with(|world| world.insert_resource(Ended(now)));
        Ok(())
    });
    for updates in 1..1_000 {
        app.insert_resource(TimeUpdateStrategy::ManualInstant(clock.now())).update();
        match end_update(app.world_mut()) {
            Some(delay) => clock.advance(delay.max(REFRESH)),
            None => return (app.world().resource::<Ended>().0, updates),
        }
    }
    panic!("the app never goes to sleep");
}

#[test]
fn a_sleep_ends_on_time_in_few_updates_at_any_speed() {
    for speed in [1.0, 4.0, 0.5] {
        let (ended, updates) = play(speed, Script::new(), |_| sleep(SECOND));
        let due = SECOND.div_f64(speed);
        assert!(
            (due - due / 1_000_000..=due + REFRESH).contains(&ended),
            "{ended:?} at speed {speed}"
        );
        assert!(updates < 30, "{updates} at speed {speed}");
    }
}

#[test]
fn a_sleep_on_real_time_ends_on_time_while_the_game_stands_still() {
    let (ended, updates) = play(0.0, Script::new().in_group::<Real>(), |_| sleep(SECOND));
    assert_eq!((ended, updates), (SECOND - SECOND / 1_000_000, 11));
}

#[test]
fn waits_for_frames_and_phases_get_their_updates() {
    let (ended, _) = play(1.0, Script::new(), |world| async move {
        for _ in 0..3 {
            yield_frame().await;
            world.fixed_update().await;
            world.post_update().await;
            world.post_update().await;
        }
    });
    assert!(ended < SECOND / 5, "{ended:?}");
}
