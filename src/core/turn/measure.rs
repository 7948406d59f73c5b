//! What the estimates and the cost table learn from a step.

use crate::base::Nanos;
use crate::core::State;
use crate::core::tally::Tally;
use crate::core::tasks::slot::{Slot, TaskKey};
use crate::core::turn::passage::Step;
use crate::policy::{GOLDEN, Sites, TINY};

/// Where steps are known to be tiny, only one turn in this many is learned from.
const TINY_SAMPLING: u64 = 256;

#[inline(always)]
pub(crate) fn is_sampled(slot: &Slot, is_last: bool) -> bool {
    // The tasks of one line may have only every second serial number, or every 256th.
    if is_last {
        slot.serial().wrapping_mul(GOLDEN) < u64::MAX / TINY_SAMPLING
    } else {
        slot.polls().is_multiple_of(TINY_SAMPLING)
    }
}

/// Learns from a step that ended `now`, unless it has nothing new to teach. After its `last` step, a
/// task needs no estimate of its own.
#[inline(always)]
pub(crate) fn learn(
    (sites, tally): (&mut Sites, &Tally),
    slot: &mut Slot,
    step: Step,
    now: Nanos,
    last: bool,
) {
    let mut unseen = 0;
    if step.cost < TINY && step.run == 0 && step.trial.is_none() {
        let site = || &sites[step.site];
        // Samples are taken by the turn, so only whole turns can age an outlier evenly.
        let is_known = match (last, step.is_whole_turn) {
            (true, true) => site().estimate().is_mostly_tiny(),
            (true, false) => site().estimate().is_tiny(),
            (false, true) if slot.history.is_tiny_at(step.site) => true,
            (false, _) => slot.history.knows_tiny(step.site, site),
        };
        if (is_known && !is_sampled(slot, last)) || step.after_refusal {
            return;
        }
        // Every outlier is learned from. Unless a sample stood for the steps that were left out,
        // outliers would seem that much more common, and the OS's would be planned for.
        unseen = u64::from(is_known) * (TINY_SAMPLING - 1);
    }
    record((sites, tally), slot, (step, unseen), now, last);
}

/// Learns from a step, which stands for so many `unseen` ones too.
fn record(
    (sites, tally): (&mut Sites, &Tally),
    slot: &mut Slot,
    (step, unseen): (Step, u64),
    now: Nanos,
    last: bool,
) {
    let (site, cost) = (&mut sites[step.site], tally.believable(step.cost));
    if tally.crosses_deadline(now - step.cost, now) {
        site.count_late();
    }
    if let Some(trial) = step.trial {
        site.doubt(trial, cost);
        slot.history.doubt(step.site, trial, cost);
    }
    site.count_step(step.run + cost);
    site.record(step.run + unseen * site.estimate().ageing(step.cost), cost);
    if last {
        return;
    }
    if step.site == slot.origin() {
        slot.history.first_step(cost);
    } else {
        let run = step.run + unseen * slot.history.own().ageing(step.cost);
        slot.history.record(step.site, site, run, cost);
    }
}

impl State {
    /// Ends the running step of a turn whose passage is open.
    #[inline]
    pub(crate) fn end_step(
        &mut self,
        core: &crate::core::Core,
        key: TaskKey,
        now: Nanos,
        last: bool,
    ) {
        let slot = &mut self.tasks[key];
        let passage = self.passage.as_mut().expect("the passage is open");
        let step = passage.end_step(&core.turn, now, slot.origin().on_wake());
        learn((&mut self.sites, &self.tally), slot, step, now, last);
    }
}
