use crate::game::*;

/// Says how many runs each wait stood for.
async fn each_fixed_update(world: Loan<World>, cost: Duration) -> Result {
    loop {
        let runs = world.fixed_update().await;
        work(&world, cost);
        say(&world, runs);
    }
}

async fn each_post_update(world: Loan<World>, cost: Duration) -> Result {
    loop {
        world.post_update().await;
        work(&world, cost);
        say(&world, "post");
    }
}

fn set_fixed_step(game: &mut Game, step: Duration) {
    game.resource_mut::<Time<Fixed>>().set_timestep(step);
}

fn mark(text: &'static str) -> impl Fn(Res<Log>) {
    move |log| log.push(text)
}

#[test]
fn a_script_goes_on_inside_the_schedule_that_it_waited_for() {
    let mut game = Game::new();
    game.spawn_script(Script::new(), |world| each_fixed_update(world, us(1)));
    game.spawn_script(Script::new(), |world| each_post_update(world, us(1)));
    game.spawn_script(Script::new(), |world| say_each_frame(world, "tick"));
    game.run(1);
    let around = || (mark("(").before(FramewiseTick), mark(")").after(FramewiseTick));
    game.app.add_systems(FixedUpdate, around()).add_systems(PostUpdate, around());
    set_fixed_step(&mut game, FRAME / 2);
    assert_eq!(game.run(1).concat(), "(1)(1)tick(post)");
}

#[test]
fn beside_a_grinder_scripts_resume_once_in_each_run_and_frames_keep_the_budget() {
    for (step, runs) in [(FRAME * 2, 10), (FRAME, 20), (FRAME / 4, 80)] {
        let mut game = Game::new();
        set_fixed_step(&mut game, step);
        for _ in 0..100 {
            game.spawn_script(Script::new(), |world| each_fixed_update(world, us(2)));
            game.spawn_script(Script::new(), |world| each_post_update(world, us(2)));
        }
        game.spawn_script(Script::new(), grind);
        game.run(2);
        let mut said = Vec::new();
        for _ in 0..20 {
            said.extend(game.run(1));
            assert!((us(1_980)..=BUDGET).contains(&game.elapsed()), "{:?}", game.elapsed());
        }
        assert_eq!((count(&said, "1"), count(&said, "post")), (100 * runs, 100 * 20));
    }
}

#[test]
fn time_is_the_fixed_clock_in_the_fixed_phase() {
    let mut game = Game::new();
    set_fixed_step(&mut game, ms(5));
    game.spawn_script(Script::new(), |world| async move {
        world.fixed_update().await;
        say(&world, world.resource(Time::<()>::delta)?.as_millis());
        world.post_update().await;
        say(&world, world.resource(Time::<()>::delta)?.as_millis());
        Ok(())
    });
    assert_eq!(game.run(2), ["5", "20"]);
}

#[test]
fn an_overloaded_phase_keeps_to_its_share_and_tells_scripts_what_they_missed() {
    const STEP: Duration = us(90);
    // How many steps fit into each share of the budget.
    for (shares, fixed, post) in
        [(PhaseShares::default(), 11, 5), (PhaseShares::new(0.2, 0.6), 4, 13)]
    {
        let mut game = Game::new();
        game.insert_resource(shares);
        for _ in 0..44 {
            game.spawn_script(Script::new(), |world| each_fixed_update(world, STEP));
            game.spawn_script(Script::new(), |world| each_post_update(world, STEP));
        }
        game.spawn_script(Script::new(), grind);
        game.run(11);
        for _ in 0..30 {
            let said = game.run(1);
            let reports = game.resource::<FrameReports>();
            assert_eq!(reports.fixed_update[0].elapsed, STEP * fixed);
            assert_eq!(reports.post_update.as_ref().unwrap().elapsed, STEP * post);
            assert_eq!(reports.elapsed(), BUDGET);
            assert_eq!(count(&said, &(44 / fixed).to_string()), fixed as usize);
        }
    }
}

#[test]
fn all_the_fixed_runs_of_a_frame_have_one_share() {
    let mut game = Game::new();
    set_fixed_step(&mut game, FRAME / 4);
    for _ in 0..4 {
        game.spawn_script(Script::new(), |world| each_fixed_update(world, us(100)));
    }
    game.run(2);
    let runs = game.resource::<FrameReports>().fixed_update.iter().map(|run| run.elapsed);
    assert_eq!(runs.collect::<Vec<_>>(), [400, 400, 200, 0].map(us));
}

#[test]
fn a_budget_without_limit_works_in_the_phases_and_leaves_the_tick_no_deadline() {
    let mut game = Game::new();
    game.insert_resource(Budget(Duration::MAX));
    game.spawn_script(Script::new(), |world| async move {
        world.fixed_update().await;
        work(&world, ms(5));
        yield_frame().await;
        say(&world, framewise::time_left() == Duration::MAX);
        Ok(())
    });
    assert_eq!(game.run(3), ["true"]);
}

#[test]
fn a_task_may_run_a_schedule_that_holds_a_phase() {
    let mut game = Game::new();
    game.app.add_systems(FixedUpdate, mark("step"));
    game.spawn_script(Script::new(), |world| async move {
        world.with(|world| world.run_schedule(FixedUpdate));
        Ok(())
    });
    assert_eq!(game.run(1), ["step"; 2]);
}

#[test]
fn an_app_that_runs_the_schedules_itself_is_not_charged_for_earlier_frames() {
    let mut game = Game::new();
    game.spawn_script(Script::new(), |world| each_fixed_update(world, us(300)));
    game.spawn_script(Script::new(), grind);
    game.run(1);
    for _ in 0..20 {
        game.run_schedule(FixedUpdate);
        game.run_schedule(Update);
        assert!(game.resource::<LastTick>().0.elapsed >= BUDGET - us(300));
    }
    assert_eq!(game.run(0), ["1"; 20]);
}

#[test]
fn shares_that_make_no_sense_are_refused() {
    for (fixed, post) in [(0.7, 0.7), (-0.1, 0.5), (0.5, f64::NAN)] {
        let panic = std::panic::catch_unwind(|| PhaseShares::new(fixed, post)).unwrap_err();
        assert!(panic.downcast::<String>().unwrap().contains("add up to at most 1"));
    }
}
