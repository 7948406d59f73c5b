//! Dropping the executor without losing a task, a save or a failure.

use std::panic;
use std::rc::Rc;
use std::thread;

use super::tick::Tick;
use crate::base::Priority;
use crate::base::error::{catch, dispose};
use crate::base::sync::HAS_THREADS;
use crate::core::schedule::Urgency;
use crate::core::{Core, Service};

pub(super) fn shut_down(core: &Rc<Core>) {
    core.inbox().close();
    core.state().set_service(Service::Closing);
    core.suspend_all_jobs();
    // What was offered before the inbox closed is refused now. A job may be waiting to hear that.
    drain_inbox(core);
    drop_tasks(core);
    core.state().set_service(Service::Closed);
    core.finish_all_jobs();
    while core.state().jobs().away() > 0 && HAS_THREADS {
        core.inbox().wait(None);
        drain_inbox(core);
    }

    // A panic from the hook has to wait until every failure has been reported.
    let mut first_panic = None;
    while let Err(payload) = catch(|| core.report_failures()) {
        match first_panic {
            None => first_panic = Some(payload),
            Some(_) => drop(dispose(payload)),
        }
    }
    dispose(core.take_hook());
    if let Some(payload) = first_panic.filter(|_| !thread::panicking()) {
        panic::resume_unwind(payload);
    }
}

fn drop_tasks(core: &Rc<Core>) {
    let keys = core.state().unfinished();
    keys.into_iter().for_each(|key| core.cancel(key));
    Tick::unseen(core, |tick| {
        loop {
            while tick.clean(Urgency::Forced) {}
            if core.state().live_tasks() == 0 {
                return;
            }
            // Whoever has begun to wake one of the rest is sure to send word.
            core.inbox().wait(None);
            drain_inbox(core);
        }
    });
}

fn drain_inbox(core: &Rc<Core>) {
    for priority in Priority::ALL {
        while let Some((message, _)) = core.inbox().pop(priority) {
            core.receive(message);
        }
    }
}
