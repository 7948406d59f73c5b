//! Long work as one plain loop, which `yield_if_needed` spreads over as many frames as it needs.
//!
//! `cargo run --release --example chunked_work`

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use framewise::{Executor, Instant, yield_if_needed};

const SIZE: usize = 480;
const BUDGET: Duration = Duration::from_millis(2);

/// Counts the texels of one row of a lightmap that the hills do not shade.
fn bake_row(z: usize) -> usize {
    let height = |x: f32| 6.0 * (x / 9.0).sin() * (z as f32 / 23.0).cos();
    let lit = |x: f32| (1..16).all(|n| height(x + n as f32) < height(x) + 0.3 * n as f32);
    (0..SIZE).filter(|&x| lit(x as f32)).count()
}

async fn bake_lightmap(rows_done: Rc<Cell<usize>>) -> usize {
    let mut lit = 0;
    for z in 0..SIZE {
        // The executor learns what a row costs, and waits here if the next one would not fit.
        yield_if_needed().await;
        lit += bake_row(z);
        rows_done.set(z + 1);
    }
    lit
}

fn main() -> Result<(), framewise::TaskError> {
    let start = Instant::now();
    let lit: usize = (0..SIZE).map(bake_row).sum();
    println!("All at once, one frame takes {:.2?} to find {lit} lit texels.", start.elapsed());

    println!("With a budget of {BUDGET:?}:");
    let mut executor = Executor::new();
    let rows_done = Rc::new(Cell::new(0));
    let mut bake = executor.spawn(bake_lightmap(rows_done.clone()));
    loop {
        let report = executor.run_for(BUDGET);
        let (frame, elapsed, rows) = (report.frame, report.elapsed, rows_done.get());
        println!("frame {frame:>2}: {elapsed:>8.2?}, {rows:>3} of {SIZE} rows");

        if let Some(lit) = bake.try_take() {
            println!("It finds {} lit texels.", lit?);
            return Ok(());
        }
    }
}
