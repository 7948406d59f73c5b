//! What it costs to check the budget inside a loop.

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
