//! The order in which the timers of one frame end.

use std::time::Duration;

use framewise::{Priority, Spawner, sleep};

use crate::support::{Game, Log, ms, us};

/// Spawns a task that sleeps, and then logs its `id`.
fn fuse<T: 'static>(spawner: &Spawner, length: Duration, id: T, log: &Log<T>) {
    let log = log.clone();
    let burn = async move {
        sleep(length).await;
        log.push(id);
    };
    spawner.spawn(burn).detach();
}

#[test]
fn timers_end_by_priority_then_by_time_then_as_they_were_set_in_any_groups() {
    for (seed, budget) in (0..20).zip([ms(2), Duration::MAX].into_iter().cycle()) {
        let (mut game, ended) = (Game::new(), Log::default());
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut spawners, mut groups) = (vec![game.spawner()], Vec::new());
        for _ in 0..6 {
            let group = spawners[random.usize(..spawners.len())].group();
            spawners.push(group.spawner());
            groups.push(group);
        }
        let priorities = [Priority::High, Priority::Normal, Priority::Low];
        let mut expected = Vec::new();
        for index in 0..200 {
            let (rank, length) = (random.usize(..3), ms(random.u64(1..5)));
            let spawner = spawners[random.usize(..spawners.len())].with_priority(priorities[rank]);
            fuse(&spawner, length, (rank, length, index), &ended);
            expected.push((rank, length, index));
        }
        game.frame_with(budget);
        game.frame_with(budget);
        expected.sort();
        assert_eq!(ended.take(), expected, "seed {seed}");
    }
}

#[test]
fn timers_of_scaled_groups_end_in_the_order_of_the_executors_time() {
    let (mut game, ended) = (Game::new(), Log::default());
    let (slow, fast) = (game.group(), game.group());
    slow.set_time_scale(0.25);
    fast.set_time_scale(4.0);
    fuse(&slow.spawner(), us(2_000), "8 ms", &ended);
    fuse(&game.spawner(), us(5_000), "5 ms", &ended);
    fuse(&fast.spawner(), us(12_000), "3 ms", &ended);
    game.frames(2);
    assert_eq!(ended.take(), ["3 ms", "5 ms", "8 ms"]);
}

#[test]
fn real_time_timers_end_after_those_of_game_time() {
    let (mut game, ended) = (Game::new(), Log::default());
    let menu = game.real_time_group();
    fuse(&menu.spawner(), ms(1), "real", &ended);
    fuse(&game.spawner(), ms(2), "game", &ended);
    game.frames(2);
    assert_eq!(ended.take(), ["game", "real"]);
}

#[test]
fn critical_tasks_go_in_spawn_order_whatever_their_times() {
    let (mut game, ended) = (Game::new(), Log::default());
    fuse(&game.at(Priority::Critical), ms(2), "first", &ended);
    fuse(&game.at(Priority::Critical), ms(1), "second", &ended);
    game.frames(2);
    assert_eq!(ended.take(), ["first", "second"]);
}
