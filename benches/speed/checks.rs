//! What it costs to check the budget inside a loop.

use framewise::{Executor, yield_if_needed};

use crate::BUDGET;
use crate::pairs::{Count, Subject};

/// The least that a check can do: read the processor's counter, and compare it with a deadline.
pub fn bare_read() -> Subject {
    let (clock, count) = (quanta::Clock::new(), Count::default());
    const MANY: u64 = 1 << 30;
    let budget = BUDGET.as_nanos() as u64 * MANY / clock.delta_as_nanos(0, MANY);
    count.clone().of(move || {
        let deadline = clock.raw() + budget;
        while clock.raw() < deadline {
            count.add();
        }
    })
}

/// Checks in a job that has nothing to give way to.
pub fn on_a_worker() -> Subject {
    const CHECKS: u64 = 1_000_000;
    let (mut executor, count) = (Executor::builder().worker_threads(1).build(), Count::default());
    count.clone().of(move || {
        let _job = executor.spawn_job(async || {
            for _ in 0..CHECKS {
                yield_if_needed().await;
            }
        });
        executor.flush();
        count.add_many(CHECKS);
    })
}
