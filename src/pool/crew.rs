//! The settings of the executor's own workers, and starting them.

use std::io::{self, Write};
use std::panic::Location;
use std::sync::Arc;

use super::background;
use crate::base::error::{catch, dispose};
use crate::base::sync::thread;
use crate::pool::queue::Role;
use crate::report::recorder::Worker;

pub(crate) type StartHook = Arc<dyn Fn(usize) + Send + Sync>;

/// A value, and the line that set it.
pub(crate) struct Setting<T> {
    value: T,
    at: &'static Location<'static>,
}

impl<T> Setting<T> {
    #[track_caller]
    pub(crate) fn new(value: T) -> Option<Self> {
        Some(Self { value, at: Location::caller() })
    }
}

/// What the builder was told about workers, other than how many.
#[derive(Default)]
pub(crate) struct Crew {
    pub(crate) reserved: Option<Setting<usize>>,
    pub(crate) stack_size: Option<Setting<usize>>,
    pub(crate) on_start: Option<Setting<StartHook>>,
}

/// Who ended up running the jobs.
#[derive(Clone, Copy)]
pub(super) enum Staffing {
    External,
    Own { asked: usize, started: usize },
}

impl Crew {
    /// Starts `count` workers, or as many as the OS allows, which each call `serve` once.
    pub(super) fn start(
        &self,
        count: usize,
        serve: impl Fn(Role, Worker) + Clone + Send + 'static,
    ) -> Vec<thread::JoinHandle<()>> {
        // The reserved ones come last, so a refusal never leaves only those.
        let first_reserved = self.first_reserved(count);
        let start_worker = |index| {
            let role = if index < first_reserved { Role::General } else { Role::Reserved };
            let (serve, hook) = (serve.clone(), self.on_start.as_ref().map(|s| s.value.clone()));
            let mut builder = thread::Builder::new().name(Worker::Own(index).name());
            if let Some(size) = &self.stack_size {
                builder = builder.stack_size(size.value);
            }
            let worker = builder.spawn(move || {
                // Queued jobs count on this worker. The panic hook has shown the message.
                let hook = || drop(dispose(catch(|| hook.map_or((), |hook| hook(index)))));
                if cfg!(framewise_loom) {
                    hook()
                } else {
                    background::enter(hook)
                }
                serve(role, Worker::Own(index));
            });
            worker.ok()
        };
        (0..count).map_while(start_worker).collect()
    }

    fn first_reserved(&self, count: usize) -> usize {
        count.saturating_sub(self.reserved.as_ref().map_or(0, |reserved| reserved.value)).max(1)
    }

    /// Says on stderr which settings were not met. It is no panic, because one builder may serve a
    /// two-core machine, a browser and a test, and they get different workers.
    pub(super) fn warn(&self, staffing: Staffing) {
        for warning in self.warnings(staffing) {
            // A game with no stderr should play on.
            let _ = writeln!(io::stderr(), "framewise: {warning}");
        }
    }

    fn warnings(&self, staffing: Staffing) -> Vec<String> {
        let reserved = self.reserved.as_ref().filter(|reserved| reserved.value > 0);
        let no_effect = |why: &str| {
            let given = [
                reserved.map(|setting| ("reserved_workers", setting.at)),
                self.stack_size.as_ref().map(|setting| ("worker_stack_size", setting.at)),
                self.on_start.as_ref().map(|setting| ("on_worker_start", setting.at)),
            ];
            let warning = |(name, at)| format!("`{name}` at {at} has no effect, because {why}");
            given.into_iter().flatten().map(warning).collect()
        };
        let (asked, started) = match staffing {
            Staffing::External => {
                return no_effect("jobs run on an `external_pool`; set up that pool's threads");
            }
            Staffing::Own { asked: 0, .. } => {
                return no_effect(
                    "the executor has no workers; ask for some with `worker_threads`",
                );
            }
            Staffing::Own { asked, started } => (asked, started),
        };
        let stack = self.stack_size.as_ref().filter(|_| started < asked).map(|Setting { value, at }| {
            format!(
                "the OS started {started} of {asked} workers; `worker_stack_size` at {at} asks for \
                 {value} bytes each, so try fewer"
            )
        });
        let got = started.saturating_sub(self.first_reserved(asked));
        let reserve = reserved.filter(|wanted| got < wanted.value).map(|Setting { value, at }| {
            format!(
                "`reserved_workers` at {at} asks for {value} and gets {got}, because one of the \
                 workers ({started} in all) must take other jobs; ask for more with `worker_threads`"
            )
        });
        stack.into_iter().chain(reserve).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn full_crew(reserved: usize) -> Crew {
        Crew {
            reserved: Setting::new(reserved),
            stack_size: Setting::new(1 << 20),
            on_start: Setting::<StartHook>::new(Arc::new(|_| ())),
        }
    }

    #[test]
    fn settings_that_are_met_or_not_given_cause_no_warning() {
        assert!(full_crew(2).warnings(Staffing::Own { asked: 3, started: 3 }).is_empty());
        let crew = Crew { reserved: Setting::new(0), ..Crew::default() };
        assert!(crew.warnings(Staffing::External).is_empty());
        assert!(crew.warnings(Staffing::Own { asked: 0, started: 0 }).is_empty());
    }

    #[test]
    fn without_workers_each_setting_is_named_with_its_line_and_the_cause() {
        let none = Staffing::Own { asked: 0, started: 0 };
        for (staffing, cause) in [(Staffing::External, "external_pool"), (none, "worker_threads")] {
            let warnings = full_crew(1).warnings(staffing);
            let names: Vec<_> = warnings.iter().filter_map(|text| text.split('`').nth(1)).collect();
            assert_eq!(names, ["reserved_workers", "worker_stack_size", "on_worker_start"]);
            assert!(warnings.iter().all(|text| text.contains(cause) && text.contains(file!())));
        }
    }

    #[test]
    fn a_reserve_that_was_cut_and_a_stack_that_was_refused_are_named() {
        let cut = full_crew(5).warnings(Staffing::Own { asked: 3, started: 3 });
        assert!(matches!(&cut[..], [text] if text.contains("asks for 5 and gets 2")), "{cut:?}");
        let refused = full_crew(0).warnings(Staffing::Own { asked: 3, started: 0 });
        assert!(matches!(&refused[..], [text] if text.contains("started 0 of 3")), "{refused:?}");
    }
}
