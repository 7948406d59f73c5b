//! A long loop over items that each cost far less than a look at the clock.

use std::hint::black_box;
use std::time::Instant;

use framewise::{Executor, for_each_paced};

use crate::BUDGET;
use crate::pairs::{Count, Subject};

const ITEMS: u64 = 2_000_000;

/// About 5 ns of work for each item. Each depends on the one before, so they cannot overlap.
fn hasher(count: &Count) -> impl FnMut(u64) + use<> {
    let (count, mut hash) = (count.clone(), 0_u64);
    move |item| {
        let mix = |hash: u64, _| hash.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
        hash = (0..4).fold(hash ^ item, mix);
        black_box(hash);
        count.add();
    }
}

pub fn paced() -> Subject {
    let (mut executor, count) = (Executor::new(), Count::default());
    let counted = count.clone();
    let task = async move {
        loop {
            for_each_paced(0..ITEMS, hasher(&counted)).await;
        }
    };
    executor.spawn(task).detach();
    count.of(move || drop(executor.run_for(BUDGET)))
}

pub fn checking_each_item() -> Subject {
    let count = Count::default();
    let (mut each, mut items) = (hasher(&count), (0..ITEMS).cycle());
    count.of(move || {
        let deadline = Instant::now() + BUDGET;
        items.by_ref().take_while(|_| Instant::now() < deadline).for_each(&mut each);
    })
}

pub fn unchecked() -> Subject {
    let count = Count::default();
    count.clone().of(move || (0..ITEMS).for_each(hasher(&count)))
}
