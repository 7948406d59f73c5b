//! What the steps after each line have cost.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::base::label::{Label, Place};
use crate::base::{Line, Nanos};
use crate::policy::{Counts, Entry, Sites};

/// What the steps after each await have cost, from [`Executor::cost_table`](crate::Executor::cost_table).
///
/// `Display` gives a table with the costliest line first. A line that is often held back or late is
/// the one to split with another await.
///
/// | column | meaning |
/// | --- | --- |
/// | `steps` | how many began there |
/// | `total` | the time that they took together |
/// | `typical..allowed` | their median cost, and the most time that is allowed for one; a single figure where those are the same |
/// | `held` | how often one was passed over, because it would not have fitted |
/// | `late` | how often the deadline passed during one |
///
/// A [`Label`] is shown in place of its lines. Where far more is allowed than is typical, the costs vary, and
/// frames end early to leave room: see [`yield_sized`](crate::yield_sized).
#[derive(Clone, Debug)]
pub struct CostTable(Vec<Row>);

#[derive(Clone, Debug)]
struct Row {
    entry: Entry,
    at: Line,
    label: Option<Label>,
    spawned_at: Line,
    counts: Counts,
    typical: Nanos,
    allowed: Nanos,
}

impl CostTable {
    /// Futures of different types from one line have a site each, and share a row. So do all the
    /// wakes of those tasks, and all their drops.
    pub(crate) fn new(sites: &mut Sites) -> Self {
        let mut rows = BTreeMap::new();
        sites.survey(|site, entry, counts, (typical, allowed)| {
            let (label, spawned_at) = (site.label().cloned(), site.spawned_at());
            let at = if entry == Entry::Await { site.at() } else { spawned_at };
            let name =
                (label.is_none().then_some((at, spawned_at)), entry, Label::id(label.as_ref()));
            let empty =
                Row { entry, at, label, spawned_at, counts: Counts::default(), typical, allowed };
            let row = rows.entry(name).or_insert(empty);
            if counts.steps > row.counts.steps {
                row.typical = typical;
            }
            row.allowed = row.allowed.max(allowed);
            row.counts.add(counts);
        });
        let mut rows: Vec<_> = rows.into_values().collect();
        rows.sort_by_key(|row| Reverse(row.counts.total));
        Self(rows)
    }
}

impl fmt::Display for CostTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |time| format!("{:.2?}", Duration::from_nanos(time));
        write!(
            f,
            "{:>9} {:>10} {:>19} {:>7} {:>6}  where",
            "steps", "total", "typical..allowed", "held", "late"
        )?;
        for Row { entry, at, label, spawned_at, counts, typical, allowed } in &self.0 {
            let Counts { steps, total, held, late } = *counts;
            let [total, typical, allowed] = [total, *typical, *allowed].map(show);
            let costs = if typical == allowed { typical } else { format!("{typical}..{allowed}") };
            write!(f, "\n{steps:>9} {total:>10} {costs:>19} {held:>7} {late:>6}  ")?;
            let (labelled, spawned) = (Place(at, label.as_ref()), Place(spawned_at, None));
            match entry {
                Entry::Await if label.is_some() => write!(f, "after {labelled}"),
                Entry::Await => write!(f, "after {labelled}, in a task from {spawned}"),
                Entry::Start => write!(f, "the start of a task from {labelled}"),
                Entry::Wake => write!(f, "a wake of a task from {labelled}"),
                Entry::Drop => write!(f, "the drop of a task from {labelled}"),
            }?;
        }
        Ok(())
    }
}
