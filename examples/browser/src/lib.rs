//! Draws three views of the Mandelbrot set inside a frame budget. `www/main.js` calls the frames.

mod fractal;

use std::time::Duration;

use framewise::{Executor, Loan, Priority, Task, sleep, spawn_blocking, yield_if_needed};
use wasm_bindgen::prelude::*;

use fractal::{HEIGHT, RUN, VIEWS, View, WIDTH};

struct Page {
    pixels: Vec<u8>,
    status: String,
    seconds: u32,
}

impl Page {
    fn put(&mut self, run: usize, colours: &[u8]) {
        self.pixels[run * RUN * 4..][..colours.len()].copy_from_slice(colours);
    }
}

async fn tour(page: Loan<Page>) {
    for view in VIEWS {
        page.with(|page| page.status = format!("{}: sketching in chunks", view.name));
        sketch(&page, view).await;
        page.with(|page| page.status = format!("{}: smoothing in jobs", view.name));
        smooth(&page, view).await;
        page.with(|page| page.status = format!("{}: waiting on a timer", view.name));
        sleep(Duration::from_millis(500)).await;
    }
    page.with(|page| page.status = "Done".into());
}

async fn sketch(page: &Loan<Page>, view: View) {
    for run in 0..WIDTH * HEIGHT / RUN {
        page.with(|page| page.put(run, &view.colours(run, 1)));
        yield_if_needed().await;
    }
}

/// On WebAssembly a job runs inside a tick and cannot be interrupted, so each one is small.
async fn smooth(page: &Loan<Page>, view: View) {
    for row in 0..HEIGHT {
        let runs = row * WIDTH / RUN..(row + 1) * WIDTH / RUN;
        let jobs: Vec<_> =
            runs.map(|run| (run, spawn_blocking(move || view.colours(run, 2)))).collect();
        for (run, job) in jobs {
            let colours = job.await;
            page.with(|page| page.put(run, &colours));
        }
    }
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
