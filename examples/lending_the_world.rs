//! The game keeps owning its world, and lends `&mut World` to tasks for the length of each tick.
//!
//! `cargo run --example lending_the_world`

use std::time::Duration;

use framewise::{Executor, Loan, wait_until, yield_frame};

const LEVER: usize = 3;
const GATE: usize = 6;
const EXIT: usize = 9;

/// A plain struct, with no `Rc` or `RefCell` in it or around it.
#[derive(Default)]
struct World {
    hero: usize,
    gate_lifted: u32,
}

impl World {
    fn is_blocked(&self) -> bool {
        self.hero + 1 == GATE && self.gate_lifted < 100
    }

    fn draw(&self) -> String {
        let cell = |x| match x {
            _ if x == self.hero => '@',
            GATE if self.gate_lifted < 100 => '#',
            LEVER => '/',
            _ => '.',
        };
        (0..=EXIT).map(cell).collect()
    }
}

async fn walk_to_exit(world: Loan<World>) {
    // The closure cannot await, so no borrow is ever held while other tasks run.
    while world.with(|world| world.hero < EXIT) {
        wait_until(|| world.with(|world| !world.is_blocked())).await;
        world.with(|world| world.hero += 1);
        yield_frame().await;
    }
}

async fn lift_gate(world: Loan<World>) {
    wait_until(|| world.with(|world| world.hero >= LEVER)).await;
    for percent in [20, 40, 60, 80, 100] {
        world.with(|world| world.gate_lifted = percent);
        yield_frame().await;
    }
}

fn main() {
    let mut world = World::default();
    let mut executor = Executor::new();
    let loan = Loan::new();
    executor.spawn(walk_to_exit(loan.clone())).detach();
    executor.spawn(lift_gate(loan.clone())).detach();

    while world.hero < EXIT {
        let report = loan.lend(&mut world, || executor.run_for(Duration::from_millis(2)));

        // Between ticks, the world is the game's own again.
        println!("frame {:>2}: {}  gate {}% up", report.frame, world.draw(), world.gate_lifted);
    }
}
