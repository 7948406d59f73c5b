//! Draws three views of the Mandelbrot set inside a frame budget. `www/main.js` calls the frames.

mod fractal;

use std::time::Duration;

use framewise::{Executor, Loan, Priority, Task, sleep, spawn_job, yield_if_needed};
use wasm_bindgen::prelude::*;

use fractal::{HEIGHT, RUN, VIEWS, View, WIDTH};

/// The picture is shown in bands of this many rows.
const BAND: usize = 8;

struct Page {
    pixels: Vec<u8>,
    status: String,
    seconds: u32,
}

impl Page {
    fn put(&mut self, row: usize, pixels: &[u8]) {
        self.pixels[row * WIDTH * 4..][..pixels.len()].copy_from_slice(pixels);
    }
}

async fn tour(page: Loan<Page>) {
    for view in VIEWS {
        page.with(|page| page.status = format!("{}: sketching in a task", view.name));
        for row in (0..HEIGHT).step_by(BAND) {
            let pixels = draw_band(view, row, 1).await;
            page.with(|page| page.put(row, &pixels));
        }
        page.with(|page| page.status = format!("{}: smoothing in jobs", view.name));
        for row in (0..HEIGHT).step_by(BAND) {
            // A native build would give this to a worker. Here it runs in slices, inside the budget.
            let pixels = spawn_job(async move || draw_band(view, row, 2).await).await;
            page.with(|page| page.put(row, &pixels));
        }
        page.with(|page| page.status = format!("{}: waiting on a timer", view.name));
        sleep(Duration::from_millis(500)).await;
    }
    page.with(|page| page.status = "Done".into());
}

/// It only computes and yields, so it can run in a task or as a job.
async fn draw_band(view: View, row: usize, grid: usize) -> Vec<u8> {
    let mut pixels = Vec::with_capacity(BAND * WIDTH * 4);
    for run in row * WIDTH / RUN..(row + BAND) * WIDTH / RUN {
        pixels.extend(view.colours(run, grid));
        yield_if_needed().await;
    }
    pixels
}

async fn count_seconds(page: Loan<Page>) {
    loop {
        sleep(Duration::from_secs(1)).await;
        page.with(|page| page.seconds += 1);
    }
}

#[wasm_bindgen]
pub struct Demo {
    executor: Executor,
    loan: Loan<Page>,
    page: Page,
    tour: Task<()>,
}

#[wasm_bindgen]
impl Demo {
    pub fn start() -> Self {
        // Without this a panic reaches the console only as "unreachable".
        console_error_panic_hook::set_once();
        let (executor, loan) = (Executor::new(), Loan::new());
        let tour = executor.spawn(tour(loan.clone()));
        executor
            .spawner()
            .with_priority(Priority::High)
            .spawn(count_seconds(loan.clone()))
            .detach();
        let page = Page { pixels: vec![0; WIDTH * HEIGHT * 4], status: String::new(), seconds: 0 };
        Self { executor, loan, page, tour }
    }

    /// Runs one frame. `None` turns the budget off.
    pub fn frame(&mut self, budget_micros: Option<u32>) {
        let budget = budget_micros.map_or(Duration::MAX, |n| Duration::from_micros(n.into()));
        self.loan.lend(&mut self.page, || self.executor.run_for(budget));
    }

    pub fn pixels(&self) -> Vec<u8> {
        self.page.pixels.clone()
    }

    pub fn status(&self) -> String {
        format!("{} ({} s)", self.page.status, self.page.seconds)
    }

    pub fn finished(&self) -> bool {
        self.tour.is_finished()
    }
}
