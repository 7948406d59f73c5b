//! Under a manual clock with no workers, a game plays the same way every time.

use framewise::{Priority, sleep, spawn_blocking, yield_frame, yield_if_needed, yield_now};

use crate::support::{Game, Log, ms, us};

/// Returns the frame and the task of every step.
fn play(seed: u64) -> Vec<(u64, usize)> {
    let (mut game, steps) = (Game::new(), Log::default());
    let mut random = fastrand::Rng::with_seed(seed);
    let groups = [game.group(), game.group(), game.group()];
    for n in 0..60 {
        let (clock, steps, mut random) = (game.clock.clone(), steps.clone(), random.fork());
        let priority = [Priority::High, Priority::Normal, Priority::Low][random.usize(..3)];
        let system = async move {
            loop {
                clock.advance(us(random.u64(5..300)));
                steps.push((framewise::current_frame().index, n));
                match random.u8(..5) {
                    0 => yield_now().await,
                    1 => yield_if_needed().await,
                    2 => yield_frame().await,
                    3 => sleep(ms(random.u64(..200))).await,
                    _ => spawn_blocking(|| ()).await,
                }
            }
        };
        groups[n % 3].spawner().with_priority(priority).spawn(system).detach();
    }
    for _ in 0..100 {
        let group = &groups[random.usize(..3)];
        if random.u8(..4) == 0 {
            group.pause()
        } else {
            group.resume()
        }
        game.frame();
    }
    steps.take()
}

#[test]
fn the_same_calls_give_the_same_order_of_steps() {
    let first = play(1);
    assert!(first.len() > 500);
    assert!(first == std::thread::spawn(|| play(1)).join().unwrap());
    assert!(first != play(2));
}
