use std::sync::mpsc;
use std::thread;

use framewise::spawn_blocking;

use crate::game::*;

#[test]
fn a_job_runs_on_bevys_pool_and_its_result_arrives_in_a_tick() {
    let (wake, woken) = mpsc::channel();
    let executor = Executor::builder()
        .manual_clock(ManualClock::new())
        .external_pool(async_compute_pool)
        .on_wake(move || _ = wake.send(()))
        .build();
    let mut app = App::new();
    app.insert_non_send(executor)
        .add_plugins((FramewisePlugin { budget: BUDGET }, TaskPoolPlugin::default(), TimePlugin))
        .init_resource::<Log>();

    let (release, released) = mpsc::channel();
    app.world_mut().spawn_script(Script::new(), |world| async move {
        let job = spawn_blocking(move || {
            released.recv().unwrap();
            thread::current().name().map(str::to_owned)
        });
        say(&world, job.await.unwrap());
        Ok(())
    });
    app.update();
    woken.try_iter().for_each(drop);
    release.send(()).unwrap();
    woken.recv().unwrap();
    let log = app.world().resource::<Log>().clone();
    assert_eq!(log.take(), NOTHING);

    app.update();
    let said = log.take().concat();
    assert!(said.starts_with("Async Compute Task Pool"), "{said}");
}
